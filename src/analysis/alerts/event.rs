//! Something that an alert tells of.
//!
//! Events are kept in the store, and must hold nothing that `delete` would have to remove. So they have only numbers,
//! and hashes in place of names. A message gets its words from the runs when it is sent.

use serde::{Deserialize, Serialize};

use crate::detect::finding_id;
use crate::text::Name;

pub const SECOND_NS: u64 = 1_000_000_000;
pub const HOUR_NS: u64 = 3600 * SECOND_NS;
/// For this long, whatever else rises about a tool is taken for the same trouble.
const SAME_TROUBLE_NS: u64 = 24 * HOUR_NS;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// What it is about: a finding, a tool, a version or an agent. All the findings about one tool have one topic.
    pub topic: Name,
    pub began_ns: u64,
    /// When there was enough evidence.
    pub settled_ns: u64,
    pub facts: Facts,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Facts {
    NewFinding {
        finding: Name,
        recent: Count,
    },
    FindingRose {
        finding: Name,
        recent: Count,
        before: Count,
    },
    /// It counts the runs that called the tool. `finding` is the error of the last of them.
    ToolFails {
        finding: Name,
        recent: Count,
        before: Count,
    },
    /// `baseline` is that version's topic.
    WorseVersion {
        baseline: Name,
        side_by_side: bool,
        worse: Vec<Worsening>,
    },
    Silence,
    ShareAbove {
        recent: Count,
    },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub runs: u64,
    pub eligible_runs: u64,
}

/// A figure's mean in two versions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Worsening {
    /// A metric's name, `score:NAME` or `finding:KIND`.
    pub metric: String,
    pub baseline: f64,
    pub candidate: f64,
    /// The runs that show the figure.
    pub baseline_runs: u64,
    pub candidate_runs: u64,
}

impl Event {
    /// Whether it tells nothing beyond an event that is known.
    pub fn repeats(&self, known: &Self) -> bool {
        if self.topic != known.topic {
            return false;
        }
        if self.began_ns <= known.settled_ns {
            return true;
        }
        // A tool's calls and each of its findings are tested apart, and may date one rise differently.
        let is_soon_after = self.settled_ns.saturating_sub(known.settled_ns) < SAME_TROUBLE_NS;
        match (&self.facts, &known.facts) {
            (Facts::WorseVersion { .. }, _) => true,
            (Facts::FindingRose { finding, .. }, Facts::FindingRose { finding: other, .. }) => {
                is_soon_after && finding != other
            }
            (Facts::FindingRose { .. }, Facts::ToolFails { .. }) => is_soon_after,
            (Facts::ToolFails { recent, .. }, Facts::FindingRose { .. }) => {
                is_soon_after && recent.runs < recent.eligible_runs
            }
            _ => false,
        }
    }

    pub fn finding(&self) -> Option<&Name> {
        match &self.facts {
            Facts::NewFinding { finding, .. }
            | Facts::FindingRose { finding, .. }
            | Facts::ToolFails { finding, .. } => Some(finding),
            Facts::WorseVersion { .. } | Facts::Silence | Facts::ShareAbove { .. } => None,
        }
    }
}

impl Count {
    pub fn share(self) -> f64 {
        self.runs as f64 / self.eligible_runs.max(1) as f64
    }
}

pub fn agent_topic(agent: &str) -> Name {
    finding_id("alert on an agent", agent, None)
}

pub fn tool_topic(agent: &str, tool: &str) -> Name {
    finding_id("alert on a tool", agent, Some(tool))
}

pub fn version_topic(agent: &str, version: &str) -> Name {
    finding_id("alert on a version", agent, Some(version))
}
