//! Whether findings have been fixed. It doubts a fix for the same reasons as `reconcile` does in a report.

use anyhow::Result;
use chrono::Utc;
use foldhash::HashMap;

use super::answers::fix::Fix;
use super::front::Service;
use super::sentences::{Doubt, describe_fix};
use crate::analysis::findings::{Finding, Problem, failing_tool};
use crate::analysis::report::{FixHistory, FixVerdict, fix_histories};
use crate::analysis::runs::last_calls;
use crate::detect::compares_tasks;
use crate::query::{Filter, nanoseconds_of};
use crate::text::Name;

impl Service {
    /// For each finding. `problems` tell which of them passed by themselves.
    pub fn fixes(&self, findings: &[&Finding], problems: &[Problem]) -> Result<Vec<Option<Fix>>> {
        let all_time = self.rollup(&[])?.with_pruned_runs();
        let histories = fix_histories(findings, &all_time, Utc::now())?;
        let seems_gone = |history: &&FixHistory| !matches!(history.verdict, FixVerdict::Open { .. });
        let quiet_tools =
            findings.iter().zip(&histories).filter(|(finding, _)| finding.failing_tool().is_some());
        let earliest = quiet_tools
            .filter_map(|(_, history)| history.as_ref())
            .filter(seems_gone)
            .map(|it| it.last_seen)
            .min();

        let mut tools = ToolHistory::default();
        if earliest.is_some() {
            tools.last_call_ns = last_calls(&self.select(&Filter { since: earliest, ..Filter::default() })?)?;
            for (key, sums) in all_time.findings()? {
                if let Some(tool) =
                    key.subject.as_deref().and_then(|subject| failing_tool(&key.kind, subject))
                {
                    let newest = tools.newest_fault_ns.entry((key.agent.clone(), tool.into())).or_default();
                    *newest = sums.first_start_ns.max(*newest);
                }
            }
        }
        let fix = |(finding, history): (&&Finding, Option<FixHistory>)| {
            let history = history?;
            Some(describe_fix(&history, doubt(finding, &history, &tools, problems)))
        };
        Ok(findings.iter().zip(histories).map(fix).collect())
    }
}

/// By agent and tool.
#[derive(Default)]
struct ToolHistory {
    last_call_ns: HashMap<(Name, Name), u64>,
    /// When its newest way to fail was first seen.
    newest_fault_ns: HashMap<(Name, Name), u64>,
}

fn doubt<'a>(
    finding: &'a Finding,
    history: &FixHistory,
    tools: &ToolHistory,
    problems: &[Problem],
) -> Option<Doubt<'a>> {
    if compares_tasks(&finding.kind) {
        return Some(Doubt::ComparesTasks);
    }
    if let Some(tool) = finding.failing_tool() {
        let key = (finding.agent.clone(), Name::from(tool));
        let is_later = |time_ns: &u64| *time_ns > nanoseconds_of(history.last_seen);
        if tools.newest_fault_ns.get(&key).is_some_and(is_later) {
            return Some(Doubt::ToolFailsAnew(tool));
        }
        if !tools.last_call_ns.get(&key).is_some_and(is_later) {
            return Some(Doubt::ToolNotCalled(tool));
        }
    }
    let mut own = problems.iter().filter(|problem| problem.finding_ids().any(|id| *id == finding.id));
    own.any(|problem| problem.scope.as_ref().is_some_and(|scope| scope.ended_by_itself))
        .then_some(Doubt::EndedByItself)
}
