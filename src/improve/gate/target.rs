//! The finding that an edit is meant to mend.

use serde::{Deserialize, Serialize};

use crate::analysis::findings::Finding;
use crate::text::Name;

/// The finding to mend, as the baseline showed it on the visible tasks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TargetFinding {
    pub id: Name,
    pub kind: Name,
    pub agent: Name,
    pub subject: Option<Name>,
    pub runs: u64,
    pub eligible_runs: u64,
    pub occurrences: u64,
    pub description: String,
    pub suggested_edit: String,
}

impl TargetFinding {
    /// Such as `call-loop (search)`.
    pub fn label(&self) -> String {
        match &self.subject {
            Some(subject) => format!("{} ({subject})", self.kind),
            None => self.kind.to_string(),
        }
    }
}

impl From<&Finding> for TargetFinding {
    fn from(finding: &Finding) -> Self {
        Self {
            id: finding.id.clone(),
            kind: finding.kind.clone(),
            agent: finding.agent.clone(),
            subject: finding.subject.clone(),
            runs: finding.share.runs,
            eligible_runs: finding.share.eligible_runs,
            occurrences: finding.share.occurrences,
            description: finding.description.clone(),
            suggested_edit: finding.suggested_edit.clone(),
        }
    }
}

/// The tool that a finding is about. Its name comes from a trace and may be a model's invention, so only a plain
/// one is written into a harness.
pub fn tool_of(subject: Option<&str>) -> Option<&str> {
    let name = subject?.split(": ").next()?;
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    (is_plain && (1..=64).contains(&name.len())).then_some(name)
}
