//! Two runs side by side. Only the page shows this, so it has no JSON.

use super::run_detail::RunDetail;
use crate::analysis::alignment::Alignment;

pub struct RunPair {
    pub runs: [RunDetail; 2],
    pub alignment: Alignment,
}

/// One task under two versions.
pub struct TaskComparison {
    /// A run of the baseline, and one of the candidate.
    pub shown: RunPair,
    /// Each version's runs of the task, in order of their start.
    pub trials: [Vec<Trial>; 2],
}

pub struct Trial {
    pub run_id: String,
    pub passed: Option<bool>,
}
