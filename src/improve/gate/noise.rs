//! How much the baseline differs from itself when it runs the same task again.

use serde::{Deserialize, Serialize};

use super::occurrences::OccurrenceCounter;
use super::sample::{ROUNDING, Sample, Trial, mean};
use crate::stats;
use crate::tables::Summary;

/// That of a fair coin.
const MAX_PASS_VARIANCE: f64 = 0.25;

/// The default is an agent that always does the same.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// The visible tasks that the baseline ran more than once.
    pub repeated_tasks: usize,
    /// Their executions, less the first of each.
    pub repeats: usize,
    /// Those tasks whose trials differ in their outcome, findings, scores or number of calls.
    pub varied_tasks: usize,
    /// Those tasks that both passed and failed.
    pub flaky_tasks: usize,
    /// Of one execution, among the trials of its task.
    pub pass_variance: f64,
    pub occurrences_variance: f64,
}

impl Noise {
    pub fn of(baseline: &Sample, counter: &OccurrenceCounter) -> Self {
        let mut noise = Self::default();
        for trials in baseline.by_task().values().filter(|trials| trials.len() > 1) {
            let pass_squares = squared_deviations(trials, |trial| trial.execution.passed.into());
            noise.repeated_tasks += 1;
            noise.repeats += trials.len() - 1;
            noise.varied_tasks +=
                usize::from(trials.iter().any(|trial| !act_alike(trial.run, trials[0].run)));
            noise.flaky_tasks += usize::from(pass_squares > 0.0);
            noise.pass_variance += pass_squares;
            noise.occurrences_variance += squared_deviations(trials, |trial| counter.occurrences(trial.run));
        }
        noise.pass_variance /= noise.repeats.max(1) as f64;
        noise.occurrences_variance /= noise.repeats.max(1) as f64;
        noise
    }

    pub fn varies(&self) -> bool {
        self.varied_tasks > 0
    }

    /// As if one more repeat had changed its outcome. A few repeats often show less noise than there is, and it is
    /// too low an estimate that costs good edits.
    pub fn cautious_pass_variance(&self) -> f64 {
        if !self.varies() {
            return 0.0;
        }
        (self.pass_variance + 0.5 / self.repeats.max(1) as f64).min(MAX_PASS_VARIANCE)
    }

    /// The share of random failures that would give this much noise, from variance = share × (1 − share).
    pub fn random_failure_share(&self) -> f64 {
        0.5 - (MAX_PASS_VARIANCE - self.cautious_pass_variance()).sqrt()
    }

    /// How far two versions' pass rates may differ by chance, over this many executions of each.
    pub fn chance_pass_difference(&self, executions: usize) -> f64 {
        stats::chance_difference(self.cautious_pass_variance(), executions) + ROUNDING
    }

    /// The same for the finding's occurrences a run.
    pub fn chance_occurrences_difference(&self, executions: usize) -> f64 {
        stats::chance_difference(self.occurrences_variance, executions) + ROUNDING
    }
}

fn squared_deviations(trials: &[Trial], figure: impl Fn(&Trial) -> f64) -> f64 {
    let centre = mean(trials.iter().map(&figure)).unwrap_or_default();
    trials.iter().map(|trial| (figure(trial) - centre).powi(2)).sum()
}

fn act_alike(one: &Summary, other: &Summary) -> bool {
    let actions = |run: &Summary| {
        let hits: Vec<_> = run.hits.iter().map(|hit| (hit.kind, hit.occurrences())).collect();
        let scores: Vec<_> = run.totals.scores.iter().map(|score| score.value.clone()).collect();
        (run.totals.passed, run.totals.llm_calls, run.totals.tool_calls, hits, scores)
    };
    one.eligible == other.eligible && actions(one) == actions(other)
}
