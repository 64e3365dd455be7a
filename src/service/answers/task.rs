//! One task under two versions. Only the page shows this, so it has no JSON.

use super::run_detail::RunDetail;
use crate::analysis::alignment::Alignment;

pub struct TaskComparison {
    /// The baseline, then the candidate.
    pub sides: [TaskSide; 2],
    /// The steps of the two shown runs, side by side.
    pub alignment: Alignment,
}

pub struct TaskSide {
    pub shown: RunDetail,
    /// The version's newest runs of the task, in order of their start.
    pub trials: Vec<Trial>,
}

pub struct Trial {
    /// It counts from the version's first run of the task, which is 1.
    pub number: usize,
    pub run_id: String,
    pub passed: Option<bool>,
}
