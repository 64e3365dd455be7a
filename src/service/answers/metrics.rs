//! The answer of `metrics`.

use serde::Serialize;

use crate::analysis::metrics::Family;

#[derive(Debug, Serialize)]
pub struct MetricList {
    pub metrics: Vec<Family>,
    /// When the oldest run started; `None` without runs.
    #[serde(skip)]
    pub oldest_run_ns: Option<u64>,
    /// What the query could not search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}
