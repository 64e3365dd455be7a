//! Hits across runs.

mod blind;
mod rank;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;
use sha2::{Digest, Sha256};

pub use self::blind::BlindSpot;
pub(super) use self::{blind::blind_spots, rank::rank};
use super::Summary;
use super::day::{Figures, Sighting, Total, of_agent, tally_by_day};
use super::versions::all_time;
use crate::config::Mute;
use crate::detect::{Class, Detectors, KindInfo};
use crate::stats;
use crate::text::Name;

/// A hit in fewer runs than this does not recur.
pub const MIN_RUNS: u64 = 2;
/// The kind that only repeats a run's failed outcome.
pub const OUTCOME_KIND: &str = "task-failed";

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Findings {
    pub runs: u64,
    /// Costliest first; muted ones last.
    pub findings: Vec<Finding>,
    /// How many more were seen in too few runs to be listed.
    pub below_min_runs: u64,
    pub blind_spots: Vec<BlindSpot>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    pub id: Name,
    pub kind: Name,
    pub class: Class,
    pub agent: Name,
    pub subject: Option<Name>,
    #[serde(flatten)]
    pub share: Share,
    /// Every version of the agent, oldest first.
    pub versions: Vec<VersionShare>,
    /// The newest runs.
    pub examples: Vec<String>,
    pub first_seen: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
    /// The version of the run in which it was first seen.
    pub began_in: Name,
    pub waste: Wasted,
    /// Among the eligible runs that have an outcome.
    pub failure_rate: Option<FailureRates>,
    pub description: String,
    pub suggested_edit: String,
    /// The id of a costlier finding that fires on the same steps.
    pub shown_with: Option<Name>,
    /// The user's reason for muting it.
    pub muted: Option<String>,
}

/// How many of the runs that could show a finding did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Share {
    pub runs: u64,
    pub eligible_runs: u64,
    pub occurrences: u64,
    #[serde(flatten)]
    pub rate: Rate,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct VersionShare {
    pub harness_version: Name,
    #[serde(flatten)]
    pub share: Share,
}

/// A rate with Wilson's interval; unknown when there is nothing to divide by.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Rate {
    pub rate: Option<f64>,
    pub ci_low: Option<f64>,
    pub ci_high: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct Wasted {
    pub calls: u64,
    pub tokens: Option<u64>,
    pub duration_ms: Option<f64>,
    /// The runs whose wasted tokens or time are unknown. With any, that total is only a lower bound.
    pub runs_without_tokens: u64,
    pub runs_without_duration: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct FailureRates {
    pub with: Failures,
    pub without: Failures,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Failures {
    pub failed: u64,
    pub runs: u64,
    #[serde(flatten)]
    pub rate: Rate,
}

/// The same in every store and version, for all time: mutes and scripts hold on to it.
pub fn finding_id(kind: &str, agent: &str, subject: Option<&str>) -> Name {
    let mut hash = Sha256::new();
    for part in [kind, agent, subject.unwrap_or_default()] {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..5]).into()
}

/// The findings seen in `min_runs` runs or more.
pub fn find(runs: &[Summary], detectors: &Detectors, mutes: &[Mute], min_runs: u64) -> Findings {
    let versions = all_time(&tally_by_day(runs, detectors));
    Findings::of(&versions, &versions, detectors, mutes, min_runs)
}

impl Findings {
    /// `versions` are in order of agent, with one entry for each version. `history` is the same over all time.
    pub fn of(
        versions: &[Figures],
        history: &[Figures],
        detectors: &Detectors,
        mutes: &[Mute],
        min_runs: u64,
    ) -> Self {
        let (mut findings, mut below_min_runs) = (Vec::new(), 0);
        for agent in versions.chunk_by(|a, b| a.agent == b.agent) {
            for (id, sighting) in sightings(agent) {
                if sighting.runs < min_runs {
                    below_min_runs += 1;
                } else if let Some(kind) = detectors.kind_named(&sighting.kind) {
                    let (name, about) = (&agent[0].agent, detectors.about(kind));
                    let mut finding = Finding::of(id, &sighting, (name, agent), about, mutes);
                    finding.trace_back(of_agent(history, name));
                    findings.push(finding);
                }
            }
        }
        rank(&mut findings, versions);
        let runs = versions.iter().map(|figures| figures.runs).sum();
        Self { runs, findings, below_min_runs, blind_spots: blind_spots(versions, detectors) }
    }

    /// Whether an empty list would say more about the traces than about some agent.
    pub fn has_little_to_go_on(&self) -> bool {
        self.blind_spots.iter().any(|spot| spot.severe)
    }
}

/// Each finding's hits over all of `versions`.
pub(super) fn sightings(versions: &[Figures]) -> BTreeMap<&Name, Sighting> {
    let mut all: BTreeMap<&Name, Sighting> = BTreeMap::new();
    for (id, sighting) in versions.iter().flat_map(|figures| &figures.findings) {
        *all.entry(id).or_default() += sighting;
    }
    all
}

impl Finding {
    /// `versions` are those of one agent, and `all` is the sum of their sightings.
    pub(super) fn of(
        id: &Name,
        all: &Sighting,
        (agent, versions): (&Name, &[Figures]),
        about: &KindInfo,
        mutes: &[Mute],
    ) -> Self {
        let share = |figures: &Figures| VersionShare {
            harness_version: figures.harness_version.clone(),
            share: Share::of(figures.findings.get(id), figures.kind(&all.kind).eligible_runs),
        };
        let eligible = || versions.iter().map(|figures| figures.kind(&all.kind));
        let mute = mutes.iter().find(|mute| mute.covers(id, &all.kind, agent, all.subject.as_deref()));
        Self {
            id: id.clone(),
            kind: all.kind.clone(),
            class: about.class,
            subject: all.subject.clone(),
            share: Share::of(Some(all), eligible().map(|kind| kind.eligible_runs).sum()),
            versions: versions.iter().map(share).collect(),
            examples: all.examples.iter().map(|(_, run_id)| run_id.clone()).collect(),
            first_seen: time(all.first_start_ns),
            last_seen: time(all.last_start_ns),
            began_in: Name::default(),
            waste: Wasted {
                calls: all.wasted_calls,
                tokens: all.wasted_tokens.value().map(|tokens| tokens as u64),
                duration_ms: all.wasted_ms.value(),
                runs_without_tokens: all.runs.saturating_sub(all.wasted_tokens.known),
                runs_without_duration: all.runs.saturating_sub(all.wasted_ms.known),
            },
            failure_rate: FailureRates::of(all.passed, eligible().map(|kind| kind.passed).sum()),
            description: about.finds.clone(),
            suggested_edit: about.advice.clone(),
            shown_with: None,
            muted: mute.map(|mute| mute.reason.clone()),
            agent: agent.clone(),
        }
    }

    /// It is the failed outcome itself, and names no cause.
    pub fn is_outcome(&self) -> bool {
        self.kind == OUTCOME_KIND
    }

    /// Takes its first sighting and the order of its versions from `history`, its agent's versions over all time.
    pub(super) fn trace_back(&mut self, history: &[Figures]) {
        let began_ns = |version: &Name| {
            let at = history.binary_search_by(|figures| figures.harness_version.cmp(version));
            at.map_or(u64::MAX, |at| history[at].began_ns)
        };
        self.versions.sort_by_cached_key(|version| began_ns(&version.harness_version));
        let sightings = history.iter().filter_map(|figures| Some((figures.findings.get(&self.id)?, figures)));
        // A stray run from before its version came into use does not put the blame on that version.
        let first = sightings.min_by_key(|(sighting, figures)| sighting.first_start_ns.max(figures.began_ns));
        if let Some((first, figures)) = first {
            self.first_seen = time(first.first_start_ns);
            self.began_in = figures.harness_version.clone();
        }
    }
}

pub fn time(start_ns: u64) -> DateTime<Utc> {
    DateTime::from_timestamp_nanos(i64::try_from(start_ns).unwrap_or(i64::MAX))
}

impl Share {
    pub fn new(runs: u64, eligible_runs: u64, occurrences: u64) -> Self {
        Self { runs, eligible_runs, occurrences, rate: Rate::of(runs as f64, eligible_runs) }
    }

    pub(super) fn of(sighting: Option<&Sighting>, eligible_runs: u64) -> Self {
        let (runs, occurrences) = sighting.map_or((0, 0), |sighting| (sighting.runs, sighting.occurrences));
        Self::new(runs, eligible_runs, occurrences)
    }
}

impl Rate {
    pub fn of(hits: f64, trials: u64) -> Self {
        stats::wilson(hits, trials as f64).map_or_else(Self::default, |interval| Self {
            rate: Some(hits / trials as f64),
            ci_low: Some(interval.low),
            ci_high: Some(interval.high),
        })
    }
}

impl FailureRates {
    /// From the passes among the runs with the finding, and among all eligible runs.
    fn of(with: Total, eligible: Total) -> Option<Self> {
        let failures = |passes: f64, runs: u64| {
            let failed = runs.saturating_sub(passes as u64);
            Failures { failed, runs, rate: Rate::of(failed as f64, runs) }
        };
        (with.known > 0).then(|| Self {
            with: failures(with.sum, with.known),
            without: failures(eligible.sum - with.sum, eligible.known.saturating_sub(with.known)),
        })
    }
}
