//! The versions task by task.

use std::collections::BTreeMap;

use anyhow::Result;
use polars::prelude::*;
use serde::Serialize;

use crate::stats;
use crate::tables::{Row, columns, values_of};
use crate::text::Name;

/// pass^k is given up to this k.
const MAX_K: u64 = 8;

/// The column that [`with_earlier_messages`] adds.
pub const IS_EARLIER_MESSAGE: &str = "is_earlier_message";

/// The tasks whose pass rate changed, in order of their ids.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct TaskChanges {
    pub better: Vec<Name>,
    pub worse: Vec<Name>,
    /// How many tasks both versions ran.
    pub common: u64,
}

/// The chance that `k` trials of a task all pass.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct PassK {
    pub k: u64,
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
}

/// One task's runs under one version.
#[derive(Debug, Clone, Copy, Default)]
pub struct Trials {
    pub runs: u64,
    /// Those that are a conversation's earlier messages, and so no trials of their own.
    earlier_messages: u64,
    /// Those with an outcome.
    checked: u64,
    passed: u64,
}

columns!(Trials { "runs" => runs, "is_earlier_message" => earlier_messages, "checked" => checked, "passed" => passed });

pub type TrialsByTask = BTreeMap<Name, [Trials; 2]>;

/// Whether some run has a value in this column.
pub fn has_any(runs: &DataFrame, column: &str) -> Result<bool> {
    Ok(runs.column(column)?.null_count() < runs.height())
}

/// Where a task's conversation has one outcome, marks the runs before the one that has it. They are not meant to have
/// an outcome, so they do not count as missing one.
pub fn with_earlier_messages(runs: &DataFrame) -> Result<DataFrame> {
    let mut is_earlier = lit(false);
    if has_any(runs, "task_id")? && has_any(runs, "conversation_id")? && has_any(runs, "passed")? {
        let trial = ["task_id", "conversation_id"];
        let is_graded = || col("passed").is_not_null();
        let graded_start = col("start_ns").filter(is_graded()).max().over(trial)?;
        is_earlier = (col("task_id").is_not_null().and(col("conversation_id").is_not_null()))
            .and(is_graded().sum().over(trial)?.eq(lit(1)))
            .and(col("start_ns").lt(graded_start).fill_null(lit(false)));
    }
    Ok(runs.clone().lazy().with_column(is_earlier.alias(IS_EARLIER_MESSAGE)).collect()?)
}

pub fn trials_by_task(sides: &[DataFrame; 2]) -> Result<TrialsByTask> {
    let mut tasks = TrialsByTask::new();
    for (side, runs) in sides.iter().enumerate() {
        let counts = [
            len().alias("runs"),
            col(IS_EARLIER_MESSAGE).sum(),
            col("passed").count().alias("checked"),
            col("passed").sum(),
        ];
        let with_task = runs.clone().lazy().filter(col("task_id").is_not_null());
        let by_task = with_task.group_by(["task_id"]).agg(counts).collect()?;
        for (task, trials) in
            values_of::<Name>(&by_task, "task_id")?.into_iter().zip(Trials::from_frame(&by_task)?)
        {
            tasks.entry(task).or_default()[side] = trials;
        }
    }
    Ok(tasks)
}

pub fn is_common([before, after]: &[Trials; 2]) -> bool {
    before.runs > 0 && after.runs > 0
}

impl Trials {
    /// A conversation with one outcome counts once.
    pub fn count(self) -> u64 {
        self.runs - self.earlier_messages
    }

    fn pass_rate(self) -> Option<f64> {
        (self.checked > 0).then(|| self.passed as f64 / self.checked as f64)
    }
}

pub fn task_changes(tasks: &TrialsByTask) -> TaskChanges {
    let mut changes = TaskChanges::default();
    for (id, [before, after]) in tasks.iter().filter(|(_, trials)| is_common(trials)) {
        changes.common += 1;
        match before.pass_rate().zip(after.pass_rate()) {
            Some((before, after)) if after > before => changes.better.push(id.clone()),
            Some((before, after)) if after < before => changes.worse.push(id.clone()),
            _ => {}
        }
    }
    changes
}

/// Empty unless most tasks of a version have several trials.
pub fn pass_k(tasks: &TrialsByTask) -> Vec<PassK> {
    let mean_chance = |side: usize, k: u64| {
        let checked = || tasks.values().map(|trials| trials[side]).filter(|trials| trials.checked > 0);
        let chances: Vec<f64> =
            checked().filter_map(|task| stats::all_pass(task.passed, task.checked, k)).collect();
        let most_have_k_trials = chances.len() * 2 > checked().count();
        most_have_k_trials.then(|| chances.iter().sum::<f64>() / chances.len() as f64)
    };
    let rows = (1..=MAX_K).map(|k| PassK { k, baseline: mean_chance(0, k), candidate: mean_chance(1, k) });
    let rows: Vec<PassK> = rows.take_while(|row| row.baseline.or(row.candidate).is_some()).collect();
    if rows.len() > 1 { rows } else { Vec::new() }
}
