//! One task under two versions.

use std::cmp::Ordering;

use anyhow::Result;

use super::answers::task::{TaskComparison, TaskSide, Trial};
use super::error::QuestionError;
use super::front::Service;
use super::questions::{RunQuestion, TaskQuestion};
use super::run_detail::no_such_run;
use crate::analysis::alignment::align;
use crate::analysis::runs::{MatchingRuns, RunCriteria};
use crate::tables::StoredRun;
use crate::tables::Summary;

/// The answer names this many of each version's trials, the newest.
const MOST_TRIALS: usize = 20;

impl Service {
    pub fn task(&self, question: &TaskQuestion) -> Result<TaskComparison> {
        let filter = question.versions.filter.of_any_version();
        let selection = self.select(&filter)?;
        let criteria = RunCriteria { task: Some(&question.task_id), ..RunCriteria::default() };
        let of_task = MatchingRuns::of(&selection, &criteria, self.detectors())?;
        if of_task.selected == 0 {
            self.check_names(&filter)?;
        }
        let runs = of_task.map_page(0..of_task.count(), |run| run)?;
        let baseline_trials = trials(&runs, &question.task_id, &question.versions.baseline)?;
        let candidate_trials = trials(&runs, &question.task_id, &question.versions.candidate)?;
        let baseline =
            self.read_trial(&question.baseline_run, typical_trial(&baseline_trials, &candidate_trials))?;
        let candidate =
            self.read_trial(&question.candidate_run, typical_trial(&candidate_trials, &baseline_trials))?;
        Ok(TaskComparison {
            sides: [
                self.task_side(&baseline, &baseline_trials)?,
                self.task_side(&candidate, &candidate_trials)?,
            ],
            alignment: align(&baseline.run.steps, &candidate.run.steps),
        })
    }

    fn read_trial(&self, chosen_id: &Option<String>, otherwise: &Summary) -> Result<StoredRun> {
        let id = chosen_id.clone().unwrap_or_else(|| otherwise.totals.run_id());
        Ok(self.read_run(&id)?.ok_or_else(|| no_such_run(&id))?)
    }

    fn task_side(&self, shown: &StoredRun, trials: &[&Summary]) -> Result<TaskSide> {
        let mut newest = Vec::new();
        for (at, run) in trials.iter().enumerate().skip(trials.len().saturating_sub(MOST_TRIALS)) {
            newest.push(Trial { number: at + 1, run_id: run.totals.run_id(), passed: run.totals.passed });
        }
        Ok(TaskSide { shown: self.describe_run(shown, &RunQuestion::default())?, trials: newest })
    }
}

/// One version's runs, among those of the task. It is an error if there is none.
fn trials<'a>(runs: &'a [Summary], task_id: &str, version: &str) -> Result<Vec<&'a Summary>, QuestionError> {
    let trials: Vec<&Summary> = runs.iter().filter(|run| run.totals.harness_version == version).collect();
    if trials.is_empty() {
        return Err(QuestionError::NotFound(format!(
            "version {version:?} has no run of the task {task_id:?}"
        )));
    }
    Ok(trials)
}

/// The trial that best shows how this version differs from the other: its newest pass if it passes more often, and
/// its newest failure if less often. If they pass equally often, its newest without an outcome. Failing that, its newest.
fn typical_trial<'a>(trials: &[&'a Summary], other_trials: &[&Summary]) -> &'a Summary {
    let wanted_outcome = match pass_rate(trials).total_cmp(&pass_rate(other_trials)) {
        Ordering::Greater => Some(true),
        Ordering::Less => Some(false),
        Ordering::Equal => None,
    };
    let newest = trials[trials.len() - 1];
    trials.iter().copied().rfind(|run| run.totals.passed == wanted_outcome).unwrap_or(newest)
}

/// 0 if no trial has an outcome.
fn pass_rate(trials: &[&Summary]) -> f64 {
    let passed = trials.iter().filter(|run| run.totals.passed == Some(true)).count();
    let judged = trials.iter().filter(|run| run.totals.passed.is_some()).count();
    passed as f64 / judged.max(1) as f64
}
