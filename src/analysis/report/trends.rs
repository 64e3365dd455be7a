//! The report's figures day by day, for its charts.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use serde::Serialize;

use super::period::Period;
use super::usage::Usage;
use crate::analysis::findings::{Finding, Rate};
use crate::query::date_of;
use crate::tables::columns;
use crate::tables::rollup::{DayKey, FindingSums, KindSums, Nested, Rollup, RunSums, VersionKey};
use crate::text::Name;

/// The charts show at least a week. They reach back four weeks where there are runs, and further only to cover a long
/// period.
const MIN_DAYS: i64 = 7;
const USUAL_DAYS: i64 = 28;
const MAX_DAYS: i64 = 120;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct DayUsage {
    pub date: NaiveDate,
    #[serde(flatten)]
    pub usage: Usage,
    /// Those that came into use on this day.
    pub new_versions: Vec<NewVersion>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct NewVersion {
    pub agent: Name,
    pub harness_version: Name,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct AgentDayKey {
    agent: Name,
    day: u64,
}

columns!(AgentDayKey { "agent" => agent, "day" => day });

pub struct Trends {
    /// The dates that the charts show, each with its day's number if it has runs.
    dates: Vec<(NaiveDate, Option<u64>)>,
    runs: BTreeMap<DayKey, RunSums>,
    kinds: Nested<AgentDayKey, Name, KindSums>,
    /// By the finding's id.
    hits: Nested<Name, DayKey, FindingSums>,
}

impl Trends {
    /// `counted` ends with the period.
    pub fn of(period: Period, counted: &Rollup) -> Result<Self> {
        let runs = counted.runs_by::<DayKey, RunSums>()?;
        let date = |key: &DayKey| date_of(key.day);
        let (first, last) =
            charted_dates(period, runs.keys().next().map(date), runs.keys().next_back().map(date));
        Self::with_runs(first.iter_days().take_while(|date| *date <= last), runs, counted)
    }

    pub fn on(dates: impl Iterator<Item = NaiveDate>, counted: &Rollup) -> Result<Self> {
        Self::with_runs(dates, counted.runs_by()?, counted)
    }

    fn with_runs(
        dates: impl Iterator<Item = NaiveDate>,
        runs: BTreeMap<DayKey, RunSums>,
        counted: &Rollup,
    ) -> Result<Self> {
        let days: BTreeMap<NaiveDate, u64> = runs.keys().map(|key| (date_of(key.day), key.day)).collect();
        Ok(Self {
            dates: dates.map(|date| (date, days.get(&date).copied())).collect(),
            runs,
            kinds: counted.kinds_by()?,
            hits: counted.findings_by()?,
        })
    }

    pub fn daily_rates(&self, finding: &Finding) -> Vec<Option<f64>> {
        let rate_on = |day: u64| {
            let kind =
                self.kinds.get_or_zero(&AgentDayKey { agent: finding.agent.clone(), day }, &finding.kind);
            Rate::of(self.hits.get_or_zero(&finding.id, &DayKey { day }).runs as f64, kind.eligible_runs).rate
        };
        self.dates.iter().map(|(_, day)| day.and_then(rate_on)).collect()
    }

    /// `beginnings` are the versions to mark, each with the date on which it came into use.
    pub fn usage<'a>(&self, beginnings: impl Iterator<Item = (&'a VersionKey, NaiveDate)>) -> Vec<DayUsage> {
        let mut new_versions = BTreeMap::<NaiveDate, Vec<NewVersion>>::new();
        for (version, date) in beginnings {
            let new =
                NewVersion { agent: version.agent.clone(), harness_version: version.harness_version.clone() };
            new_versions.entry(date).or_default().push(new);
        }
        let on_date = |&(date, day): &(NaiveDate, Option<u64>)| DayUsage {
            date,
            usage: Usage::of(day.and_then(|day| self.runs.get(&DayKey { day }))),
            new_versions: new_versions.remove(&date).unwrap_or_default(),
        };
        self.dates.iter().map(on_date).collect()
    }
}

/// The first and the last, given the oldest and the newest date with runs.
fn charted_dates(
    period: Period,
    oldest: Option<NaiveDate>,
    newest: Option<NaiveDate>,
) -> (NaiveDate, NaiveDate) {
    let since = period.since.date_naive();
    let mut last = (period.until - TimeDelta::nanoseconds(1)).date_naive();
    if (last - since).num_days() >= MAX_DAYS {
        last = newest.unwrap_or(last);
    }
    let first_of = |days: i64| last - TimeDelta::days(days - 1);
    let first = since.min(first_of(USUAL_DAYS)).max(oldest.unwrap_or(since));
    (first.clamp(first_of(MAX_DAYS), first_of(MIN_DAYS)), last)
}
