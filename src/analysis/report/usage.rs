//! The report's plain figures by agent and version: each metric's mean in this period and the one before.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use anyhow::Result;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use crate::analysis::versions::VersionOrder;
use crate::tables::Row;
use crate::tables::metric::{InReport, METRICS, Metric};
use crate::tables::rollup::{AgentKey, Nested, Rollup, RunSums, ScoreSums, VersionKey};
use crate::text::Name;

/// In JSON: `runs`, each metric's mean under its name, and `missing_runs` with the same names.
#[derive(Debug, Clone, PartialEq)]
pub struct Usage {
    pub runs: u64,
    /// In the order of [`Usage::metrics`].
    pub means: Vec<MetricMean>,
    /// Not in JSON. It is 0 without runs.
    pub last_start_ns: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct MetricMean {
    /// Per run, over the runs that show the metric.
    pub mean: Option<f64>,
    pub missing_runs: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TwoPeriods {
    pub previous: Usage,
    pub current: Usage,
    /// In order of their names.
    pub scores: Vec<ScoreUsage>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ScoreUsage {
    pub name: Name,
    pub previous: ScoreMean,
    pub current: ScoreMean,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ScoreMean {
    /// Those that have the score.
    pub runs: u64,
    /// `None` if none of them counts as a number.
    pub mean: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct AgentUsage {
    pub agent: Name,
    #[serde(flatten)]
    pub usage: TwoPeriods,
    /// Oldest first.
    pub versions: Vec<VersionUsage>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct VersionUsage {
    pub harness_version: Name,
    #[serde(flatten)]
    pub usage: TwoPeriods,
}

impl Usage {
    /// The metrics that the report has.
    pub fn metrics() -> impl Iterator<Item = &'static Metric> {
        METRICS.iter().filter(|metric| metric.in_report != InReport::No)
    }

    /// `None` for a stretch without runs.
    pub(super) fn of(sums: Option<&RunSums>) -> Self {
        let sums = sums.cloned().unwrap_or_default();
        let mean = |metric: &Metric| {
            let sum = sums.metric(metric.name);
            MetricMean { mean: sum.mean(), missing_runs: sums.counts.runs.saturating_sub(sum.known) }
        };
        Self {
            runs: sums.counts.runs,
            last_start_ns: sums.counts.last_start_ns,
            means: Self::metrics().map(mean).collect(),
        }
    }

    pub fn metric(&self, name: &str) -> MetricMean {
        let position = Self::metrics().position(|metric| metric.name == name);
        self.means[position.expect("the report has the metric")]
    }
}

impl Serialize for Usage {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let mut missing_runs = serde_json::Map::new();
        map.serialize_entry("runs", &self.runs)?;
        for (metric, figure) in Self::metrics().zip(&self.means) {
            map.serialize_entry(metric.name, &figure.mean)?;
            missing_runs.insert(metric.name.into(), figure.missing_runs.into());
        }
        map.serialize_entry("missing_runs", &missing_runs)?;
        map.end()
    }
}

/// In order of agent.
pub fn agent_usage(previous: &Rollup, current: &Rollup, order: &VersionOrder) -> Result<Vec<AgentUsage>> {
    let mut versions = Vec::from_iter(two_periods_by::<VersionKey>(previous, current)?);
    versions.sort_by_cached_key(|(version, _)| order.began_ns(version));
    let mut versions_by_agent = BTreeMap::<Name, Vec<VersionUsage>>::new();
    for (VersionKey { agent, harness_version }, usage) in versions {
        versions_by_agent.entry(agent).or_default().push(VersionUsage { harness_version, usage });
    }
    let of_agent = |(AgentKey { agent }, usage)| AgentUsage {
        versions: versions_by_agent.remove(&agent).unwrap_or_default(),
        agent,
        usage,
    };
    Ok(two_periods_by::<AgentKey>(previous, current)?.into_iter().map(of_agent).collect())
}

/// For each key that has runs in either period.
fn two_periods_by<K: Row + Ord + Hash + Clone>(
    previous: &Rollup,
    current: &Rollup,
) -> Result<BTreeMap<K, TwoPeriods>> {
    let scores = [previous.scores_by::<K>()?, current.scores_by::<K>()?];
    let previous = previous.runs_by::<K, RunSums>()?;
    let current = current.runs_by::<K, RunSums>()?;
    let keys: BTreeSet<&K> = previous.keys().chain(current.keys()).collect();
    let usage = |key: &K| TwoPeriods {
        previous: Usage::of(previous.get(key)),
        current: Usage::of(current.get(key)),
        scores: score_usage(&scores, key),
    };
    Ok(keys.into_iter().map(|key| (key.clone(), usage(key))).collect())
}

fn score_usage<K: Hash + Eq>(periods: &[Nested<K, Name, ScoreSums>; 2], key: &K) -> Vec<ScoreUsage> {
    let names: BTreeSet<&Name> =
        periods.iter().flat_map(|period| period.under(key)).map(|(name, _)| name).collect();
    let usage = |name: &Name| {
        let [previous, current] = periods.each_ref().map(|period| {
            let sums = period.get_or_zero(key, name);
            ScoreMean { runs: sums.runs, mean: sums.numbers().mean() }
        });
        ScoreUsage { name: name.clone(), previous, current }
    };
    names.into_iter().map(usage).collect()
}
