//! The events of `new-finding` and `regression`. A hit that is a symptom of another counts for neither.

use super::event::{Count, Event, Facts, tool_topic};
use super::runs::{AgentRuns, FindingRuns, ToolRun};
use super::series::{Series, SeriesHit, SeriesRise};
use crate::analysis::findings::MIN_RUNS;
use crate::text::Name;

/// With more series than this, each needs more evidence, so that false alerts do not grow with their number.
const USUAL_SERIES: f64 = 30.0;
/// A series with fewer hits can hardly raise a false alert, and does not count towards that.
const HITS_OF_A_COUNTED_SERIES: usize = 10;

/// The findings that have just come to recur. `runs_ever` gives the runs in which a finding was ever seen.
pub fn new_findings(agent: &AgentRuns, runs_ever: impl Fn(&Name) -> u64) -> Vec<Event> {
    let mut events = Vec::new();
    for (id, finding) in &agent.findings {
        if runs_ever(id).saturating_sub(finding.runs_read) >= MIN_RUNS {
            continue;
        }
        let series = finding_series(agent, finding);
        let Some(&settling) = series.counted_hits().get(MIN_RUNS as usize - 1) else { continue };
        let first = &series.hits[0];
        let recent =
            Count { runs: series.hits.len() as u64, eligible_runs: (series.runs - first.position) as u64 };
        events.push(Event {
            topic: topic_of(agent, id, finding),
            began_ns: first.end_ns,
            settled_ns: series.hits[settling].end_ns,
            facts: Facts::NewFinding { finding: id.clone(), recent },
        });
    }
    events
}

/// The rises in how often a tool fails, and in how often a finding fires.
pub fn regressions(agents: &[&AgentRuns]) -> Vec<Event> {
    let further_evidence = (counted_series(agents) as f64 / USUAL_SERIES).ln().max(0.0);
    let event = |topic: Name, rise: &SeriesRise, facts| Event {
        topic,
        began_ns: rise.first.end_ns,
        settled_ns: rise.settling.end_ns,
        facts,
    };
    let mut events = Vec::new();
    for agent in agents {
        // Tools come first: where a tool and its finding settle in one run, the tool's count says more.
        for (tool, runs) in &agent.tools {
            for rise in tool_series(runs).rises(further_evidence) {
                let finding = runs[rise.settling.position].failure.clone().expect("a hit is a failure");
                let facts = Facts::ToolFails { finding, recent: rise.recent, before: rise.before };
                events.push(event(tool_topic(&agent.agent, tool), &rise, facts));
            }
        }
        for (id, finding) in &agent.findings {
            for rise in finding_series(agent, finding).rises(further_evidence) {
                let facts =
                    Facts::FindingRose { finding: id.clone(), recent: rise.recent, before: rise.before };
                events.push(event(topic_of(agent, id, finding), &rise, facts));
            }
        }
    }
    events
}

fn counted_series(agents: &[&AgentRuns]) -> usize {
    let of_findings =
        agents.iter().flat_map(|agent| agent.findings.values()).map(|finding| finding.as_cause.len());
    let failures = |runs: &Vec<ToolRun>| runs.iter().filter(|run| run.failure.is_some()).count();
    let of_tools = agents.iter().flat_map(|agent| agent.tools.values()).map(failures);
    of_findings.chain(of_tools).filter(|hits| *hits >= HITS_OF_A_COUNTED_SERIES).count()
}

fn topic_of(agent: &AgentRuns, id: &Name, finding: &FindingRuns) -> Name {
    finding.tool.as_ref().map_or_else(|| id.clone(), |tool| tool_topic(&agent.agent, tool))
}

fn finding_series(agent: &AgentRuns, finding: &FindingRuns) -> Series {
    let eligible = agent.eligible.get(&finding.kind).map_or(&[][..], Vec::as_slice);
    let hit = |position: &usize| {
        let run = &agent.runs[*position];
        Some(SeriesHit {
            position: eligible.binary_search(position).ok()?,
            end_ns: run.end_ns,
            unit: run.unit,
        })
    };
    let end_ns = |position: Option<&usize>| position.map_or(0, |position| agent.runs[*position].end_ns);
    Series {
        runs: eligible.len(),
        span_ns: end_ns(eligible.last()) - end_ns(eligible.first()),
        hits: finding.as_cause.iter().filter_map(hit).collect(),
        is_of_tool: false,
    }
}

fn tool_series(runs: &[ToolRun]) -> Series {
    let failed = runs.iter().enumerate().filter(|(_, run)| run.failure.is_some());
    let end_ns = |run: Option<&ToolRun>| run.map_or(0, |run| run.end_ns);
    Series {
        runs: runs.len(),
        span_ns: end_ns(runs.last()) - end_ns(runs.first()),
        hits: failed
            .map(|(position, run)| SeriesHit { position, end_ns: run.end_ns, unit: run.unit })
            .collect(),
        is_of_tool: true,
    }
}
