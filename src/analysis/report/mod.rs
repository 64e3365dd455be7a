//! One period against what came before.

mod course;
mod period;
mod usage;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;

use self::course::Course;
pub use self::{period::Period, usage::*};
use super::day::{Figures, Sighting, merge};
use super::findings::{BlindSpot, Finding, Share, blind_spots, rank, sightings, time};
use crate::config::Mute;
use crate::detect::Detectors;
use crate::text::Name;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    pub since: DateTime<Utc>,
    pub until: DateTime<Utc>,
    pub runs: u64,
    /// Of the period of the same length that ends at `since`.
    pub previous_runs: u64,
    /// The start of the newest run, inside the period or not.
    pub newest_run: Option<DateTime<Utc>>,
    /// Costliest first.
    pub findings: Vec<Entry>,
    pub agents: Vec<AgentUsage>,
    /// The days that lead up to the period's end.
    pub days: Vec<DayUsage>,
    pub blind_spots: Vec<BlindSpot>,
}

/// A finding as counted in the period, and how it stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub finding: Finding,
    pub status: Status,
    /// In the period before.
    pub previous: Share,
    /// It had been fixed, and is back.
    pub came_back: bool,
    /// The newer version that no longer shows it.
    pub fixed_in: Option<Name>,
    /// A version that shows it ran on beside a newer one.
    #[serde(skip)]
    pub lingers: bool,
    /// When too early: how many more eligible runs without it would show it to be fixed.
    pub runs_needed: Option<u64>,
    /// Its rate on each of the report's days.
    pub daily_rates: Vec<Option<f64>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    #[default]
    New,
    Ongoing,
    Regressed,
    Improved,
    Fixed,
    TooEarly,
    Muted,
}

/// `timeline` holds all history. Each part lies within one day, and on one side of each of the period's cuts.
pub fn report(
    period: Period,
    timeline: &[Figures],
    detectors: &Detectors,
    mutes: &[Mute],
    min_runs: u64,
) -> Report {
    let history = History::of(period, timeline);
    let (previous, current) = (history.period(-1), history.period(0));
    let calendar = Calendar::of(period, timeline);
    let (mut findings, mut courses) = (Vec::new(), BTreeMap::new());
    for all_time in history.all_time.chunk_by(|a, b| a.agent == b.agent) {
        let agent = &all_time[0].agent;
        let now = sightings(of_agent(current, agent));
        for (id, ever) in sightings(all_time).into_iter().filter(|(_, ever)| ever.runs >= min_runs) {
            let Some(kind) = detectors.kind_named(&ever.kind) else { continue };
            let course = Course::of(id, &ever, all_time, &history.periods);
            if course.is_news() {
                let seen = now.get(id).cloned().unwrap_or_else(|| without_hits(ever));
                let mut finding =
                    Finding::of(id, &seen, (agent, of_agent(current, agent)), detectors.about(kind), mutes);
                finding.trace_back(all_time);
                findings.push(finding);
                courses.insert(id, course);
            }
        }
    }
    rank(&mut findings, &merge(previous.iter().chain(current)));
    let entry = |finding: Finding| {
        let course = &courses[&finding.id];
        Entry {
            status: if finding.muted.is_some() && course.status != Status::New {
                Status::Muted
            } else {
                course.status
            },
            previous: share(&finding, previous),
            came_back: course.came_back,
            fixed_in: course.fixed_in.clone(),
            lingers: course.lingers,
            runs_needed: course.runs_needed(),
            daily_rates: calendar.days().map(|versions| share(&finding, versions).rate.rate).collect(),
            finding,
        }
    };
    Report {
        since: period.since,
        until: period.until,
        runs: current.iter().map(|figures| figures.runs).sum(),
        previous_runs: previous.iter().map(|figures| figures.runs).sum(),
        newest_run: timeline.iter().map(|figures| figures.last_start_ns).max().map(time),
        findings: findings.into_iter().map(entry).collect(),
        agents: agent_usage(&history.all_time, previous, current),
        days: calendar.usage(&history.all_time),
        blind_spots: blind_spots(current, detectors),
    }
}

/// Everything up to the end of the period, by agent and version.
struct History {
    /// 0 is the report's own period, -1 the one before it, and so on. Periods without runs are absent.
    periods: BTreeMap<i64, Vec<Figures>>,
    all_time: Vec<Figures>,
}

impl History {
    fn of(period: Period, timeline: &[Figures]) -> Self {
        let mut parts: BTreeMap<i64, Vec<&Figures>> = BTreeMap::new();
        for figures in timeline {
            parts.entry(period.number_of(time(figures.first_start_ns))).or_default().push(figures);
        }
        let periods: BTreeMap<i64, Vec<Figures>> =
            parts.range(..=0).map(|(&number, parts)| (number, merge(parts.iter().copied()))).collect();
        Self { all_time: merge(periods.values().flatten()), periods }
    }

    fn period(&self, number: i64) -> &[Figures] {
        self.periods.get(&number).map_or(&[], Vec::as_slice)
    }
}

/// `versions` are in order of agent.
fn of_agent<'a>(versions: &'a [Figures], agent: &Name) -> &'a [Figures] {
    &versions[versions.partition_point(|v| v.agent < *agent)..versions.partition_point(|v| v.agent <= *agent)]
}

fn share(finding: &Finding, versions: &[Figures]) -> Share {
    let versions = of_agent(versions, &finding.agent);
    let seen = || versions.iter().filter_map(|figures| figures.findings.get(&finding.id));
    let eligible_runs = versions.iter().map(|figures| figures.kind(&finding.kind).eligible_runs).sum();
    Share::new(seen().map(|seen| seen.runs).sum(), eligible_runs, seen().map(|seen| seen.occurrences).sum())
}

/// What is left to say of a finding that did not fire in the period.
fn without_hits(Sighting { kind, subject, last_start_ns, examples, .. }: Sighting) -> Sighting {
    Sighting { kind, subject, last_start_ns, examples, ..Sighting::default() }
}
