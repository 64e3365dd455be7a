//! Which edits helped on the visible tasks, and which of them helped most. No statistical test is made here: only
//! the held-out tasks can accept an edit.

use std::collections::BTreeSet;

use super::occurrences::{OccurrenceCounter, Performance, ROUNDING};
use super::phrases::{listed, percent};
use crate::improve::exec::{ExecutionResult, failed_tasks};
use crate::improve::harness::{GateRule, HarnessVersion};
use crate::tables::Summary;

/// One version's executions on the visible tasks.
pub struct VisibleRuns {
    pub version: HarnessVersion,
    pub results: Vec<ExecutionResult>,
    /// One for each of `results`, in the same order.
    pub runs: Vec<Summary>,
    pub performance: Performance,
}

impl VisibleRuns {
    /// Why this candidate cannot be chosen; `None` when it helped.
    pub fn objection(&self, baseline: &Self, counter: &OccurrenceCounter, rule: &GateRule) -> Option<String> {
        // Not `baseline.performance`: which subjects are counted depends on the candidate.
        let before = counter.performance(&baseline.runs);
        let after = self.performance;

        let mut harms = Vec::new();
        if before.pass_rate - after.pass_rate > rule.max_pass_rate_drop + ROUNDING {
            harms.push(format!("the pass rate drops too far from {}", percent(before.pass_rate)));
        }
        let newly_failed: BTreeSet<&str> =
            self.failed_must_pass().difference(&baseline.failed_must_pass()).copied().collect();
        if !newly_failed.is_empty() {
            harms.push(format!("it fails must_pass tasks: {}", listed(&newly_failed)));
        }

        if !harms.is_empty() {
            Some(harms.join(", and "))
        } else if after.occurrences_per_run < before.occurrences_per_run - ROUNDING {
            None
        } else if counter.eligible_share(&self.runs) < counter.eligible_share(&baseline.runs) {
            Some("its traces no longer show what the detector needs, and going silent is no fix".into())
        } else {
            Some("no fewer than the baseline".into())
        }
    }

    /// Fewer occurrences win, and then more passes. In a tie, neither beats the other.
    pub fn beats(&self, other: &Self) -> bool {
        let saved = other.performance.occurrences_per_run - self.performance.occurrences_per_run;
        if saved.abs() > ROUNDING {
            return saved > 0.0;
        }
        self.performance.pass_rate > other.performance.pass_rate + ROUNDING
    }

    /// Says how many executions crashed, hung or flooded their output; `None` when none did.
    pub fn describe_crashes(&self) -> Option<String> {
        let errors: Vec<&str> =
            self.results.iter().filter_map(|result| result.execution.error.as_deref()).collect();
        let first = errors.first()?.lines().next()?;
        Some(format!("{} of its executions gave no answer, and the first {first}", errors.len()))
    }

    fn failed_must_pass(&self) -> BTreeSet<&str> {
        let executions = self.results.iter().map(|result| &result.execution);
        failed_tasks(executions.filter(|execution| execution.must_pass))
    }
}
