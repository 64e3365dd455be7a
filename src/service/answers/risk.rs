//! What a list of runs gains when it is sorted by risk.

use serde::Serialize;

use crate::text::Name;

/// Both are `None` for a run that has no risk.
#[derive(Debug, Clone, Default, Serialize)]
pub struct RunRisk {
    /// From 0 to 1.
    pub risk: Option<f64>,
    /// What raises it most, the strongest first. Empty if nothing does.
    pub risk_reasons: Option<Vec<String>>,
}

/// How well risk could be learned for one agent, or for several together.
#[derive(Debug, Clone, Serialize)]
pub struct RiskModel {
    pub agents: Vec<Name>,
    pub status: RiskStatus,
    /// Cross-validated. Both are `None` with too few outcomes.
    pub auc: Option<f64>,
    pub hits_auc: Option<f64>,
    /// The runs with an outcome that it learned from.
    pub runs: usize,
    pub failed_runs: usize,
    /// Their tasks or conversations. A run with neither counts as one.
    pub units: usize,
    /// All this in plain words.
    pub summary: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RiskStatus {
    /// Only then do the agents' runs have a risk.
    Learned,
    TooFewOutcomes,
    NoBetterThanChance,
    NoBetterThanHits,
}
