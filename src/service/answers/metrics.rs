//! The answer of `metrics`.

use serde::Serialize;

use crate::analysis::metrics::Family;

#[derive(Debug, Serialize)]
pub struct MetricList {
    pub metrics: Vec<Family>,
    /// When the oldest run started; `None` without runs.
    #[serde(skip)]
    pub oldest_run_ns: Option<u64>,
}
