//! What a report is asked to cover.

use chrono::{DateTime, Utc};

use super::period::Period;
use crate::query::Filter;

#[derive(Clone, Copy)]
pub struct ReportScope<'a> {
    pub period: Period,
    /// Counts only this version's runs. The agent's other versions still tell whether a finding is new.
    pub version: Option<&'a str>,
    pub min_runs: u64,
    pub now: DateTime<Utc>,
}

impl ReportScope<'_> {
    pub(super) fn counts(&self, version: &str) -> bool {
        self.version.is_none_or(|counted| version == counted)
    }

    /// The counted runs of a stretch of time.
    pub(super) fn counted(&self, since: Option<DateTime<Utc>>, until: Option<DateTime<Utc>>) -> Filter {
        Filter { harness_version: self.version.map(Into::into), since, until, ..Filter::default() }
    }
}
