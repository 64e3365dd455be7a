//! The runs of a store as polars tables, kept current, and their export.
//!
//! ```text
//! spans ── link, resolve ──▶ parts ──────────▶ a selection   runs, hits, tools, models and scores, for any filter
//!                              │ + context
//!                              ▼
//! history ─────────────────▶ rollup                          sums by day, agent and version
//! ```
//!
//! The tables hold only what one run's spans show. What depends on other runs, on scores or on `where` rules is
//! applied on reading. All of it is derived, so `cache/` can be deleted at any time.

mod actions;
mod attributes;
mod behaviour;
mod builder;
mod cache;
mod causes;
mod columns;
mod context;
mod encoding;
mod export;
mod fields;
pub mod joins;
mod link;
mod lookup;
mod matching;
pub mod metric;
mod numbered;
mod part;
mod resolve;
mod resumptions;
pub mod rollup;
mod run_values;
mod sample;
mod schema;
mod selection;
mod source;
mod spans;
mod summaries;
mod summary;
#[cfg(test)]
mod tests;
mod text_search;
mod threads;
mod together;
mod version_order;
mod wanted;

pub use self::attributes::AttributeLine;
#[cfg(test)]
pub use self::behaviour::Reply;
pub use self::behaviour::{Behaviour, Call};
pub use self::cache::StoreTables;
pub(crate) use self::columns::columns;
pub use self::columns::{FieldColumns, Row, column_of, columns_read_by, values_in, values_of};
pub use self::export::{ExportOptions, Exported, Shard, export};
pub use self::link::DisjointSets;
pub use self::lookup::{AmbiguousId, StoredRun, map_named_runs};
pub use self::matching::{SHORTEST_ID, check_kinds, may_start_a_finding_id};
pub use self::numbered::NumberedTexts;
pub use self::resolve::Resolver;
pub use self::schema::{KIND_PREFIX, RunTables, kind_column, run_id, runs_without_kinds, unpriced_models_in};
pub use self::selection::{QueryGaps, Selection};
pub use self::source::Tables;
pub use self::summary::Summary;
pub use self::threads::in_parallel;
pub use self::version_order::{VersionActivity, began_ns};
pub use self::wanted::Wanted;
