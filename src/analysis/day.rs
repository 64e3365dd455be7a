//! One day's figures by agent and version. They outlive pruning as JSON, so older JSON must stay readable.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::Summary;
use crate::detect::Detectors;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Day {
    pub date: NaiveDate,
}

impl Day {
    /// `runs` all started on `date`, and are in order of their start.
    pub fn of(date: NaiveDate, _runs: &[Summary], _detectors: &Detectors) -> Self {
        Self { date }
    }

    /// Adds other runs of the same date.
    pub fn absorb(&mut self, _other: Self) {}
}
