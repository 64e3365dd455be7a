//! A finding, as JSON gives it.

use chrono::{DateTime, Utc};
use serde::Serialize;

use crate::analysis::concentration::Concentration;
use crate::detect::Class;
pub use crate::detect::OUTCOME_KIND;
use crate::stats;
use crate::tables::metric::Scale;
use crate::tables::rollup::{FindingSums, KnownSum};
use crate::text::Name;

/// A hit in fewer runs than this does not recur.
pub const MIN_RUNS: u64 = 2;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub id: Name,
    pub kind: Name,
    pub class: Class,
    pub agent: Name,
    pub subject: Option<Name>,
    #[serde(flatten)]
    pub share: Share,
    /// For a tool's finding.
    pub among_callers: Option<ToolShare>,
    /// Strongest first.
    pub concentration: Vec<Concentration>,
    /// The agent's versions, oldest first.
    pub versions: Vec<VersionShare>,
    /// With very many versions, the old ones in which it never fired are not listed.
    #[serde(skip_serializing_if = "is_zero")]
    pub versions_left_out: u64,
    /// The newest runs.
    pub examples: Vec<String>,
    pub first_seen: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
    /// The version of the run in which it was first seen.
    pub began_in: Name,
    pub waste: Wasted,
    /// Among the eligible runs that have an outcome.
    pub failure_rate: Option<FailureRates>,
    pub description: String,
    pub suggested_edit: String,
    /// The id of a costlier finding of the same problem.
    pub shown_with: Option<Name>,
    /// The user's reason for muting it.
    pub muted: Option<String>,
}

/// How many of the runs that could show a finding did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Share {
    pub runs: u64,
    pub eligible_runs: u64,
    pub occurrences: u64,
    #[serde(flatten)]
    pub rate: Rate,
}

/// How many of the eligible runs that called a tool show a finding.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolShare {
    pub tool: Name,
    pub runs: u64,
    pub calling_runs: u64,
    #[serde(flatten)]
    pub rate: Rate,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct VersionShare {
    pub harness_version: Name,
    #[serde(flatten)]
    pub share: Share,
}

/// A rate with Wilson's interval; unknown when there is nothing to divide by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Rate {
    pub rate: Option<f64>,
    pub ci_low: Option<f64>,
    pub ci_high: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Wasted {
    pub calls: u64,
    pub tokens: Option<u64>,
    pub duration_ms: Option<f64>,
    pub cost: Option<f64>,
    #[serde(skip)]
    pub currency: Option<Name>,
    /// The runs whose wasted tokens, time or money are unknown. With any, that total is only a lower bound.
    pub runs_without_tokens: u64,
    pub runs_without_duration: u64,
    pub runs_without_cost: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct FailureRates {
    pub with: Failures,
    pub without: Failures,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Failures {
    pub failed: u64,
    pub runs: u64,
    #[serde(flatten)]
    pub rate: Rate,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Finding {
    /// It is the failed outcome itself, and names no cause.
    pub fn is_outcome(&self) -> bool {
        self.kind == OUTCOME_KIND
    }

    /// Of a `tool-error` or a `tool-timeout`.
    pub fn failing_tool(&self) -> Option<&str> {
        failing_tool(&self.kind, self.subject.as_deref()?)
    }
}

pub fn failing_tool<'a>(kind: &str, subject: &'a str) -> Option<&'a str> {
    match kind {
        "tool-error" => subject.split(": ").next(),
        "tool-timeout" => Some(subject),
        _ => None,
    }
}

impl Share {
    pub fn new(runs: u64, eligible_runs: u64, occurrences: u64) -> Self {
        Self { runs, eligible_runs, occurrences, rate: Rate::of(runs as f64, eligible_runs) }
    }
}

impl Rate {
    pub fn of(hits: f64, trials: u64) -> Self {
        let Some(interval) = stats::wilson(hits, trials as f64) else { return Self::default() };
        Self { rate: Some(hits / trials as f64), ci_low: Some(interval.low), ci_high: Some(interval.high) }
    }
}

impl Wasted {
    pub(super) fn of(sums: &FindingSums, currency: Option<Name>) -> Self {
        Self {
            calls: sums.wasted_calls,
            tokens: sums.wasted_tokens.value().map(|tokens| tokens as u64),
            duration_ms: sums.wasted_ns.in_units(Scale::Milliseconds).value(),
            cost: sums.wasted_cost.in_units(Scale::Money).value(),
            currency,
            runs_without_tokens: sums.runs.saturating_sub(sums.wasted_tokens.known),
            runs_without_duration: sums.runs.saturating_sub(sums.wasted_ns.known),
            runs_without_cost: sums.runs.saturating_sub(sums.wasted_cost.known),
        }
    }
}

impl FailureRates {
    /// From the passes among the runs with the finding, and among all eligible runs.
    pub(super) fn of(with: KnownSum, eligible: KnownSum) -> Option<Self> {
        let failures = |passes: f64, runs: u64| {
            let failed = runs.saturating_sub(passes as u64);
            Failures { failed, runs, rate: Rate::of(failed as f64, runs) }
        };
        (with.known > 0).then(|| Self {
            with: failures(with.sum, with.known),
            without: failures(eligible.sum - with.sum, eligible.known.saturating_sub(with.known)),
        })
    }
}
