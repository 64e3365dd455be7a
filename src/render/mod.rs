//! Answers as text for the terminal, and as JSON, Markdown, HTML and Prometheus. Text from traces stays text in each.

pub mod alert;
pub mod chart;
mod column;
pub mod compare;
pub mod conversation;
pub mod costs;
mod cut;
pub mod delete;
pub mod doctor;
pub mod escape;
pub mod eval;
pub mod evidence;
pub mod explain;
pub mod finding;
pub mod findings;
pub mod html;
pub mod judge;
pub mod layout;
pub mod markdown;
pub mod number;
pub mod otlp_metrics;
pub mod page;
pub mod prometheus;
pub mod prune;
pub mod report;
pub mod runs;
pub mod show;
mod slack;
pub mod stats;
pub mod terminal;

use serde::Serialize;

/// The version of every JSON output.
const SCHEMA: u32 = 1;

/// One JSON output: `"schema"`, then the fields of `body`.
#[derive(Serialize)]
pub struct JsonDocument<T> {
    schema: u32,
    #[serde(flatten)]
    body: T,
}

pub fn document<T: Serialize>(body: T) -> JsonDocument<T> {
    JsonDocument { schema: SCHEMA, body }
}
