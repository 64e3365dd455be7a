//! Comparing the runs of each task with each other. A conversation is one attempt at its task, and its last run gets
//! the hits.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use rayon::prelude::*;

use crate::detect::{Attempt, Detectors, Health};
use crate::query::Filter;
use crate::run::{Actions, RunState};
use crate::store::TraceKey;
use crate::tables::actions::actions_at;
use crate::tables::columns::{Row, columns, values_of};
use crate::tables::context::{RunContext, TaskHitRow};
use crate::tables::encoding::decode;
use crate::tables::part::Part;
use crate::tables::selection::Selection;
use crate::tables::wanted::Wanted;
use crate::text::Name;

#[derive(Default)]
struct TaskRun {
    run_key: TraceKey,
    agent: Name,
    task_id: Option<Name>,
    harness_version: Name,
    conversation: Option<u64>,
    start_ns: u64,
    state: RunState,
    paused: bool,
    tool_calls: Option<u32>,
    part: u64,
    called: Vec<Name>,
    actions: Actions,
}

columns!(TaskRun {
    "run_key" => run_key,
    "agent" => agent,
    "task_id" => task_id,
    "harness_version" => harness_version,
    "conversation_key" => conversation,
    "start_ns" => start_ns,
    "state" => state,
    "paused" => paused,
    "tool_calls" => tool_calls,
});

impl TaskRun {
    fn task(&self) -> (&Name, &Option<Name>) {
        (&self.agent, &self.task_id)
    }

    /// A suite may give a task the same conversation id under every version.
    fn attempt(&self) -> (&Name, Result<u64, TraceKey>) {
        (&self.harness_version, self.conversation.ok_or(self.run_key))
    }
}

/// In order of the runs' keys. `context` has no task hits yet.
pub fn find_task_hits(
    parts: &[Part],
    folder: Option<&Path>,
    context: RunContext,
    detectors: &Detectors,
) -> Result<Vec<TaskHitRow>> {
    let parts = Vec::from_iter(parts.iter().filter(|part| part.has_tasks));
    let health = health_of_runs(&parts, folder, context, detectors)?;
    let runs = parts.par_iter().map(|part| runs_in(part, folder));
    let mut runs: Vec<TaskRun> = runs.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    runs.par_sort_unstable_by(|a, b| {
        (a.task(), a.attempt(), a.start_ns, a.run_key).cmp(&(b.task(), b.attempt(), b.start_ns, b.run_key))
    });
    let tasks = runs.par_chunk_by(|a, b| a.task() == b.task());
    let tasks = tasks.filter(|runs| runs.iter().any(|run| run.actions.are_worth_comparing()));
    let mut rows: Vec<TaskHitRow> =
        tasks.flat_map_iter(|runs| rows_of_task(runs, &health, detectors)).collect();
    rows.par_sort_by_key(|row| row.run_key);
    Ok(rows)
}

/// It leaves out the runs that are merely healthy.
fn health_of_runs(
    parts: &[&Part],
    folder: Option<&Path>,
    context: RunContext,
    detectors: &Detectors,
) -> Result<HashMap<TraceKey, Health>> {
    let parts = parts.par_iter().map(|part| part.open(folder)).collect::<Result<_>>()?;
    let selection = Selection::new(parts, Some(context), &Filter::default(), detectors)?;
    let tables = selection.load_unsorted(&Wanted::columns(&["passed"]))?;
    let failed = tables.failed(&Vec::from_iter(detectors.kinds()))?;
    let outcomes = values_of::<TraceKey>(&tables.runs, "run_key")?
        .into_iter()
        .zip(values_of::<Option<bool>>(&tables.runs, "passed")?);
    let mut health = HashMap::default();
    for ((key, passed), looks_failed) in outcomes.zip(failed.iter()) {
        match passed {
            Some(true) => health.insert(key, Health::Passed),
            Some(false) => health.insert(key, Health::Failed),
            None if looks_failed == Some(true) => health.insert(key, Health::LooksFailed),
            None => None,
        };
    }
    Ok(health)
}

fn rows_of_task(
    runs: &[TaskRun],
    health: &HashMap<TraceKey, Health>,
    detectors: &Detectors,
) -> Vec<TaskHitRow> {
    let mut attempts = Vec::new();
    let mut last_runs = Vec::new();
    for of_attempt in runs.chunk_by(|a, b| a.attempt() == b.attempt()) {
        let shows_all =
            of_attempt.iter().all(|run| run.state == RunState::Complete && run.tool_calls.is_some());
        let Some(last) = of_attempt.last().filter(|last| shows_all && !last.paused) else { continue };
        let mut attempt = Attempt::default();
        for run in of_attempt {
            attempt.add(
                run.called.iter().cloned(),
                &run.actions,
                health.get(&run.run_key).copied().unwrap_or_default(),
            );
        }
        attempts.push(attempt);
        last_runs.push(last);
    }

    let mut rows = Vec::new();
    for (run, found) in last_runs.into_iter().zip(detectors.compare_attempts(&attempts)) {
        for (kind, subjects) in found {
            let clean =
                TaskHitRow { part: run.part, run_key: run.run_key, kind: kind.0, ..TaskHitRow::default() };
            if subjects.is_empty() {
                rows.push(clean.clone());
            }
            rows.extend(subjects.into_iter().map(|subject| TaskHitRow {
                is_hit: true,
                subject,
                ..clean.clone()
            }));
        }
    }
    rows
}

fn runs_in(part: &Part, folder: Option<&Path>) -> Result<Vec<TaskRun>> {
    let table = part.columns(folder, &Vec::from_iter(TaskRun::column_names().iter().map(String::as_str)))?;
    let mut runs = TaskRun::from_frame(&table)?;
    let tools = decode(part.files.tools.read(folder)?, |name| matches!(name, "run" | "tool"))?;
    for (run, tool) in values_of::<u32>(&tools, "run")?.into_iter().zip(values_of::<Name>(&tools, "tool")?) {
        runs[run as usize].called.push(tool);
    }
    let actions = decode(part.actions.read(folder)?, |name| name == "actions")?;
    for (row, run) in runs.iter_mut().enumerate().filter(|(_, run)| run.task_id.is_some()) {
        run.part = part.id;
        run.actions = actions_at(&actions, row)?.unwrap_or_default();
    }
    runs.retain(|run| run.task_id.is_some());
    Ok(runs)
}

/// The ids of the parts whose rows differ between the two lists.
pub fn parts_with_other_hits(old: &[TaskHitRow], new: &[TaskHitRow]) -> BTreeSet<u64> {
    fn by_part(rows: &[TaskHitRow]) -> HashMap<u64, Vec<&TaskHitRow>> {
        let mut by_part = HashMap::<u64, Vec<&TaskHitRow>>::default();
        rows.iter().for_each(|row| by_part.entry(row.part).or_default().push(row));
        by_part
    }
    let (old, new) = (by_part(old), by_part(new));
    old.keys().chain(new.keys()).copied().filter(|part| old.get(part) != new.get(part)).collect()
}
