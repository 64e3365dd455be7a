//! JSON as a tree that borrows its text, also from Python's way of printing the same values.

pub mod python;
mod tree;

pub use self::tree::{Json, unescaped};
