//! The report on a period, and the trends of a selection.

use anyhow::Result;
use chrono::{DateTime, NaiveTime, TimeDelta, Utc};

use super::answers::versions::VersionList;
use super::front::Service;
use super::problems::ToComplete;
use super::questions::ReportQuestion;
use super::reconcile::reconcile;
use super::selected_runs::SelectedRuns;
use crate::analysis::findings::Attribution;
use crate::analysis::report::{
    DailyFigures, Period, Report, ReportScope, ReportedFinding, Status, rank_problems, report,
};
use crate::query::{Filter, nanoseconds_of};
use crate::tables::in_parallel;

const ONE_DAY: TimeDelta = TimeDelta::days(1);

impl Service {
    pub fn report(&self, question: &ReportQuestion) -> Result<Report> {
        let &ReportQuestion { ref filter, period, min_runs } = question;
        let runs = self.reported_runs(filter, period)?;
        // The period before shows when something began.
        let examined =
            Filter { since: Some(period.previous_since()), until: Some(period.until), ..filter.clone() };
        let single_runs = || -> Result<_> {
            let tables = self.runs_to_examine(
                &examined,
                &runs.rollup.stored_runs().select(&examined),
                runs.searched.as_ref(),
                true,
            )?;
            Ok((tables, self.releases(filter, period, &runs.all_time)?))
        };
        let (report, single_runs) = in_parallel(|| self.figures(question, &runs), single_runs);
        let (mut report, (tables, releases)) = (report?, single_runs?);

        let is_new = |entry: &&ReportedFinding| {
            entry.details.status == Status::New && entry.previous.eligible_runs > 0
        };
        let to_complete = ToComplete {
            attribution: Attribution::of(report.findings.iter().map(|entry| &entry.finding), min_runs),
            new_ids: report.findings.iter().filter(is_new).map(|entry| entry.finding.id.clone()).collect(),
            counted_from_ns: nanoseconds_of(period.since),
            findings: report.findings.iter_mut().map(|entry| &mut entry.finding).collect(),
            problems: report.problems.iter_mut().map(|entry| &mut entry.problem).collect(),
        };
        to_complete.complete(Some(&tables))?;
        (report.releases, report.releases_left_out) = (releases.listed, releases.left_out);
        reconcile(&mut report);
        rank_problems(&mut report.problems);
        self.add_quotations(&mut report)?;
        if !self.tables()?.has_personal() {
            report.notes.push("These tables were exported without attributes and users, so a problem that goes by one may be put down to a version.".into());
        }
        Ok(report)
    }

    /// The runs of the report's agents, in all their versions and at any time.
    fn reported_runs(&self, filter: &Filter, period: Period) -> Result<SelectedRuns> {
        let all_time = self.rollup(&period.cuts())?.with_pruned_runs();
        self.versions_named_by(filter, &all_time)?;
        // What is new in one version depends on the agent's other versions.
        let of_agent = filter.of_any_version().at_any_time();
        self.selected_runs(&of_agent, &period.cuts(), &all_time, all_time.clone())
    }

    /// All that the daily sums tell.
    fn figures(&self, question: &ReportQuestion, runs: &SelectedRuns) -> Result<Report> {
        let &ReportQuestion { ref filter, period, min_runs } = question;
        let scope =
            ReportScope { period, version: filter.harness_version.as_deref(), min_runs, now: Utc::now() };
        let query = filter.query.as_ref().map(ToString::to_string);
        Ok(Report {
            query,
            harness_version: filter.harness_version.clone(),
            notes: runs.notes.clone(),
            ..report(scope, &runs.rollup, self.detectors(), &self.mutes()?)?
        })
    }

    /// The selected runs day by day. `versions` are the store's.
    pub fn trends(&self, filter: &Filter, versions: &VersionList) -> Result<DailyFigures> {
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
        let scope = ReportScope { period, version: filter.harness_version.as_deref(), min_runs: 1, now };
        DailyFigures::of(
            scope,
            &self.reported_runs(filter, period)?.rollup,
            self.detectors().currency.clone(),
        )
    }
}

fn start_of_day(time: DateTime<Utc>) -> DateTime<Utc> {
    time.date_naive().and_time(NaiveTime::MIN).and_utc()
}
