//! One version's executions with their runs, and a figure of two versions paired by task.

use std::collections::BTreeMap;

use super::runs::RunsById;
use crate::improve::exec::{Execution, ExecutionResult};
use crate::stats::{self, ALPHA};
use crate::tables::Summary;

/// Two means that differ by less than this differ only by floating-point rounding.
pub const ROUNDING: f64 = 1e-9;

/// One version's executions on one set of tasks.
pub struct Sample<'a> {
    pub executions: Vec<&'a Execution>,
    /// One for each execution, in the same order.
    pub runs: Vec<Summary>,
}

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub execution: &'a Execution,
    pub run: &'a Summary,
}

impl RunsById {
    pub fn sample<'a>(&self, executions: impl IntoIterator<Item = &'a Execution>, agent: &str) -> Sample<'a> {
        let executions: Vec<_> = executions.into_iter().collect();
        Sample { runs: self.runs_of(executions.iter().copied(), agent), executions }
    }

    pub fn sample_of<'a>(&self, results: &'a [ExecutionResult], agent: &str) -> Sample<'a> {
        self.sample(results.iter().map(|result| &result.execution), agent)
    }
}

impl Sample<'_> {
    /// Both samples as one.
    pub fn with(&self, other: &Self) -> Self {
        Self {
            executions: [self.executions.as_slice(), &other.executions].concat(),
            runs: [self.runs.as_slice(), &other.runs].concat(),
        }
    }

    pub fn trials(&self) -> impl Iterator<Item = Trial<'_>> {
        self.executions.iter().zip(&self.runs).map(|(execution, run)| Trial { execution, run })
    }

    pub fn by_task(&self) -> BTreeMap<&str, Vec<Trial<'_>>> {
        let mut tasks = BTreeMap::<_, Vec<_>>::new();
        for trial in self.trials() {
            tasks.entry(trial.execution.task_id.as_str()).or_default().push(trial);
        }
        tasks
    }
}

/// A figure under both versions. Each task's trials are averaged, since they are not independent of each other.
pub struct Paired<'a> {
    tasks: Vec<&'a str>,
    /// The baseline's mean and the candidate's, for each of `tasks`.
    means: Vec<(f64, f64)>,
}

impl<'a> Paired<'a> {
    /// Leaves out the tasks for which `figure` is unknown under one of the versions.
    pub fn of(baseline: &'a Sample, candidate: &'a Sample, figure: impl Fn(Trial) -> Option<f64>) -> Self {
        let task_mean = |trials: &[Trial]| mean(trials.iter().copied().filter_map(&figure));
        let candidate = candidate.by_task();
        let mut paired = Self { tasks: Vec::new(), means: Vec::new() };
        for (task, trials) in baseline.by_task() {
            let after = candidate.get(task).and_then(|trials| task_mean(trials));
            if let Some(means) = task_mean(&trials).zip(after) {
                paired.tasks.push(task);
                paired.means.push(means);
            }
        }
        paired
    }

    pub fn before(&self) -> f64 {
        mean(self.means.iter().map(|means| means.0)).unwrap_or_default()
    }

    pub fn after(&self) -> f64 {
        mean(self.means.iter().map(|means| means.1)).unwrap_or_default()
    }

    pub fn rose(&self) -> bool {
        self.after() > self.before() + ROUNDING
    }

    pub fn clearly_rose(&self) -> bool {
        self.rose() && self.p_value() < ALPHA
    }

    /// By the test that `compare` makes of a count, uncorrected.
    pub fn p_value(&self) -> f64 {
        stats::paired_means(&self.means, 1.0).map_or(1.0, |test| test.p_value)
    }

    pub fn tasks_that_rose(&self) -> Vec<&'a str> {
        let tasks = self.tasks.iter().zip(&self.means);
        tasks.filter(|(_, (before, after))| *after > before + ROUNDING).map(|(task, _)| *task).collect()
    }
}

/// `None` without values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.into_iter().collect();
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}
