//! The report on a period, and the trends of a selection.

use anyhow::Result;
use chrono::{DateTime, NaiveTime, TimeDelta, Utc};

use super::answers::versions::VersionList;
use super::front::Service;
use super::questions::ReportQuestion;
use crate::analysis::report::{Period, Report, ReportScope, report};
use crate::query::Filter;

const ONE_DAY: TimeDelta = TimeDelta::days(1);

impl Service {
    pub fn report(&self, question: &ReportQuestion) -> Result<Report> {
        let &ReportQuestion { ref filter, period, min_runs } = question;
        let all_time = self.rollup(&period.cuts())?.with_pruned_runs();
        self.versions_named_by(filter, &all_time)?;
        // What is new in one version depends on the agent's other versions.
        let of_agent = filter.of_any_version().at_any_time();
        let (rollup, notes) = match filter.query {
            Some(_) => self.rollup_of_query(&of_agent, &period.cuts())?,
            None => (all_time.select(&of_agent), Vec::new()),
        };
        let scope =
            ReportScope { period, version: filter.harness_version.as_deref(), min_runs, now: Utc::now() };
        let query = filter.query.as_ref().map(ToString::to_string);
        Ok(Report { query, notes, ..report(scope, &rollup, self.detectors(), &self.mutes()?)? })
    }

    /// The selected runs day by day: a report whose period is all of their days. `versions` are the store's.
    pub fn trends(&self, filter: &Filter, versions: &VersionList) -> Result<Report> {
        let now = Utc::now();
        let agent = filter.agent.as_deref();
        let oldest_run = versions.of_agent(agent).map(|version| version.first_seen).min().unwrap_or(now);
        let newest_run = versions.of_agent(agent).map(|version| version.last_seen).max().unwrap_or(now);

        let first_day = start_of_day(oldest_run);
        let since = filter.since.map_or(first_day, |since| since.max(first_day));
        let until = match filter.until {
            Some(until) => until.min(start_of_day(newest_run) + ONE_DAY),
            // One run that a wrong clock puts in the future must not push all others off the charts.
            None if since <= now => start_of_day(newest_run.clamp(since, now)) + ONE_DAY,
            None => start_of_day(newest_run) + ONE_DAY,
        };
        let period = Period::between(Some(since), Some(until), now)?;
        self.report(&ReportQuestion { filter: filter.clone(), period, min_runs: 1 })
    }
}

fn start_of_day(time: DateTime<Utc>) -> DateTime<Utc> {
    time.date_naive().and_time(NaiveTime::MIN).and_utc()
}
