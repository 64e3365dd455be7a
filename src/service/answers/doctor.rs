//! The answer of `doctor`.

use serde::Serialize;

use super::refusal::RefusalNotice;
use crate::text::Name;

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    /// In order of their names.
    pub agents: Vec<AgentDiagnosis>,
    /// Each damaged file, with what is wrong. `None` if the files were not checked.
    pub damage: Option<Vec<String>>,
    pub refused: Vec<RefusalNotice>,
    /// What the query could not search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct AgentDiagnosis {
    pub agent: Name,
    pub runs: usize,
    pub conventions: Vec<&'static str>,
    pub frameworks: Vec<&'static str>,
    pub harness_versions: Vec<Name>,
    pub detectors: Vec<DetectorCoverage>,
    pub problems: Vec<TraceGap>,
    /// No fault of the traces, and for a model that a team runs itself perhaps none at all.
    pub unpriced_models: Vec<Name>,
}

/// How many of an agent's runs one detector can judge.
#[derive(Debug, Serialize)]
pub struct DetectorCoverage {
    pub kind: Name,
    pub eligible_runs: usize,
    /// The settings that would let it judge more runs, when it is blind to most.
    pub fixes: Vec<&'static str>,
    /// What the traces must carry for a run to be eligible.
    #[serde(skip)]
    pub needs: String,
}

/// Something that some of an agent's traces lack.
#[derive(Debug, Serialize)]
pub struct TraceGap {
    /// A short, stable name.
    pub problem: &'static str,
    pub runs: usize,
    pub message: String,
    pub fixes: Vec<String>,
    /// The id of the newest run that has it.
    pub example: String,
}

impl Diagnosis {
    pub fn has_damage(&self) -> bool {
        self.damage.as_ref().is_some_and(|files| !files.is_empty())
    }
}
