//! One agent's recent runs, as the tests of alerts need them.

use std::collections::BTreeMap;

use crate::tables::metric::{Direction, Scale};
use crate::text::Name;

/// Enough for a baseline, and for ten failures after it.
const REMEMBERED_RUNS_OF_A_TOOL: usize = 200;

#[derive(Default)]
pub struct AgentRuns {
    pub agent: Name,
    /// Those that have ended, in order of their end. The positions below are in this list.
    pub runs: Vec<Run>,
    /// The latest sign of life, in open runs too.
    pub last_seen_ns: u64,
    /// For each kind that has a finding, the positions of its eligible runs.
    pub eligible: BTreeMap<Name, Vec<usize>>,
    /// By id, without the muted ones.
    pub findings: BTreeMap<Name, FindingRuns>,
    /// For each tool, the runs that called it, in order of their end.
    pub tools: BTreeMap<Name, Vec<ToolRun>>,
}

#[derive(Clone, Default)]
pub struct Run {
    pub end_ns: u64,
    /// The same in the runs of one task or conversation.
    pub unit: u64,
    pub version: Name,
    /// In the table `runs`.
    pub row: usize,
}

#[derive(Default)]
pub struct FindingRuns {
    pub kind: Name,
    /// The tool that it is about.
    pub tool: Option<Name>,
    /// The positions of the runs in which it is no symptom of another finding, in rising order.
    pub as_cause: Vec<usize>,
    /// How many runs that were read have it, as a cause or not, and be they open or not.
    pub runs_read: u64,
}

#[derive(Clone)]
pub struct ToolRun {
    pub start_ns: u64,
    pub end_ns: u64,
    pub unit: u64,
    /// The finding to blame, if every call of the tool in this run failed.
    pub failure: Option<Name>,
}

pub struct Measure {
    pub name: String,
    pub scale: Scale,
    pub better: Direction,
    /// One for each run.
    pub values: Vec<Option<f64>>,
}

/// The last runs of each tool, by agent and tool, kept from look to look. In a busy store a look reaches back only
/// hours, in which a rare tool has too few calls.
#[derive(Default)]
pub struct EarlierToolRuns(BTreeMap<(Name, Name), Vec<ToolRun>>);

impl EarlierToolRuns {
    /// Puts the remembered runs that started before `read_from_ns` in front of those that were read, and remembers
    /// the last of them all. It forgets those before `oldest_ns`.
    pub fn extend(&mut self, agents: &mut [AgentRuns], read_from_ns: u64, oldest_ns: u64) {
        self.0.retain(|_, runs| {
            runs.retain(|run| (oldest_ns..read_from_ns).contains(&run.start_ns));
            !runs.is_empty()
        });
        for AgentRuns { agent, tools, .. } in agents {
            for (tool, runs) in tools {
                let remembered = self.0.entry((agent.clone(), tool.clone())).or_default();
                if !remembered.is_empty() {
                    runs.append(remembered);
                    runs.sort_by_key(|run| run.end_ns);
                }
                *remembered = runs[runs.len().saturating_sub(REMEMBERED_RUNS_OF_A_TOOL)..].to_vec();
            }
        }
    }
}
