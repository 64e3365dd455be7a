//! Which runs a question is about.

use anyhow::{Result, anyhow};
use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};

use crate::analysis::Summary;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Filter {
    pub agent: Option<String>,
    pub harness_version: Option<String>,
    pub since: Option<DateTime<Utc>>,
    /// Exclusive.
    pub until: Option<DateTime<Utc>>,
}

impl Filter {
    pub(super) fn on(date: NaiveDate) -> Self {
        let midnight = |date: NaiveDate| date.and_time(NaiveTime::MIN).and_utc();
        Self { since: Some(midnight(date)), until: date.succ_opt().map(midnight), ..Self::default() }
    }

    pub fn keeps(&self, run: &Summary) -> bool {
        self.agent.as_ref().is_none_or(|agent| run.totals.agent == agent)
            && self.harness_version.as_ref().is_none_or(|version| run.totals.harness_version == version)
            && self.since.is_none_or(|since| run.started() >= since)
            && self.until.is_none_or(|until| run.started() < until)
    }

    pub fn touches(&self, date: NaiveDate) -> bool {
        self.since.is_none_or(|since| date >= since.date_naive())
            && self.until.is_none_or(|until| date.and_time(NaiveTime::MIN).and_utc() < until)
    }
}

/// Reads a date (its midnight in UTC), an RFC 3339 time, or an age such as `7d`.
pub fn parse_time(text: &str, now: DateTime<Utc>) -> Result<DateTime<Utc>> {
    let text = text.trim();
    let date = || Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc());
    let time = || Some(DateTime::parse_from_rfc3339(text).ok()?.to_utc());
    let age = || now.checked_sub_signed(TimeDelta::from_std(humantime::parse_duration(text).ok()?).ok()?);
    date().or_else(time).or_else(age).ok_or_else(|| {
        anyhow!(
            "{text:?} is not a time; give a date (2026-12-21), RFC 3339 (2026-12-21T09:00:00Z) or an age (7d)"
        )
    })
}
