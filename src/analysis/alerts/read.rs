//! From the tables to each agent's recent runs.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::DataFrame;

use super::event::SECOND_NS;
use super::runs::{AgentRuns, FindingRuns, Run, ToolRun};
use crate::config::{LONGEST_WINDOW, Mute};
use crate::tables::metric::metric_columns;
use crate::tables::rollup::{DayKey, Rollup, RunCounts};
use crate::tables::{Row, RunTables, Wanted, columns, kind_column, values_of};
use crate::text::Name;

/// A look reads about this many runs at most, the newest, so that it takes no longer in a large store.
const MOST_RUNS: u64 = 100_000;
const SHORTEST_LOOK_NS: u64 = 600 * SECOND_NS;
/// The kinds that fire when a tool's call fails.
const TOOL_FAULT_KINDS: [&str; 2] = ["tool-error", "tool-timeout"];

#[derive(Default)]
struct RunRow {
    run: u32,
    agent: Name,
    version: Name,
    state: Name,
    start_ns: u64,
    duration_ms: Option<f64>,
    run_key: u64,
    conversation_key: Option<u64>,
    task_id: Option<Name>,
}

columns!(RunRow {
    "run" => run,
    "agent" => agent,
    "harness_version" => version,
    "state" => state,
    "start_ns" => start_ns,
    "duration_ms" => duration_ms,
    "run_key" => run_key,
    "conversation_key" => conversation_key,
    "task_id" => task_id,
});

#[derive(Default)]
struct HitRow {
    run: u32,
    finding_id: Name,
    kind: Name,
    subject: Option<Name>,
    explained_by: Option<Name>,
}

columns!(HitRow {
    "run" => run,
    "finding_id" => finding_id,
    "kind" => kind,
    "subject" => subject,
    "explained_by" => explained_by,
});

#[derive(Default)]
struct ToolRow {
    run: u32,
    tool: Name,
    calls: u32,
    errors: u32,
}

columns!(ToolRow { "run" => run, "tool" => tool, "calls" => calls, "errors" => errors });

/// The start of the oldest run that a look should read. Within a day, it takes the runs to be evenly spread.
pub fn oldest_to_read(stored: &Rollup, now_ns: u64) -> Result<u64> {
    let earliest_ns = now_ns.saturating_sub(LONGEST_WINDOW.as_nanos() as u64);
    let mut room = MOST_RUNS;
    for day in
        stored.runs_by::<DayKey, RunCounts>()?.values().rev().filter(|day| day.first_start_ns <= now_ns)
    {
        if day.runs > room {
            let span_ns = (day.last_start_ns - day.first_start_ns) as f64 * room as f64 / day.runs as f64;
            let from_ns = day.last_start_ns.min(now_ns).saturating_sub(span_ns as u64);
            return Ok(from_ns.min(now_ns.saturating_sub(SHORTEST_LOOK_NS)).max(earliest_ns));
        }
        room -= day.runs;
    }
    Ok(earliest_ns)
}

pub fn columns_to_watch() -> Wanted {
    Wanted {
        columns: [RunRow::column_names(), metric_columns()].concat(),
        causes: true,
        tools: true,
        ..Wanted::default()
    }
}

/// In order of their names.
pub fn read_agents(tables: &RunTables, mutes: &[Mute]) -> Result<Vec<AgentRuns>> {
    let hits = by_run(HitRow::from_frame(&tables.hits)?, |hit| hit.run);
    let tools = by_run(ToolRow::from_frame(&tables.tools)?, |tool| tool.run);
    let mut rows: Vec<(usize, RunRow)> = RunRow::from_frame(&tables.runs)?.into_iter().enumerate().collect();
    // Runs arrive in order of their end, so in this order a look adds to what the last one saw.
    rows.sort_by_key(|(_, run)| end_ns(run.start_ns, run.duration_ms));

    let mut agents = BTreeMap::<Name, AgentRuns>::new();
    for (row, run) in rows {
        let agent = agents
            .entry(run.agent.clone())
            .or_insert_with(|| AgentRuns { agent: run.agent.clone(), ..AgentRuns::default() });
        let hits = hits.get(&run.run).map_or(&[][..], Vec::as_slice);
        let is_muted = |hit: &&HitRow| {
            mutes
                .iter()
                .any(|mute| mute.covers(&hit.finding_id, &hit.kind, &run.agent, hit.subject.as_deref()))
        };
        let unmuted: Vec<&HitRow> = hits.iter().filter(|hit| !is_muted(hit)).collect();
        add_run(agent, row, &run, &unmuted, tools.get(&run.run).map_or(&[][..], Vec::as_slice));
    }
    let mut agents: Vec<AgentRuns> = agents.into_values().collect();
    add_eligible_runs(&mut agents, &tables.runs)?;
    Ok(agents)
}

pub(super) fn end_ns(start_ns: u64, duration_ms: Option<f64>) -> u64 {
    start_ns.saturating_add((duration_ms.unwrap_or(0.0) * 1e6) as u64)
}

fn by_run<T>(rows: Vec<T>, run_of: impl Fn(&T) -> u32) -> HashMap<u32, Vec<T>> {
    let mut by_run = HashMap::<u32, Vec<T>>::default();
    for row in rows {
        by_run.entry(run_of(&row)).or_default().push(row);
    }
    by_run
}

fn add_run(agent: &mut AgentRuns, row: usize, run: &RunRow, hits: &[&HitRow], tools: &[ToolRow]) {
    let end_ns = end_ns(run.start_ns, run.duration_ms);
    agent.last_seen_ns = end_ns;
    // An open run may yet recover, and may turn out to be another agent's.
    let has_ended = run.state != "open";
    for hit in hits {
        let new_finding = || FindingRuns { kind: hit.kind.clone(), ..FindingRuns::default() };
        let finding = agent.findings.entry(hit.finding_id.clone()).or_insert_with(new_finding);
        finding.runs_read += 1;
        if finding.tool.is_none() {
            finding.tool = tools.iter().map(|used| &used.tool).find(|tool| hit.is_about(tool)).cloned();
        }
        if has_ended && hit.explained_by.is_none() {
            finding.as_cause.push(agent.runs.len());
        }
    }
    if !has_ended {
        return;
    }
    let unit = run.unit();
    agent.runs.push(Run { end_ns, unit, version: run.version.clone(), row });
    for used in tools {
        let failure = if used.errors >= used.calls { cause_of_failure(&used.tool, hits) } else { None };
        agent.tools.entry(used.tool.clone()).or_default().push(ToolRun {
            start_ns: run.start_ns,
            end_ns,
            unit,
            failure,
        });
    }
}

/// `None` if the failure is muted, or follows from something other than the tool.
fn cause_of_failure(tool: &str, hits: &[&HitRow]) -> Option<Name> {
    let about_tool = || hits.iter().filter(|hit| hit.is_about(tool));
    let failed_calls = about_tool().filter(|hit| TOOL_FAULT_KINDS.contains(&hit.kind.as_str()));
    let mut causes = failed_calls.map(|hit| hit.explained_by.as_ref().unwrap_or(&hit.finding_id));
    causes.find(|cause| about_tool().any(|hit| hit.finding_id == **cause)).cloned()
}

fn add_eligible_runs(agents: &mut [AgentRuns], runs: &DataFrame) -> Result<()> {
    let mut occurrences_by_kind = BTreeMap::<Name, Vec<Option<u32>>>::new();
    for AgentRuns { findings, eligible, runs: of_agent, .. } in agents {
        for FindingRuns { kind, .. } in findings.values() {
            if let Entry::Vacant(missing) = occurrences_by_kind.entry(kind.clone()) {
                missing.insert(values_of(runs, &kind_column(kind))?);
            }
            let is_eligible = |position: &usize| occurrences_by_kind[kind][of_agent[*position].row].is_some();
            eligible.entry(kind.clone()).or_insert_with(|| (0..of_agent.len()).filter(is_eligible).collect());
        }
    }
    Ok(())
}

impl RunRow {
    fn unit(&self) -> u64 {
        match &self.task_id {
            Some(task) => siphasher::sip::SipHasher13::new().hash(task.as_bytes()),
            None => self.conversation_key.unwrap_or(self.run_key),
        }
    }
}

impl HitRow {
    /// Such a subject is `get_invoice` or `get_invoice: HTTP 500`.
    fn is_about(&self, tool: &str) -> bool {
        let rest = self.subject.as_deref().and_then(|subject| subject.strip_prefix(tool));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(": "))
    }
}
