//! Runs and hits to findings, comparisons, the report, `doctor` and metrics.

pub mod compare;
pub mod day;
pub mod doctor;
pub mod findings;
mod frame;
pub mod metrics;
pub mod parting;
pub mod report;
pub mod versions;

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};

use crate::detect::{Hit, KindSet};
use crate::run::Totals;

/// A run without its steps: what every analysis starts from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub totals: Totals,
    pub hits: Vec<Hit>,
    pub eligible: KindSet,
}

impl Summary {
    pub fn started(&self) -> DateTime<Utc> {
        DateTime::from_timestamp_nanos(i64::try_from(self.totals.start_ns).unwrap_or(i64::MAX))
    }

    pub fn day(&self) -> NaiveDate {
        self.started().date_naive()
    }
}
