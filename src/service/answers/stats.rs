//! The answer of `stats`.

use serde::{Serialize, Serializer};

use crate::analysis::cost::CostBasis;
use crate::analysis::groups::GroupMetric;
use crate::value::PlainValue;

#[derive(Serialize)]
pub struct Stats {
    /// The fields, as they were given.
    pub by: Vec<String>,
    /// The selected runs, each once.
    pub runs: u64,
    /// A run may be in several groups, as when they are by tool.
    pub groups_overlap: bool,
    pub groups: Vec<StatsGroup>,
    /// How many groups the limit cut off, if the question had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out: Option<usize>,
    pub costs: CostBasis,
    /// What the query could not search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// In the order of each group's `metrics` and `known_runs`.
    #[serde(skip)]
    pub metrics: Vec<GroupMetric>,
}

#[derive(Serialize)]
pub struct StatsGroup {
    /// `None` for the runs that have no value.
    #[serde(serialize_with = "as_map")]
    pub key: Vec<(String, Option<PlainValue>)>,
    pub runs: u64,
    /// Per run, over the runs that show the metric.
    #[serde(serialize_with = "as_map")]
    pub metrics: Vec<(String, Option<f64>)>,
    /// How many runs show each metric.
    #[serde(serialize_with = "as_map")]
    pub known_runs: Vec<(String, u64)>,
    /// Of the runs whose cost is known.
    pub total_cost: Option<f64>,
}

fn as_map<T: Serialize, S: Serializer>(pairs: &[(String, T)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}
