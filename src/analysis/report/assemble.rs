//! The report, put together from its parts.

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use foldhash::HashMap;
use serde::Serialize;

use super::period::Period;
use super::problems::{FixedProblem, ReportedProblem, fixed_problems, with_statuses};
use super::reported::{ReportedFinding, reported};
use super::scope::ReportScope;
use super::status::{Status, StatusDetails};
use super::timeline::Timeline;
use super::trends::{DayUsage, Trends};
use super::usage::{AgentUsage, agent_usage};
use crate::analysis::cost::CostBasis;
use crate::analysis::findings::{
    Attribution, BlindSpot, Finding, FindingFigures, FirstSeen, blind_spots, problems_in, rank,
    set_shown_with,
};
use crate::analysis::releases::Release;
use crate::config::Mute;
use crate::detect::Detectors;
use crate::query::{Filter, time_of};
use crate::tables::in_parallel;
use crate::tables::rollup::{Rollup, RunCounts};
use crate::text::Name;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    pub since: DateTime<Utc>,
    pub until: DateTime<Utc>,
    /// False while more runs can still come, as in a report on the current week.
    pub has_ended: bool,
    pub runs: u64,
    /// Of the period of the same length that ends at `since`.
    pub previous_runs: u64,
    /// The start of the newest run, inside the period or not.
    pub newest_run: Option<DateTime<Utc>>,
    /// Those of the period. Most harmful first, and among those that did harm, what is new or rising first.
    pub problems: Vec<ReportedProblem>,
    pub fixed: Vec<FixedProblem>,
    /// The versions that began in the period, and how many more did.
    pub releases: Vec<Release>,
    pub releases_left_out: u64,
    /// Costliest first.
    pub findings: Vec<ReportedFinding>,
    pub agents: Vec<AgentUsage>,
    /// The days that lead up to the period's end.
    pub days: Vec<DayUsage>,
    pub blind_spots: Vec<BlindSpot>,
    /// Their last reply is in a language that the text rules lack.
    pub unknown_language_runs: u64,
    pub costs: CostBasis,
    /// The only version whose runs are counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness_version: Option<String>,
    /// The query that the runs were selected by, and what it could not search.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// `all_time` holds every run of the reported agents, in all their versions, and was cut at the period's cuts.
pub fn report(
    scope: ReportScope,
    all_time: &Rollup,
    detectors: &Detectors,
    mutes: &[Mute],
) -> Result<Report> {
    let Period { since, until } = scope.period;
    let rollups = PeriodRollups::of(scope, &all_time.without_silent_kinds()?);
    let first_seen = FirstSeen::of(&rollups.so_far)?;
    let figures = FindingFigures::of(&rollups.current, &first_seen)?;
    let trends_and_usage = || -> Result<_> {
        let trends = Trends::of(scope.period, &rollups.counted_so_far)?;
        let agents = agent_usage(&rollups.previous, &rollups.current, &first_seen.versions)?;
        let blind_spots =
            blind_spots(&all_time.select(&scope.counted(Some(since), Some(until))), &figures, detectors)?;
        Ok((trends, agents, blind_spots))
    };
    let (findings, rest) = in_parallel(
        || findings_with_news(scope, &rollups, &first_seen, &figures, detectors, mutes),
        trends_and_usage,
    );
    let (trends, agents, blind_spots) = rest?;
    let (mut findings, mut statuses) = findings?;
    let attribution = Attribution::of(findings.iter(), scope.min_runs);
    let problems = problems_in(findings.iter(), &rollups.current.chains()?, &attribution);
    set_shown_with(&mut findings, &problems);
    let with_status = |finding: Finding| {
        let status = statuses.remove(&finding.id).unwrap_or_default();
        (finding, status)
    };
    let findings = reported(findings.into_iter().map(with_status), &rollups.previous, &trends)?;
    let has_fixed = findings.iter().any(|entry| entry.details.status == Status::Fixed);
    let counted_runs = all_time.select(&scope.counted(None, None)).runs_by::<(), RunCounts>()?;
    let counted_versions =
        first_seen.versions.iter().filter(|(version, _)| scope.counts(&version.harness_version));
    Ok(Report {
        since,
        until,
        // A period that ends now is rounded up to the second.
        has_ended: until <= scope.now + TimeDelta::seconds(1),
        runs: agents.iter().map(|agent| agent.usage.current.runs).sum(),
        previous_runs: agents.iter().map(|agent| agent.usage.previous.runs).sum(),
        newest_run: counted_runs.get(&()).map(|counts| time_of(counts.last_start_ns)),
        problems: with_statuses(problems, &findings, &attribution, &rollups.previous.chains()?),
        fixed: if has_fixed { fixed_problems(&findings, &rollups.so_far.chains()?) } else { Vec::new() },
        releases: Vec::new(),
        releases_left_out: 0,
        findings,
        unknown_language_runs: figures
            .runs_by_version
            .values()
            .map(|counts| counts.unknown_language_runs)
            .sum(),
        agents,
        days: trends
            .usage(counted_versions.map(|(version, began_ns)| (version, time_of(began_ns).date_naive()))),
        blind_spots,
        costs: CostBasis::new(detectors, rollups.both_periods.unpriced_models()?),
        harness_version: None,
        query: None,
        notes: Vec::new(),
    })
}

/// A rollup for each span of time that a report looks at. All but the first have only the counted version's runs.
struct PeriodRollups {
    /// Up to the end of the period.
    so_far: Rollup,
    counted_so_far: Rollup,
    previous: Rollup,
    current: Rollup,
    both_periods: Rollup,
}

impl PeriodRollups {
    fn of(scope: ReportScope, all_time: &Rollup) -> Self {
        let Period { since, until } = scope.period;
        let previous_since = scope.period.previous_since();
        Self {
            so_far: all_time.select(&Filter { until: Some(until), ..Filter::default() }),
            counted_so_far: all_time.select(&scope.counted(None, Some(until))),
            previous: all_time.select(&scope.counted(Some(previous_since), Some(since))),
            current: all_time.select(&scope.counted(Some(since), Some(until))),
            both_periods: all_time.select(&scope.counted(Some(previous_since), Some(until))),
        }
    }
}

/// The findings that have a status in this period, costliest first, and those statuses by their ids.
fn findings_with_news(
    scope: ReportScope,
    rollups: &PeriodRollups,
    first_seen: &FirstSeen,
    figures: &FindingFigures,
    detectors: &Detectors,
    mutes: &[Mute],
) -> Result<(Vec<Finding>, HashMap<Name, StatusDetails>)> {
    let timeline = Timeline::of(scope, &rollups.so_far, &first_seen.versions)?;
    let mut findings = Vec::new();
    let mut statuses = HashMap::default();
    for (key, ever) in rollups.so_far.findings()? {
        if ever.runs >= scope.min_runs
            && let Some(status) = timeline.status_of(&key)
            && let Some(finding) = figures.finding(&key, first_seen, detectors, mutes)
        {
            findings.push(finding);
            statuses.insert(key.id, status);
        }
    }
    if findings.iter().any(|finding| finding.share.runs == 0) {
        recall_last_hits(&mut findings, &rollups.counted_so_far)?;
    }
    rank(&mut findings, &rollups.both_periods)?;
    Ok((findings, statuses))
}

/// A finding that did not fire in the period still shows when it last did, and in which runs.
fn recall_last_hits(findings: &mut [Finding], so_far: &Rollup) -> Result<()> {
    let hits = so_far.findings_by::<()>()?;
    let examples = so_far.examples_by::<()>()?;
    for finding in findings.iter_mut().filter(|finding| finding.share.runs == 0) {
        if let Some(sums) = hits.get(&finding.id, &()) {
            finding.last_seen = time_of(sums.last_start_ns);
        }
        let examples = examples.get(&finding.id, &()).into_iter().flatten();
        finding.examples = examples.map(|run| run.run_id.to_string()).collect();
    }
    Ok(())
}
