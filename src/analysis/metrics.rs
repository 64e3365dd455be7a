//! The stored runs as metric families, for Prometheus and for OTLP alike.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use polars::prelude::{IntoLazy, JoinArgs, JoinType, col, lit, when};
use serde::{Serialize, Serializer};

use crate::tables::Row;
use crate::tables::metric::{COST, DURATION, METRICS, PASS_RATE, Scale};
use crate::tables::rollup::{
    DURATION_BOUNDS_MS, KindSums, Nested, Rollup, RunCounts, RunSums, ScoreSums, VersionKey,
};
use crate::text::Name;

/// This many pairs of agent and version keep their own series: those with the newest runs.
const MAX_VERSIONS: usize = 200;
/// This many of a version's scores get series: those that most of its runs have.
const MAX_SCORES: usize = 40;
/// The agent and version under which all further pairs are summed.
const OTHER: &str = "(other)";

/// The series of one metric name.
#[derive(Debug, Clone, Serialize)]
pub struct Family {
    pub name: &'static str,
    pub help: &'static str,
    #[serde(rename = "type")]
    pub kind: FamilyKind,
    pub series: Vec<Series>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FamilyKind {
    Gauge,
    Counter,
    Histogram,
}

#[derive(Debug, Clone, Serialize)]
pub struct Series {
    #[serde(serialize_with = "as_map")]
    pub labels: Vec<(&'static str, String)>,
    /// For a histogram, the sum.
    pub value: f64,
    /// For a histogram, each bucket's upper bound and own count; the last bound is infinite.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub buckets: Vec<(f64, u64)>,
}

impl Series {
    pub fn is_of_other_versions(&self) -> bool {
        self.labels.iter().all(|(_, value)| value == OTHER)
    }
}

fn as_map<S: Serializer>(labels: &[(&str, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(labels.iter().map(|(name, value)| (name, value)))
}

impl Family {
    pub fn gauge(name: &'static str, help: &'static str) -> Self {
        Self { name, help, kind: FamilyKind::Gauge, series: Vec::new() }
    }

    pub fn counter(name: &'static str, help: &'static str) -> Self {
        Self { kind: FamilyKind::Counter, ..Self::gauge(name, help) }
    }

    /// Adds a series, unless its value is unknown.
    pub fn with(mut self, labels: &[(&'static str, &str)], value: impl Into<Option<f64>>) -> Self {
        let labels = labels.iter().map(|&(name, value)| (name, value.to_owned())).collect();
        self.series.extend(value.into().map(|value| Series { labels, value, buckets: Vec::new() }));
        self
    }
}

/// All but the histogram are gauges, since late spans and new thresholds can lower them.
pub fn families(rollup: &Rollup, currency: Option<&str>) -> Result<Vec<Family>> {
    let rollup = with_old_versions_together(rollup)?;
    let versions = rollup.runs_by::<VersionKey, RunSums>()?;
    let kinds = rollup.kinds_by::<VersionKey>()?;

    let mut families = version_families(&versions);
    label_money(&mut families, currency);
    families.extend(score_families(&versions, &rollup.scores_by()?));
    families.push(durations(&versions));
    let by_kind = |name, help, read: fn(&KindSums) -> u64| {
        kind_family(Family::gauge(name, help), &versions, &kinds, read)
    };
    families.extend([
        by_kind("tracemend_finding_runs", "Runs with a hit of this kind.", |kind| kind.runs),
        by_kind("tracemend_finding_eligible_runs", "Runs whose traces carry what this kind needs.", |kind| {
            kind.eligible_runs
        }),
        by_kind("tracemend_finding_occurrences", "Steps that show hits of this kind.", |kind| {
            kind.occurrences
        }),
    ]);
    families.retain(|family| !family.series.is_empty());
    Ok(families)
}

fn version_families(versions: &BTreeMap<VersionKey, RunSums>) -> Vec<Family> {
    let gauge = |name, help, read: &dyn Fn(&RunSums) -> Option<f64>| {
        let mut family = Family::gauge(name, help);
        for (version, sums) in versions {
            family = family.with(&labels(version), read(sums));
        }
        family
    };
    let checked_runs = |sums: &RunSums| {
        let checked = sums.metric(PASS_RATE).known;
        (checked > 0).then_some(checked as f64)
    };
    let mut families = vec![
        gauge("tracemend_runs", "Stored runs.", &|sums| Some(sums.counts.runs as f64)),
        gauge("tracemend_unfinished_runs", "Runs that are open or partial.", &|sums| {
            Some(sums.counts.unfinished_runs as f64)
        }),
        gauge("tracemend_checked_runs", "Runs with a task outcome.", &checked_runs),
        gauge("tracemend_passed_runs", "Runs that passed their task.", &|sums| {
            sums.metric(PASS_RATE).value()
        }),
        gauge("tracemend_pass_ratio", "The share of checked runs that passed.", &|sums| {
            sums.metric(PASS_RATE).mean()
        }),
    ];
    for metric in METRICS {
        if let Some((name, help)) = metric.gauge {
            families.push(gauge(name, help, &|sums| sums.metric(metric.name).value()));
        }
    }
    families.extend([
        gauge("tracemend_metered_runs", "Runs whose input tokens are known.", &|sums| {
            Some(sums.metric("input_tokens").known as f64)
        }),
        gauge("tracemend_priced_runs", "Runs whose cost is known.", &|sums| {
            Some(sums.metric(COST).known as f64)
        }),
        gauge("tracemend_last_run_timestamp_seconds", "When the newest run started.", &|sums| {
            Some((sums.counts.last_start_ns / 1_000_000) as f64 / 1e3)
        }),
    ]);
    families
}

/// A sum of money says its currency, so that a change of the settings starts a new series.
fn label_money(families: &mut [Family], currency: Option<&str>) {
    let money = METRICS.iter().filter(|metric| metric.scale == Scale::Money);
    let names: Vec<&str> = money.filter_map(|metric| Some(metric.gauge?.0)).collect();
    for family in families.iter_mut().filter(|family| names.contains(&family.name)) {
        for series in &mut family.series {
            series.labels.push(("currency", currency.unwrap_or("unstated").into()));
        }
    }
}

fn score_families(
    versions: &BTreeMap<VersionKey, RunSums>,
    scores: &Nested<VersionKey, Name, ScoreSums>,
) -> [Family; 2] {
    let mut runs = Family::gauge("tracemend_scored_runs", "Runs that have this score.");
    let mut means = Family::gauge("tracemend_score_mean", "The score's mean, over the runs that have it.");
    for version in versions.keys() {
        let [agent, harness_version] = labels(version);
        let mut commonest = Vec::from_iter(scores.under(version));
        commonest.sort_by_key(|(_, sums)| Reverse(sums.runs));
        commonest.truncate(MAX_SCORES);
        commonest.sort_by_key(|(name, _)| name);
        for (name, sums) in commonest {
            let labels = [agent, harness_version, ("score", name.as_str())];
            runs = runs.with(&labels, sums.runs as f64);
            means = means.with(&labels, sums.numbers().mean());
        }
    }
    [runs, means]
}

fn kind_family(
    mut family: Family,
    versions: &BTreeMap<VersionKey, RunSums>,
    kinds: &Nested<VersionKey, Name, KindSums>,
    read: fn(&KindSums) -> u64,
) -> Family {
    for version in versions.keys() {
        let [agent, harness_version] = labels(version);
        for (kind, sums) in kinds.under(version) {
            family = family.with(&[agent, harness_version, ("kind", kind)], read(sums) as f64);
        }
    }
    family
}

fn labels(version: &VersionKey) -> [(&'static str, &str); 2] {
    [("agent", &version.agent), ("harness_version", &version.harness_version)]
}

/// Renames the agent and version of all but the [`MAX_VERSIONS`] newest to [`OTHER`].
fn with_old_versions_together(rollup: &Rollup) -> Result<Rollup> {
    let mut versions = Vec::from_iter(rollup.runs_by::<VersionKey, RunCounts>()?);
    if versions.len() <= MAX_VERSIONS {
        return Ok(rollup.clone());
    }
    versions.sort_by_key(|(_, counts)| Reverse(counts.last_start_ns));
    let newest = VersionKey::to_frame(versions[..MAX_VERSIONS].iter().map(|(version, _)| version))?;
    let newest = newest.lazy().with_column(lit(true).alias("is_new"));
    let keys = [col("agent"), col("harness_version")];
    let renamed =
        |name: &str| when(col("is_new").is_null()).then(lit(OTHER)).otherwise(col(name)).alias(name);
    Ok(rollup.with(|table| {
        let marked = table.join(newest.clone(), keys.clone(), keys.clone(), JoinArgs::new(JoinType::Left));
        marked.with_columns([renamed("agent"), renamed("harness_version")])
    }))
}

fn durations(versions: &BTreeMap<VersionKey, RunSums>) -> Family {
    let bounds_s = || DURATION_BOUNDS_MS.iter().map(|ms| ms / 1e3).chain([f64::INFINITY]);
    let series = |(version, sums): (&VersionKey, &RunSums)| {
        Some(Series {
            labels: labels(version).map(|(name, value)| (name, value.to_owned())).into(),
            value: sums.metric(DURATION).value()?.round() / 1e3,
            buckets: bounds_s().zip(sums.duration_buckets).collect(),
        })
    };
    Family {
        name: "tracemend_run_duration_seconds",
        help: "How long runs took.",
        kind: FamilyKind::Histogram,
        series: versions.iter().filter_map(series).collect(),
    }
}
