//! What a rollup adds up, and the keys that it is commonly grouped by.

use anyhow::Result;
use polars::prelude::{Column, DataFrame};
use serde::{Deserialize, Serialize};

use crate::tables::columns::{Row, column_of, columns, values_in};
use crate::tables::metric::{METRICS, Metric, Scale};
use crate::text::Name;

/// The upper bounds of the duration histogram's buckets; one more bucket holds the rest.
pub const DURATION_BOUNDS_MS: [f64; 13] =
    [100.0, 250.0, 500.0, 1e3, 2.5e3, 5e3, 10e3, 30e3, 60e3, 120e3, 300e3, 900e3, 3600e3];
pub const DURATION_BUCKETS: usize = DURATION_BOUNDS_MS.len() + 1;

/// A sum over the runs in which the figure is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KnownSum {
    pub sum: f64,
    pub known: u64,
}

impl KnownSum {
    /// `None` when no run shows the figure.
    pub fn value(self) -> Option<f64> {
        (self.known > 0).then_some(self.sum)
    }

    pub fn mean(self) -> Option<f64> {
        self.value().map(|sum| sum / self.known as f64)
    }

    /// From the whole parts in which it was added up to its own unit, as from nanoseconds to milliseconds.
    pub fn in_units(self, scale: Scale) -> Self {
        Self { sum: self.sum / scale.parts_per_unit(), ..self }
    }

    pub fn in_parts(self, scale: Scale) -> Self {
        Self { sum: (self.sum * scale.parts_per_unit()).round(), ..self }
    }
}

/// What some runs add up to.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RunSums {
    pub counts: RunCounts,
    /// In the order of [`METRICS`], each in its own unit.
    pub metrics: [KnownSum; METRICS.len()],
    /// The runs in each bucket of [`DURATION_BOUNDS_MS`], not cumulative.
    pub duration_buckets: [u64; DURATION_BUCKETS],
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct RunCounts {
    pub runs: u64,
    /// Open or partial.
    pub unfinished_runs: u64,
    /// Their last reply is in a language that the text rules lack.
    pub unknown_language_runs: u64,
    pub first_start_ns: u64,
    pub last_start_ns: u64,
}

columns!(RunCounts {
    "runs" => runs,
    "unfinished_runs" => unfinished_runs,
    "unknown_language_runs" => unknown_language_runs,
    "first_start_ns" => first_start_ns,
    "last_start_ns" => last_start_ns,
});

impl RunSums {
    /// The sum of the metric with this name, which is one of [`METRICS`].
    pub fn metric(&self, name: &str) -> KnownSum {
        let position = METRICS.iter().position(|metric| metric.name == name);
        self.metrics[position.expect("the metric is declared")]
    }
}

pub fn sum_column(metric: &Metric) -> String {
    format!("{}:sum", metric.name)
}

pub fn known_column(metric: &Metric) -> String {
    format!("{}:known", metric.name)
}

pub fn bucket_column(bucket: usize) -> String {
    format!("duration_bucket:{bucket}")
}

impl Row for RunSums {
    fn column_names() -> Vec<String> {
        Self::to_columns(&[]).iter().map(|column| column.name().to_string()).collect()
    }

    fn to_columns(rows: &[&Self]) -> Vec<Column> {
        let mut columns = RunCounts::to_columns(&rows.iter().map(|row| &row.counts).collect::<Vec<_>>());
        for (position, metric) in METRICS.iter().enumerate() {
            let sums = rows.iter().map(|row| row.metrics[position].in_parts(metric.scale).sum);
            columns.push(column_of(&sum_column(metric), sums));
            columns
                .push(column_of(&known_column(metric), rows.iter().map(|row| row.metrics[position].known)));
        }
        for bucket in 0..DURATION_BUCKETS {
            columns
                .push(column_of(&bucket_column(bucket), rows.iter().map(|row| row.duration_buckets[bucket])));
        }
        columns
    }

    fn from_frame(frame: &DataFrame) -> Result<Vec<Self>> {
        let with_counts = |counts| Self { counts, ..Self::default() };
        let mut rows: Vec<Self> = RunCounts::from_frame(frame)?.into_iter().map(with_counts).collect();
        for (position, metric) in METRICS.iter().enumerate() {
            let sums = values_in::<f64>(frame.column(&sum_column(metric))?)?;
            let known = values_in::<u64>(frame.column(&known_column(metric))?)?;
            for (row, (sum, known)) in rows.iter_mut().zip(sums.into_iter().zip(known)) {
                row.metrics[position] = KnownSum { sum, known }.in_units(metric.scale);
            }
        }
        for bucket in 0..DURATION_BUCKETS {
            for (row, runs) in rows.iter_mut().zip(values_in(frame.column(&bucket_column(bucket))?)?) {
                row.duration_buckets[bucket] = runs;
            }
        }
        Ok(rows)
    }
}

/// What one kind of detector saw of some runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KindSums {
    pub eligible_runs: u64,
    /// The eligible runs that passed, of those with an outcome.
    pub passed: KnownSum,
    /// The runs with at least one hit.
    pub runs: u64,
    pub occurrences: u64,
}

columns!(KindSums {
    "eligible_runs" => eligible_runs,
    "passed:sum" => passed.sum,
    "passed:known" => passed.known,
    "runs" => runs,
    "occurrences" => occurrences,
});

/// What one finding's hits add up to.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct FindingSums {
    pub runs: u64,
    pub occurrences: u64,
    /// The sum of each run's occurrences squared, which gives their variance.
    pub occurrence_squares: f64,
    pub first_start_ns: u64,
    pub last_start_ns: u64,
    pub passed: KnownSum,
    pub wasted_calls: u64,
    pub wasted_tokens: KnownSum,
    pub wasted_ns: KnownSum,
    /// In billionths.
    pub wasted_cost: KnownSum,
}

columns!(FindingSums {
    "runs" => runs,
    "occurrences" => occurrences,
    "occurrence_squares" => occurrence_squares,
    "first_start_ns" => first_start_ns,
    "last_start_ns" => last_start_ns,
    "passed:sum" => passed.sum,
    "passed:known" => passed.known,
    "wasted_calls" => wasted_calls,
    "wasted_tokens:sum" => wasted_tokens.sum,
    "wasted_tokens:known" => wasted_tokens.known,
    "wasted_ns:sum" => wasted_ns.sum,
    "wasted_ns:known" => wasted_ns.known,
    "wasted_cost:sum" => wasted_cost.sum,
    "wasted_cost:known" => wasted_cost.known,
});

/// What the scores of one name add up to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreSums {
    /// The runs that have one.
    pub runs: u64,
    /// Of those that count as a number.
    pub millionths: KnownSum,
}

columns!(ScoreSums { "runs" => runs, "millionths:sum" => millionths.sum, "millionths:known" => millionths.known });

impl ScoreSums {
    pub fn numbers(&self) -> KnownSum {
        self.millionths.in_units(Scale::Score)
    }
}

/// A finding's id, and what the id is a hash of.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FindingKey {
    pub id: Name,
    pub kind: Name,
    pub agent: Name,
    pub subject: Option<Name>,
}

columns!(FindingKey { "finding_id" => id, "kind" => kind, "agent" => agent, "subject" => subject });

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentKey {
    pub agent: Name,
}

columns!(AgentKey { "agent" => agent });

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VersionKey {
    pub agent: Name,
    pub harness_version: Name,
}

columns!(VersionKey { "agent" => agent, "harness_version" => harness_version });

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct DayKey {
    pub day: u64,
}

columns!(DayKey { "day" => day });

/// A run that shows a finding.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ExampleRun {
    pub start_ns: u64,
    pub run_id: Name,
}

columns!(ExampleRun { "start_ns" => start_ns, "run_id" => run_id });
