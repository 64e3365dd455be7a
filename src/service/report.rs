//! The report on a period, and the trends of a selection.

use anyhow::Result;
use chrono::{DateTime, NaiveTime, TimeDelta, Utc};

use super::answers::versions::VersionList;
use super::front::Service;
use super::questions::ReportQuestion;
use crate::analysis::day::{Day, Figures, merge, tally};
use crate::analysis::findings::time;
use crate::analysis::report::{Period, Report, Scope, report};
use crate::query::Filter;

const ONE_DAY: TimeDelta = TimeDelta::days(1);

impl Service {
    /// It rests on the daily figures. Runs are read only for the days that the period's ends cut through.
    pub fn report(&self, question: &ReportQuestion) -> Result<Report> {
        let &ReportQuestion { ref filter, period, min_runs } = question;
        let days = self.query()?.days()?;
        self.versions_named_by(filter, &merge(days.iter().flat_map(|day| &day.versions)))?;
        // What is new in one version depends on the agent's other versions.
        let of_agent = Filter { harness_version: None, ..filter.clone() };
        let mut timeline = Vec::new();
        for day in days {
            timeline
                .extend(self.split_day(day, period)?.into_iter().filter(|figures| of_agent.names(figures)));
        }
        self.stop_if_cancelled()?;
        let scope = Scope { period, version: filter.harness_version.as_deref(), min_runs, now: Utc::now() };
        Ok(report(scope, &timeline, self.detectors(), &self.mutes()?))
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

    /// A day's figures, in pieces that no boundary of the period runs through.
    ///
    /// A period that starts on Tuesday at noon needs Tuesday's morning and afternoon apart, so that day's runs are
    /// read and added up again. The same goes for its end, and for the start of the period before.
    fn split_day(&self, day: Day, period: Period) -> Result<Vec<Figures>> {
        let boundaries_before = |start_ns: u64| period.cuts().partition_point(|cut| *cut <= time(start_ns));
        let is_on_one_side = |figures: &Figures| {
            boundaries_before(figures.first_start_ns) == boundaries_before(figures.last_start_ns)
        };
        if day.versions.iter().all(is_on_one_side) {
            return Ok(day.versions);
        }
        let midnight = day.date.and_time(NaiveTime::MIN).and_utc();
        let runs = self.read_runs(&Filter {
            since: Some(midnight),
            until: Some(midnight + ONE_DAY),
            ..Filter::default()
        })?;
        // Pruned runs can no longer be split, and go together to the side on which they began.
        let is_pruned =
            |figures: &&Figures| runs.first().is_none_or(|run| figures.last_start_ns < run.totals.start_ns);
        let mut pieces: Vec<Figures> = day.versions.iter().filter(is_pruned).cloned().collect();
        for side in
            runs.chunk_by(|a, b| boundaries_before(a.totals.start_ns) == boundaries_before(b.totals.start_ns))
        {
            pieces.extend(tally(side, self.detectors()));
        }
        // If pruned and stored runs overlap in time, the pieces miss some. The day is then counted whole.
        let misses_runs = total_runs(&pieces) < total_runs(&day.versions);
        Ok(if misses_runs { day.versions } else { pieces })
    }
}

fn start_of_day(time: DateTime<Utc>) -> DateTime<Utc> {
    time.date_naive().and_time(NaiveTime::MIN).and_utc()
}

fn total_runs(figures: &[Figures]) -> u64 {
    figures.iter().map(|figures| figures.runs).sum()
}
