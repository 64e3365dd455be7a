//! The store as tools for a coding agent, over the Model Context Protocol.

mod shorten;
mod tools;

pub use self::tools::Mcp;
