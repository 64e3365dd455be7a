//! The stored runs as metric families, for Prometheus and for OTLP alike.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::day::{DURATION_BOUNDS_MS, Figures, KindFigures, merge};

/// This many pairs of agent and version keep their own series: those with the newest runs.
const MAX_VERSIONS: usize = 200;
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

type Reading<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

/// All are gauges: late spans and new thresholds can lower them.
const BY_VERSION: &[Reading<Figures>] = &[
    ("tracemend_runs", "Stored runs.", |it| Some(it.runs as f64)),
    ("tracemend_unfinished_runs", "Runs that are open or partial.", |it| Some(it.unfinished_runs as f64)),
    ("tracemend_checked_runs", "Runs with a task outcome.", |it| {
        it.passed.value().map(|_| it.passed.known as f64)
    }),
    ("tracemend_passed_runs", "Runs that passed their task.", |it| it.passed.value()),
    ("tracemend_pass_ratio", "The share of checked runs that passed.", |it| it.passed.mean()),
    ("tracemend_llm_calls", "Model calls.", |it| it.llm_calls.value()),
    ("tracemend_tool_calls", "Tool calls.", |it| it.tool_calls.value()),
    ("tracemend_tool_errors", "Tool calls that failed or timed out.", |it| it.tool_errors.value()),
    ("tracemend_input_tokens", "Input tokens, cached ones included.", |it| it.input_tokens.value()),
    ("tracemend_output_tokens", "Output tokens.", |it| it.output_tokens.value()),
    ("tracemend_metered_runs", "Runs whose input tokens are known.", |it| Some(it.input_tokens.known as f64)),
    ("tracemend_last_run_timestamp_seconds", "When the newest run started.", |it| {
        Some((it.last_start_ns / 1_000_000) as f64 / 1e3)
    }),
];

const BY_KIND: &[Reading<KindFigures>] = &[
    ("tracemend_finding_runs", "Runs with a hit of this kind.", |it| Some(it.runs as f64)),
    ("tracemend_finding_eligible_runs", "Runs whose traces carry what this kind needs.", |it| {
        Some(it.eligible_runs as f64)
    }),
    ("tracemend_finding_occurrences", "Steps that show hits of this kind.", |it| Some(it.occurrences as f64)),
];

/// `parts` may hold an agent and version many times, as days do.
pub fn families<'a>(parts: impl IntoIterator<Item = &'a Figures>) -> Vec<Family> {
    let versions = bounded(merge(parts));
    let by_version = BY_VERSION.iter().map(|&(name, help, read)| {
        versions.iter().fold(Family::gauge(name, help), |family, it| family.with(&labels(it), read(it)))
    });
    let by_kind = BY_KIND.iter().map(|&(name, help, read)| {
        let kinds = versions.iter().flat_map(|it| it.kinds.iter().map(move |kind| (labels(it), kind)));
        kinds.fold(Family::gauge(name, help), |family, ([agent, version], (kind, figures))| {
            family.with(&[agent, version, ("kind", kind)], read(figures))
        })
    });
    by_version
        .chain([durations(&versions)])
        .chain(by_kind)
        .filter(|family| !family.series.is_empty())
        .collect()
}

fn labels(figures: &Figures) -> [(&'static str, &str); 2] {
    [("agent", &figures.agent), ("harness_version", &figures.harness_version)]
}

fn bounded(mut versions: Vec<Figures>) -> Vec<Figures> {
    versions.sort_by_key(|it| Reverse(it.last_start_ns));
    for old in versions.iter_mut().skip(MAX_VERSIONS) {
        (old.agent, old.harness_version, old.findings) = (OTHER.into(), OTHER.into(), BTreeMap::new());
    }
    merge(&versions)
}

fn durations(versions: &[Figures]) -> Family {
    let bounds = || DURATION_BOUNDS_MS.iter().map(|ms| ms / 1e3).chain([f64::INFINITY]);
    let series = |it: &Figures| {
        Some(Series {
            labels: labels(it).map(|(name, value)| (name, value.to_owned())).into(),
            value: it.duration_ms.value()?.round() / 1e3,
            buckets: bounds().zip(it.duration_buckets).collect(),
        })
    };
    Family {
        name: "tracemend_run_duration_seconds",
        help: "How long runs took.",
        kind: FamilyKind::Histogram,
        series: versions.iter().filter_map(series).collect(),
    }
}
