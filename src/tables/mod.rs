//! The runs of a store as polars tables, kept current, and their export.
//!
//! ```text
//! spans ── link, resolve ──▶ parts ──────────▶ a selection   runs, hits, tools and models, for any filter
//!                              │ + norms
//!                              ▼
//! history ─────────────────▶ rollup                          sums by day, agent and version
//! ```
//!
//! The tables hold only what one run's spans show. What depends on other runs, or on prices and mutes, is applied on
//! reading. All of it is derived, so `cache/` can be deleted at any time.

mod builder;
mod cache;
mod columns;
mod encoding;
mod export;
pub mod joins;
mod link;
mod lookup;
pub mod metric;
mod norms;
mod part;
mod resolve;
pub mod rollup;
mod run_values;
mod sample;
mod schema;
mod selection;
mod source;
mod spans;
mod summary;
#[cfg(test)]
mod tests;
mod threads;
mod version_order;

pub use self::cache::StoreTables;
pub(crate) use self::columns::columns;
pub use self::columns::{FieldColumns, Row, column_of, columns_read_by, values_in, values_of};
pub use self::export::{Exported, Shard, export};
pub use self::lookup::{AmbiguousId, SHORTEST_ID, StoredRun};
pub use self::resolve::Resolver;
pub use self::schema::{KIND_PREFIX, RunTables, kind_column, run_id, runs_without_kinds};
pub use self::selection::{Selection, Wanted};
pub use self::source::Tables;
pub use self::summary::Summary;
pub use self::threads::in_parallel;
pub use self::version_order::{VersionActivity, began_ns};
