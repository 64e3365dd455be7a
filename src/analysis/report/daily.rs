//! The selected runs day by day, for the page's charts. It skips all that a report does to judge each finding.

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::scope::ReportScope;
use super::trends::{DayUsage, Trends};
use crate::analysis::findings::Finding;
use crate::analysis::versions::VersionOrder;
use crate::query::Filter;
use crate::tables::rollup::Rollup;
use crate::text::Name;

pub struct DailyFigures {
    /// Earlier days are shown only for comparison.
    pub since: DateTime<Utc>,
    pub days: Vec<DayUsage>,
    pub currency: Option<Name>,
    trends: Trends,
}

impl DailyFigures {
    /// `all_time` is as for a [`report`](super::report).
    pub fn of(scope: ReportScope, all_time: &Rollup, currency: Option<Name>) -> Result<Self> {
        let until = Some(scope.period.until);
        let versions = VersionOrder::of(&all_time.select(&Filter { until, ..Filter::default() }))?;
        let trends =
            Trends::of(scope.period, &all_time.select(&scope.counted(None, until)).without_silent_kinds()?)?;
        Ok(Self { since: scope.period.since, days: trends.usage(scope, &versions), currency, trends })
    }

    /// On each of the days.
    pub fn rates_of(&self, finding: &Finding) -> Vec<Option<f64>> {
        self.trends.daily_rates(finding)
    }
}
