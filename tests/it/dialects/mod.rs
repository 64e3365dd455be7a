//! Spans of every convention to runs with the right figures, and `doctor`.

mod calls;
mod conventions;
mod counting;
mod doctor;
mod evaluations;
mod identity;
mod mapping;
mod production;
mod public_data;
mod requests;
pub mod sketch;
mod tokens;
mod trees;
mod words;
