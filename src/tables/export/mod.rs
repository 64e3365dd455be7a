//! The exported `runs`, `steps`, `hits` and `scores` tables: a public format, by shard, made from the working tables.

mod footer;
mod read;
mod reprice;
mod reread;
mod rows;
mod shard;
mod shard_runs;
mod write;

pub use self::read::ExportReader;
pub use self::shard::Shard;
pub use self::write::{ExportOptions, Exported, export};
