//! The report on a period.

use anyhow::Result;
use chrono::{NaiveDate, Utc, Weekday};

use super::front::Service;
use super::problems::ToComplete;
use super::questions::ReportQuestion;
use super::reconcile::reconcile;
use super::selected_runs::SelectedRuns;
use crate::analysis::findings::Attribution;
use crate::analysis::report::{Period, Report, ReportScope, ReportedFinding, Status, rank_problems, report};
use crate::query::{Filter, date_of, nanoseconds_of};
use crate::tables::in_parallel;
use crate::tables::rollup::{DayKey, RunCounts};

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

    /// The Monday of each week in which the filter's agent and version had runs, the oldest first.
    pub fn weeks_with_runs(&self, filter: &Filter) -> Result<Vec<NaiveDate>> {
        let runs = self.rollup(&[])?.with_pruned_runs().select(&filter.at_any_time());
        let days = runs.runs_by::<DayKey, RunCounts>()?;
        let mut mondays =
            Vec::from_iter(days.keys().map(|key| date_of(key.day).week(Weekday::Mon).first_day()));
        mondays.dedup();
        Ok(mondays)
    }
}
