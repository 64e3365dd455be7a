//! Whether the held-out tasks can decide, and how many tasks and trials would.

use super::noise::Noise;
use super::occurrences::OccurrenceCounter;
use super::phrases::points;
use super::sample::{Sample, mean};
use super::target::TargetFinding;
use crate::stats::{self, FEWEST_UNITS};

/// The advised sizes give an edit that loses nothing this chance to meet `pass_rate`. The other conditions have false
/// alarms of their own, and four good edits in five are to get past them all.
const ADVISED_CHANCE: f64 = 0.95;
/// Sizes with this chance need no advice. It is lower, so that following the advice does not earn more of it.
const SUFFICIENT_CHANCE: f64 = 0.85;
/// Past this many trials, more tasks are the better buy.
const MOST_ADVISED_TRIALS: usize = 10;
const MOST_ADVISED_TASKS: usize = 100_000;

/// Of the held-out set.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sizes {
    pub tasks: usize,
    pub trials: usize,
}

impl Sizes {
    /// About how likely an edit that neither gains nor loses is to be shown to stay within `margin`.
    pub fn chance_to_pass(self, noise: &Noise, margin: f64) -> f64 {
        stats::chance_to_rule_out_drop(noise.cautious_pass_variance(), self.tasks, self.trials, margin)
    }

    /// Larger sizes for an agent that fails at random, with as few new tasks as can be. `None` if these will do, or if
    /// none would.
    pub fn advice(self, noise: &Noise, margin: f64) -> Option<Self> {
        let chance_as_measured =
            stats::chance_to_rule_out_drop(noise.pass_variance, self.tasks, self.trials, margin);
        if noise.flaky_tasks == 0 || chance_as_measured >= SUFFICIENT_CHANCE {
            return None;
        }
        self.enough(noise, margin)
    }

    /// The fewest tasks, and then the fewest trials, that give `ADVISED_CHANCE`. Neither is below what `self` has.
    pub fn enough(self, noise: &Noise, margin: f64) -> Option<Self> {
        let suffices = |tasks, trials| Self { tasks, trials }.chance_to_pass(noise, margin) >= ADVISED_CHANCE;
        let most_trials = MOST_ADVISED_TRIALS.max(self.trials);
        let tasks = (self.tasks..=MOST_ADVISED_TASKS).find(|tasks| suffices(*tasks, most_trials))?;
        let trials = (self.trials..=most_trials).find(|trials| suffices(tasks, *trials))?;
        Some(Self { tasks, trials })
    }

    /// Such as "--trials 7", or "--trials 10 with 134 held-out tasks" if `current` has fewer.
    pub fn describe(self, current: Self) -> String {
        let more_tasks = if self.tasks > current.tasks {
            format!(" with {} held-out tasks", self.tasks)
        } else {
            String::new()
        };
        format!("--trials {}{more_tasks}", self.trials)
    }
}

/// Whether this many held-out tasks could accept no edit, if the baseline does on them as it did on the visible ones.
pub fn looks_too_small(tasks: usize, visible: &Sample, counter: &OccurrenceCounter, margin: f64) -> bool {
    let rates = pass_rates(visible);
    let affected = counter.affected_tasks() * tasks / rates.len().max(1);
    let mut sorted = rates;
    sorted.sort_by(f64::total_cmp);
    let stretched: Vec<f64> = (0..tasks).map(|at| sorted[at * sorted.len() / tasks]).collect();
    affected < FEWEST_UNITS || !a_flawless_edit_would_hold(&stretched, margin)
}

/// Why not even an edit that passes every task and never shows the finding could be accepted against these held-out
/// runs of the baseline. `None` if it could.
pub fn out_of_reach(
    baseline: &Sample,
    counter: &OccurrenceCounter,
    target: &TargetFinding,
    noise: &Noise,
    margin: f64,
) -> Option<String> {
    let rates = pass_rates(baseline);
    let sizes = Sizes { tasks: rates.len(), trials: baseline.runs.len() / rates.len().max(1) };
    let mut reasons = Vec::new();
    let affected = counter.affected_tasks();
    if affected < FEWEST_UNITS {
        let advice = match (FEWEST_UNITS * sizes.tasks).checked_div(affected) {
            Some(needed) => format!("Add tasks that provoke it: at this rate, about {needed} in all."),
            None => "Add tasks that provoke it.".into(),
        };
        reasons.push(format!(
            "The baseline shows {} on {affected} of the {} held-out tasks, and it takes {FEWEST_UNITS} to show a \
             fall. {advice}",
            target.kind, sizes.tasks
        ));
    }
    if !a_flawless_edit_would_hold(&rates, margin) {
        let advice = match (sizes.advice(noise, margin), stats::tasks_to_rule_out_drop(0, 0, 0, margin)) {
            (Some(advised), _) => format!("That takes {}.", advised.describe(sizes)),
            (None, Some(needed)) => {
                format!("That takes {needed} held-out tasks, or a higher max_pass_rate_drop.")
            }
            (None, None) => "Raise max_pass_rate_drop.".into(),
        };
        reasons.push(format!(
            "Even if an edit passed all {} held-out tasks, they could not rule out a drop of {} points in the pass \
             rate. {advice}",
            sizes.tasks,
            points(margin)
        ));
    }
    (!reasons.is_empty()).then(|| reasons.join(" "))
}

fn a_flawless_edit_would_hold(baseline_pass_rates: &[f64], margin: f64) -> bool {
    let pairs: Vec<(f64, f64)> = baseline_pass_rates.iter().map(|before| (*before, 1.0)).collect();
    stats::paired_rates(&pairs).and_then(|test| test.interval).is_some_and(|ends| ends.low > -margin)
}

/// One for each task.
fn pass_rates(sample: &Sample) -> Vec<f64> {
    let tasks = sample.by_task().into_values();
    tasks.filter_map(|trials| mean(trials.iter().map(|trial| trial.execution.passed.into()))).collect()
}
