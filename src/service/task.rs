//! Two runs side by side: any two, or one task under two versions.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::answers::task::{RunPair, TaskComparison, Trial};
use super::error::QuestionError;
use super::front::Service;
use super::questions::{RunQuestion, TaskQuestion};
use super::wording::distinct_names;
use crate::analysis::alignment::align;
use crate::analysis::runs::{MatchingRuns, RunCriteria};
use crate::tables::Summary;

impl Service {
    pub fn pair(&self, [one, other]: [&str; 2]) -> Result<RunPair> {
        let read = |id: &str| self.read_run(id)?.ok_or_else(|| self.no_such_run(id));
        let (one, other) = (read(one)?, read(other)?);
        let question = RunQuestion::default();
        Ok(RunPair {
            runs: [self.describe_run(&one, &question)?, self.describe_run(&other, &question)?],
            alignment: align(&one.run.steps, &other.run.steps),
        })
    }

    pub fn task(&self, question: &TaskQuestion) -> Result<TaskComparison> {
        let filter = question.versions.filter.of_any_version();
        let selection = self.select(&filter)?;
        let has_task = |task| {
            MatchingRuns::of(
                &selection,
                &RunCriteria { task: Some(task), ..RunCriteria::default() },
                self.detectors(),
            )
        };
        let mut of_task = has_task(&question.task_id)?;
        // A pasted id may bring spaces along.
        if of_task.count() == 0 {
            of_task = has_task(question.task_id.trim())?;
        }
        if of_task.selected == 0 {
            self.check_names(&filter)?;
        }
        let runs = of_task.map_page(0..of_task.count(), |run| run)?;
        let baseline = trials(&runs, &question.task_id, &question.versions.baseline)?;
        let candidate = trials(&runs, &question.task_id, &question.versions.candidate)?;
        let agents =
            BTreeSet::from_iter(baseline.iter().chain(&candidate).map(|run| run.totals.agent.as_str()));
        ensure!(
            agents.len() == 1,
            QuestionError::Ambiguous(format!(
                "several agents have runs of this task: {}; choose one with --agent",
                distinct_names(agents.into_iter())
            ))
        );
        let shown = [
            chosen_trial(&question.baseline_run, &baseline, &candidate)?,
            chosen_trial(&question.candidate_run, &candidate, &baseline)?,
        ];
        let trial = |run: &Summary| Trial { run_id: run.totals.run_id(), passed: run.totals.passed };
        Ok(TaskComparison {
            shown: self.pair([&shown[0], &shown[1]])?,
            trials: [baseline, candidate].map(|trials| trials.into_iter().map(trial).collect()),
        })
    }
}

/// One version's runs, among those of the task. It is an error if there is none.
fn trials<'a>(runs: &'a [Summary], task_id: &str, version: &str) -> Result<Vec<&'a Summary>, QuestionError> {
    let trials: Vec<&Summary> = runs.iter().filter(|run| run.totals.harness_version == version).collect();
    if trials.is_empty() {
        return Err(QuestionError::NotFound(format!(
            "version {version:?} has no run of the task {task_id:?} in the selection"
        )));
    }
    Ok(trials)
}

/// The id that was asked for, if it is that of a trial; with none, that of a typical one.
fn chosen_trial(
    asked: &Option<String>,
    trials: &[&Summary],
    other_trials: &[&Summary],
) -> Result<String, QuestionError> {
    match asked {
        None => Ok(typical_trial(trials, other_trials).totals.run_id()),
        Some(id) if trials.iter().any(|run| run.totals.run_id() == *id) => Ok(id.clone()),
        Some(id) => Err(QuestionError::Invalid(format!(
            "the run {id:?} is not one of {}'s runs of this task",
            trials[0].totals.harness_version
        ))),
    }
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
