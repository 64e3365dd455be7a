//! What the agent did in each execution, as its traces show, for the graders.

use std::collections::HashMap;

use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;

use super::message::Reply;
use crate::improve::harness::Task;
use crate::improve::traces::TraceReader;
use crate::query::Filter;
use crate::run::{Run, RunState, StepKind, contents};
use crate::store::Record;
use crate::tables::{Summary, Wanted, map_named_runs, values_of};
use crate::text::Name;

#[derive(Default)]
pub struct Conduct {
    /// `None` where the traces may hide some.
    pub steps: Option<Vec<TakenStep>>,
    /// Whether the task's `where` holds. `None` if it has none, or the traces cannot tell.
    pub where_holds: Option<bool>,
    /// The tools that it called.
    pub tools: Vec<Name>,
}

/// A step as the gate's `check` reads it.
#[derive(Serialize)]
pub struct TakenStep {
    /// Which of the task's messages it served, from 1.
    message: usize,
    kind: &'static str,
    name: Option<Name>,
    arguments: Option<String>,
    result: Option<String>,
    error: Option<String>,
}

impl TraceReader {
    /// One for each execution, in order. Its steps are read only if `wants_steps`.
    pub fn conduct(&self, executions: &[(&Task, &[Reply])], wants_steps: bool) -> Result<Vec<Conduct>> {
        let replies = executions.iter().flat_map(|(_, replies)| *replies);
        let run_ids: HashSet<&str> = replies.map(|reply| reply.run.run_id.as_str()).collect();
        let read = |run: &Run, records: &[Record]| {
            if wants_steps { self.steps_of(run, records) } else { Vec::new() }
        };
        let found = map_named_runs(self.tables.of_store()?, &run_ids, read)?;
        let mut runs: HashMap<String, _> =
            found.into_iter().map(|run| (run.0.totals.run_id(), run)).collect();

        let mut conducts = Vec::new();
        let mut questions = Vec::new();
        for (position, (task, replies)) in executions.iter().enumerate() {
            let own_runs: Option<Vec<_>> =
                replies.iter().map(|reply| runs.remove(&reply.run.run_id)).collect();
            // A coding agent's run stays open although nothing is missing, since nothing tells of its end.
            let is_whole = |(run, _): &(Summary, _)| {
                run.totals.state == RunState::Complete || !run.totals.telemetry.lacks_root
            };
            let Some(own_runs) = own_runs.filter(|runs| runs.iter().all(is_whole)) else {
                conducts.push(Conduct::default());
                continue;
            };
            let (mut summaries, steps): (Vec<Summary>, Vec<Vec<TakenStep>>) = own_runs.into_iter().unzip();
            for (run, reply) in summaries.iter_mut().zip(*replies) {
                run.totals.duration_ms = Some(reply.duration.as_secs_f64() * 1e3);
            }
            let shows_all_calls = summaries.iter().all(|run| run.totals.tool_calls.is_some());
            let tools =
                summaries.iter().flat_map(|run| &run.totals.tools).map(|used| used.tool.clone()).collect();
            conducts.push(Conduct {
                steps: shows_all_calls.then(|| numbered(steps)),
                where_holds: None,
                tools,
            });
            questions.extend(task.conduct.as_ref().map(|query| (position, query, summaries)));
        }
        let asked = Vec::from_iter(questions.iter().map(|(_, query, runs)| (*query, runs.as_slice())));
        for ((position, ..), holds) in questions.iter().zip(self.tables.queries_hold(&asked)?) {
            conducts[*position].where_holds = holds;
        }
        Ok(conducts)
    }

    fn steps_of(&self, run: &Run, records: &[Record]) -> Vec<TakenStep> {
        let texts = contents(run, records, &self.tables.normaliser).steps;
        let mut steps = Vec::new();
        for (step, text) in run.steps.iter().zip(texts) {
            // A failure may show only in the result's text, or its message may not have been kept.
            let template = step.outcome.failure.as_ref().map(|failure| failure.template.to_string());
            steps.push(TakenStep {
                message: 0,
                kind: if step.kind == StepKind::Model { "model" } else { "tool" },
                name: step.name.clone(),
                arguments: text.input,
                result: text.output,
                error: text.error.or(template),
            });
        }
        steps
    }

    /// The commonest agent of the newest `count` runs of these tasks, among those that show a model call if any does.
    ///
    /// An execution that crashed before its first span must be filed under the same agent as the others. Otherwise a
    /// comparison would leave it out.
    pub fn agent_of_tasks(&self, task_ids: &HashSet<&str>, count: usize) -> Result<Option<Name>> {
        let runs = self
            .tables
            .select(&Filter::default())?
            .load(&Wanted::only_facts(&["task_id", "llm_calls"]))?
            .runs;
        let tasks = values_of::<Option<Name>>(&runs, "task_id")?;
        let llm_calls = values_of::<Option<u32>>(&runs, "llm_calls")?;
        let agents = values_of::<Name>(&runs, "agent")?;
        let is_of_tasks = |row: &usize| tasks[*row].as_deref().is_some_and(|task| task_ids.contains(task));
        let mut rows = Vec::from_iter((0..runs.height()).rev().filter(is_of_tasks));
        if rows.iter().any(|&row| llm_calls[row].is_some()) {
            rows.retain(|&row| llm_calls[row].is_some());
        }
        let mut newest = Vec::from_iter(rows.into_iter().take(count).map(|row| &agents[row]));
        newest.sort_unstable();
        Ok(newest.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map(|same| same[0].clone()))
    }
}

fn numbered(steps_by_message: Vec<Vec<TakenStep>>) -> Vec<TakenStep> {
    let mut all = Vec::new();
    for (message, steps) in (1..).zip(steps_by_message) {
        all.extend(steps.into_iter().map(|step| TakenStep { message, ..step }));
    }
    all
}
