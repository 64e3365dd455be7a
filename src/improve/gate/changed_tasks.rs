//! The held-out tasks on which the versions differ, each with the two trials that show it best.

use serde::Serialize;

use super::held_out::HeldOutRuns;
use super::sample::{ROUNDING, Trial, mean};

#[derive(Debug, Clone, Serialize)]
pub struct ChangedTask {
    pub id: String,
    /// In any way, even if it got better in another.
    pub got_worse: bool,
    /// The names of the harms that it shows.
    pub harm: Vec<String>,
    /// `None` when the evidence keeps no texts.
    pub input: Option<String>,
    pub baseline: TaskTrials,
    pub candidate: TaskTrials,
}

/// How one version did on a task.
#[derive(Debug, Clone, Serialize)]
pub struct TaskTrials {
    pub trials: usize,
    pub passed: usize,
    /// Of the finding to mend.
    pub occurrences_per_run: f64,
    pub example: ExampleTrial,
}

#[derive(Debug, Clone, Serialize)]
pub struct ExampleTrial {
    pub run_id: String,
    pub passed: bool,
    /// `None` when the evidence keeps no texts.
    pub answer: Option<String>,
    /// Why it crashed or its answer was failed, where that is known.
    pub failure: Option<String>,
}

/// Without their texts. Those that got worse come first, and among each the larger changes.
pub fn changed_tasks(runs: &HeldOutRuns) -> Vec<ChangedTask> {
    let candidate = runs.candidate.by_task();
    let mut changed = Vec::new();
    for (id, before) in runs.baseline.by_task() {
        changed.extend(candidate.get(id).and_then(|after| ChangedTask::of(id, &before, after, runs)));
    }
    changed.sort_by_key(|task| {
        let trials_changed = task.baseline.passed.abs_diff(task.candidate.passed);
        std::cmp::Reverse((task.got_worse, task.harm.len(), trials_changed))
    });
    changed
}

impl ChangedTask {
    /// `None` if it did not change.
    fn of(id: &str, before: &[Trial], after: &[Trial], runs: &HeldOutRuns) -> Option<Self> {
        let harms: Vec<_> =
            runs.harms.iter().filter(|harm| harm.tasks.iter().any(|task| task == id)).collect();
        let occurrences = |trial: &Trial| runs.counter.occurrences(trial.run);
        let passed = |trials: &[Trial]| trials.iter().filter(|trial| trial.execution.passed).count();
        let per_run = |trials: &[Trial]| mean(trials.iter().map(occurrences)).unwrap_or_default();
        let rise = per_run(after) - per_run(before);
        let got_worse = !harms.is_empty() || passed(after) < passed(before) || rise > ROUNDING;
        if !got_worse && passed(after) == passed(before) && rise > -ROUNDING {
            return None;
        }

        let badness = |trial: &Trial| {
            let harm: f64 =
                harms.iter().filter_map(|harm| harm.badness_of(trial.run, runs.terms.detectors)).sum();
            [harm, f64::from(!trial.execution.passed), occurrences(trial)]
        };
        // The version that did worse shows its worst trial, and the other its best.
        let side = |trials: &[Trial], did_worse: bool| {
            let order = |a: &&Trial, b: &&Trial| {
                badness(a).partial_cmp(&badness(b)).unwrap_or(std::cmp::Ordering::Equal)
            };
            let example = if did_worse { trials.iter().max_by(order) } else { trials.iter().min_by(order) };
            let execution = example?.execution;
            Some(TaskTrials {
                trials: trials.len(),
                passed: passed(trials),
                occurrences_per_run: per_run(trials),
                example: ExampleTrial {
                    run_id: execution.run_id.clone(),
                    passed: execution.passed,
                    answer: None,
                    failure: execution.error.clone().or_else(|| execution.failure_reason.clone()),
                },
            })
        };
        Some(Self {
            id: id.into(),
            got_worse,
            harm: harms.iter().map(|harm| harm.name.clone()).collect(),
            input: None,
            baseline: side(before, !got_worse)?,
            candidate: side(after, got_worse)?,
        })
    }
}
