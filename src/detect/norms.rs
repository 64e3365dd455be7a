//! What an agent's runs usually do.

use serde::{Deserialize, Serialize};

use crate::run::Totals;

/// Kept coarse, so that one more run seldom changes it: a change rebuilds the daily summaries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Norms {}

/// The little that norms need from one run.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Habits {}

impl Habits {
    /// `None` for a run that should not count, such as one that has not ended.
    pub fn of(_totals: &Totals) -> Option<Self> {
        None
    }
}

impl Norms {
    /// From an even sample of one agent's runs, in any order.
    pub fn of(_sample: &[Habits]) -> Self {
        Self {}
    }
}
