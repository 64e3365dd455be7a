//! One period against what came before.

mod baseline;
mod course;
mod levels;
mod part;
mod period;
mod status;
#[cfg(test)]
mod tests;
mod usage;

use std::collections::BTreeMap;

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;

use self::levels::Levels;
use self::part::Part;
pub use self::period::Period;
pub use self::status::{Standing, Status};
pub use self::usage::*;
use super::day::{Figures, Sighting, merge, of_agent};
use super::findings::{BlindSpot, Finding, Share, blind_spots, rank, sightings, time};
use super::versions::all_time;
use crate::config::Mute;
use crate::detect::Detectors;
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
    #[serde(flatten)]
    pub standing: Standing,
    /// In the period before.
    pub previous: Share,
    /// Its rate on each of the report's days.
    pub daily_rates: Vec<Option<f64>>,
}

/// What a report is asked to cover.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub period: Period,
    /// Counts only this version's runs.
    pub version: Option<&'a str>,
    pub min_runs: u64,
    pub now: DateTime<Utc>,
}

impl Scope<'_> {
    fn counts(&self, figures: &Figures) -> bool {
        self.version.is_none_or(|version| figures.harness_version == version)
    }

    fn number_of(&self, figures: &Figures) -> i64 {
        self.period.number_of(time(figures.first_start_ns))
    }
}

/// `timeline` holds all history of all versions. Each part lies within one day, and on one side of each of the
/// period's cuts.
pub fn report(scope: Scope, timeline: &[Figures], detectors: &Detectors, mutes: &[Mute]) -> Report {
    let history = History::of(scope, timeline);
    let counted: Vec<&Figures> = history.timeline.iter().copied().filter(|it| scope.counts(it)).collect();
    let [previous, current] =
        [-1, 0].map(|number| merge(counted.iter().copied().filter(|it| scope.number_of(it) == number)));
    let calendar = Calendar::of(scope.period, &counted);

    let (mut findings, mut standings) = (Vec::new(), BTreeMap::new());
    for versions in history.all_time.chunk_by(|a, b| a.agent == b.agent) {
        let agent = &versions[0].agent;
        let days = history.days_of(versions);
        let this_period = of_agent(&current, agent);
        let now = sightings(this_period);
        for (id, ever) in sightings(versions).into_iter().filter(|(_, ever)| ever.runs >= scope.min_runs) {
            let Some(kind) = detectors.kind_named(&ever.kind) else { continue };
            let Some(standing) = history.standing(id, &ever.kind, &days) else { continue };
            let seen = now.get(id).cloned().unwrap_or_else(|| without_hits(id, versions, scope));
            let mut finding = Finding::of(id, &seen, (agent, this_period), detectors.about(kind), mutes);
            finding.trace_back(versions);
            findings.push(finding);
            standings.insert(id, standing);
        }
    }
    rank(&mut findings, &merge(previous.iter().chain(&current)));
    let entry = |finding: Finding| {
        let mut standing = standings[&finding.id].clone();
        if finding.muted.is_some() && standing.status != Status::New {
            standing.status = Status::Muted;
        }
        Entry {
            standing,
            previous: share(&finding, &previous),
            daily_rates: calendar.days().map(|versions| share(&finding, versions).rate.rate).collect(),
            finding,
        }
    };
    let counted_versions: Vec<&Figures> = history.all_time.iter().filter(|it| scope.counts(it)).collect();
    Report {
        since: scope.period.since,
        until: scope.period.until,
        // A period that ends now is rounded up to the second.
        has_ended: scope.period.until <= scope.now + TimeDelta::seconds(1),
        runs: current.iter().map(|figures| figures.runs).sum(),
        previous_runs: previous.iter().map(|figures| figures.runs).sum(),
        newest_run: timeline.iter().filter(|it| scope.counts(it)).map(|it| time(it.last_start_ns)).max(),
        findings: findings.into_iter().map(entry).collect(),
        agents: agent_usage(&counted_versions, &previous, &current),
        days: calendar.usage(&counted_versions),
        blind_spots: blind_spots(&current, detectors),
    }
}

/// Everything up to the end of the period.
struct History<'a> {
    scope: Scope<'a>,
    /// Oldest first.
    timeline: Vec<&'a Figures>,
    by_agent: BTreeMap<&'a Name, Vec<&'a Figures>>,
    all_time: Vec<Figures>,
    levels: Levels,
}

impl<'a> History<'a> {
    fn of(scope: Scope<'a>, timeline: &'a [Figures]) -> Self {
        let mut timeline: Vec<&Figures> = timeline.iter().filter(|it| scope.number_of(it) <= 0).collect();
        timeline.sort_by_key(|figures| figures.first_start_ns);
        let mut by_agent = BTreeMap::<_, Vec<_>>::new();
        timeline.iter().for_each(|&figures| by_agent.entry(&figures.agent).or_default().push(figures));
        Self {
            scope,
            all_time: all_time(timeline.iter().copied()),
            levels: Levels::of(&timeline),
            by_agent,
            timeline,
        }
    }

    /// One agent's timeline, each part with when its version began. `versions` are the agent's, over all time.
    fn days_of(&self, versions: &[Figures]) -> Vec<(&'a Figures, u64)> {
        let began_ns =
            |name: &Name| versions[versions.partition_point(|it| it.harness_version < *name)].began_ns;
        self.by_agent[&versions[0].agent]
            .iter()
            .map(|&part| (part, began_ns(&part.harness_version)))
            .collect()
    }

    fn standing(&self, id: &Name, kind: &str, days: &[(&Figures, u64)]) -> Option<Standing> {
        let scope = self.scope;
        let has_hits = |figures: &Figures| figures.findings.contains_key(id);
        let (first_own, _) = days.iter().find(|(figures, _)| scope.counts(figures) && has_hits(figures))?;
        // What is new to one version may be old news from the others, and is then held against their past.
        let is_new_to_version = scope.number_of(first_own) == 0;
        let bears_on_it =
            |figures: &Figures| scope.counts(figures) || (is_new_to_version && scope.number_of(figures) < 0);
        let parts: Vec<Part> = (days.iter().filter(|(figures, _)| bears_on_it(figures)))
            .map(|(figures, began_ns)| Part::of(id, kind, figures, *began_ns))
            .collect();
        let end = scope.period.until.min(scope.now);
        let end_ns = end.timestamp_nanos_opt().map_or(u64::MAX, |ns| ns.max(0) as u64);
        Standing::of(&parts, scope.period, end_ns, &self.levels)
    }
}

fn share(finding: &Finding, versions: &[Figures]) -> Share {
    let versions = of_agent(versions, &finding.agent);
    let seen = || versions.iter().filter_map(|figures| figures.findings.get(&finding.id));
    let eligible_runs = versions.iter().map(|figures| figures.kind(&finding.kind).eligible_runs).sum();
    Share::new(seen().map(|seen| seen.runs).sum(), eligible_runs, seen().map(|seen| seen.occurrences).sum())
}

/// What is left to say of a finding that did not fire in the period.
fn without_hits(id: &Name, versions: &[Figures], scope: Scope) -> Sighting {
    let mut ever = Sighting::default();
    for seen in versions.iter().filter(|it| scope.counts(it)).filter_map(|it| it.findings.get(id)) {
        ever += seen;
    }
    let Sighting { kind, subject, last_start_ns, examples, .. } = ever;
    Sighting { kind, subject, last_start_ns, examples, ..Sighting::default() }
}
