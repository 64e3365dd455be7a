//! One day's figures by agent and version. They outlive pruning as JSON, so older JSON must stay readable.
//!
//! Figures add up, so findings, the report and metrics all start from them, over any stretch of time.

mod tally;

use std::collections::BTreeMap;
use std::ops::AddAssign;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

pub use self::tally::{tally, tally_by_day};
use super::Summary;
use crate::detect::Detectors;
use crate::text::Name;

pub const DAY_NS: u64 = 86_400_000_000_000;
/// The upper bounds of the duration histogram's buckets; one more bucket holds the rest.
pub const DURATION_BOUNDS_MS: [f64; 13] =
    [100.0, 250.0, 500.0, 1e3, 2.5e3, 5e3, 10e3, 30e3, 60e3, 120e3, 300e3, 900e3, 3600e3];
/// How many example runs a finding keeps.
pub const EXAMPLES: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Day {
    pub date: NaiveDate,
    /// An agent and version may come twice; [`merge`] adds them up.
    #[serde(default)]
    pub versions: Vec<Figures>,
}

impl Day {
    /// `runs` all started on `date`, and are in order of their start.
    pub fn of(date: NaiveDate, runs: &[Summary], detectors: &Detectors) -> Self {
        Self { date, versions: tally(runs, detectors) }
    }

    /// Adds other runs of the same date. They stay a part of their own, so that a day's pruned runs can be
    /// told from those that are left.
    pub fn absorb(&mut self, other: Self) {
        self.versions = [merge(&self.versions), merge(&other.versions)].concat();
    }
}

/// Adds up the figures of each agent and version, and gives them in that order.
pub fn merge<'a>(parts: impl IntoIterator<Item = &'a Figures>) -> Vec<Figures> {
    let mut merged: BTreeMap<(&Name, &Name), Figures> = BTreeMap::new();
    for part in parts {
        merged
            .entry((&part.agent, &part.harness_version))
            .and_modify(|figures| *figures += part)
            .or_insert_with(|| part.clone());
    }
    merged.into_values().collect()
}

/// `versions` are in order of agent.
pub fn of_agent<'a>(versions: &'a [Figures], agent: &Name) -> &'a [Figures] {
    &versions[versions.partition_point(|v| v.agent < *agent)..versions.partition_point(|v| v.agent <= *agent)]
}

/// What the runs of one agent and version add up to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Figures {
    pub agent: Name,
    pub harness_version: Name,
    pub runs: u64,
    /// Open or partial.
    pub unfinished_runs: u64,
    pub first_start_ns: u64,
    pub last_start_ns: u64,
    /// Orders the versions. Only [`all_time`](super::versions::all_time) sets it.
    #[serde(skip)]
    pub began_ns: u64,
    /// The runs that passed, of those with an outcome.
    pub passed: Total,
    pub llm_calls: Total,
    pub tool_calls: Total,
    pub tool_errors: Total,
    pub input_tokens: Total,
    pub output_tokens: Total,
    pub duration_ms: Total,
    /// The runs in each bucket of [`DURATION_BOUNDS_MS`], not cumulative.
    pub duration_buckets: [u64; DURATION_BOUNDS_MS.len() + 1],
    /// By name; a kind that could see none of the runs is absent.
    pub kinds: BTreeMap<Name, KindFigures>,
    /// By the finding's id.
    pub findings: BTreeMap<Name, Sighting>,
}

/// A sum over the runs in which the figure is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Total {
    pub sum: f64,
    pub known: u64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KindFigures {
    pub eligible_runs: u64,
    /// The eligible runs that passed, of those with an outcome.
    pub passed: Total,
    /// The runs with at least one hit.
    pub runs: u64,
    pub occurrences: u64,
}

/// One finding's hits.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sighting {
    pub kind: Name,
    pub subject: Option<Name>,
    pub runs: u64,
    pub occurrences: u64,
    /// The sum of each run's occurrences squared, which gives their variance.
    pub occurrence_squares: f64,
    pub first_start_ns: u64,
    pub last_start_ns: u64,
    pub passed: Total,
    pub wasted_calls: u64,
    pub wasted_tokens: Total,
    pub wasted_ms: Total,
    /// The start and id of the newest runs, newest first.
    pub examples: Vec<(u64, String)>,
    /// By another finding's id, the runs in which both fired on the same step.
    pub shared_steps: BTreeMap<Name, u64>,
}

impl Figures {
    pub fn kind(&self, name: &str) -> KindFigures {
        self.kinds.get(name).copied().unwrap_or_default()
    }
}

impl Total {
    pub fn of(value: Option<f64>) -> Self {
        value.map_or_else(Self::default, |sum| Self { sum, known: 1 })
    }

    pub fn value(self) -> Option<f64> {
        (self.known > 0).then_some(self.sum)
    }

    pub fn mean(self) -> Option<f64> {
        self.value().map(|sum| sum / self.known as f64)
    }
}

impl AddAssign for Total {
    fn add_assign(&mut self, other: Self) {
        self.sum += other.sum;
        self.known += other.known;
    }
}

impl std::iter::Sum for Total {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |all, part| Self {
            sum: all.sum + part.sum,
            known: all.known + part.known,
        })
    }
}

impl AddAssign<&Self> for Figures {
    fn add_assign(&mut self, other: &Self) {
        self.first_start_ns =
            if self.runs == 0 { other.first_start_ns } else { self.first_start_ns.min(other.first_start_ns) };
        self.last_start_ns = self.last_start_ns.max(other.last_start_ns);
        self.runs += other.runs;
        self.unfinished_runs += other.unfinished_runs;
        self.passed += other.passed;
        self.llm_calls += other.llm_calls;
        self.tool_calls += other.tool_calls;
        self.tool_errors += other.tool_errors;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.duration_ms += other.duration_ms;
        for (bucket, more) in self.duration_buckets.iter_mut().zip(other.duration_buckets) {
            *bucket += more;
        }
        for (name, kind) in &other.kinds {
            *self.kinds.entry(name.clone()).or_default() += *kind;
        }
        for (id, sighting) in &other.findings {
            *self.findings.entry(id.clone()).or_default() += sighting;
        }
    }
}

impl AddAssign for KindFigures {
    fn add_assign(&mut self, other: Self) {
        self.eligible_runs += other.eligible_runs;
        self.passed += other.passed;
        self.runs += other.runs;
        self.occurrences += other.occurrences;
    }
}

impl AddAssign<&Self> for Sighting {
    fn add_assign(&mut self, other: &Self) {
        if self.runs == 0 {
            return self.clone_from(other);
        }
        self.runs += other.runs;
        self.occurrences += other.occurrences;
        self.occurrence_squares += other.occurrence_squares;
        self.first_start_ns = self.first_start_ns.min(other.first_start_ns);
        self.last_start_ns = self.last_start_ns.max(other.last_start_ns);
        self.passed += other.passed;
        self.wasted_calls += other.wasted_calls;
        self.wasted_tokens += other.wasted_tokens;
        self.wasted_ms += other.wasted_ms;
        self.examples.extend_from_slice(&other.examples);
        self.examples.sort_unstable_by(|a, b| b.cmp(a));
        self.examples.truncate(EXAMPLES);
        for (id, runs) in &other.shared_steps {
            *self.shared_steps.entry(id.clone()).or_default() += runs;
        }
    }
}
