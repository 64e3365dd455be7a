//! Hits across runs.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::Summary;
use super::day::{Figures, Sighting, Total, tally};
use crate::config::Mute;
use crate::detect::{About, Class, Detectors};
use crate::stats;
use crate::text::Name;

/// A hit in fewer runs than this does not recur.
pub const MIN_RUNS: u64 = 2;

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

/// The kinds that could judge fewer than half of an agent's runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct BlindSpot {
    pub agent: Name,
    pub kinds: Vec<Name>,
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
    Findings::of(&tally(runs, detectors), detectors, mutes, min_runs)
}

impl Findings {
    /// `versions` are in order of agent, with one entry for each version.
    pub fn of(versions: &[Figures], detectors: &Detectors, mutes: &[Mute], min_runs: u64) -> Self {
        let (mut findings, mut below_min_runs) = (Vec::new(), 0);
        for agent in versions.chunk_by(|a, b| a.agent == b.agent) {
            for (id, sighting) in sightings(agent) {
                if sighting.runs < min_runs {
                    below_min_runs += 1;
                } else if let Some(kind) = detectors.kind_named(&sighting.kind) {
                    findings.push(Finding::of(id, &sighting, agent, detectors.about(kind), mutes));
                }
            }
        }
        rank(&mut findings, versions);
        let runs = versions.iter().map(|figures| figures.runs).sum();
        Self { runs, findings, below_min_runs, blind_spots: blind_spots(versions, detectors) }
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
    pub(super) fn of(id: &Name, all: &Sighting, versions: &[Figures], about: &About, mutes: &[Mute]) -> Self {
        let agent = versions.first().map(|figures| figures.agent.clone()).unwrap_or_default();
        let mut by_age: Vec<&Figures> = versions.iter().collect();
        by_age.sort_by_key(|figures| figures.first_start_ns);
        let share = |figures: &&Figures| VersionShare {
            harness_version: figures.harness_version.clone(),
            share: Share::of(figures.findings.get(id), figures.kind(&all.kind).eligible_runs),
        };
        let eligible = || versions.iter().map(|figures| figures.kind(&all.kind));
        let mute = mutes.iter().find(|mute| mute.covers(id, &all.kind, &agent, all.subject.as_deref()));
        let mut finding = Self {
            id: id.clone(),
            kind: all.kind.clone(),
            class: about.class,
            subject: all.subject.clone(),
            share: Share::of(Some(all), eligible().map(|kind| kind.eligible_runs).sum()),
            versions: by_age.iter().map(share).collect(),
            examples: all.examples.iter().map(|(_, run_id)| run_id.clone()).collect(),
            first_seen: DateTime::<Utc>::MAX_UTC,
            last_seen: time(all.last_start_ns),
            began_in: Name::default(),
            waste: Wasted {
                calls: all.wasted_calls,
                tokens: all.wasted_tokens.value().map(|tokens| tokens as u64),
                duration_ms: all.wasted_ms.value(),
            },
            failure_rate: FailureRates::of(all.passed, eligible().map(|kind| kind.passed).sum()),
            description: about.finds.clone(),
            suggested_edit: about.advice.clone(),
            shown_with: None,
            muted: mute.map(|mute| mute.reason.clone()),
            agent,
        };
        finding.trace_back(by_age);
        finding
    }

    /// Moves its first sighting back, if `history` holds an earlier one.
    pub fn trace_back<'a>(&mut self, history: impl IntoIterator<Item = &'a Figures>) {
        for figures in history {
            let first_seen = figures.findings.get(&self.id).map(|sighting| time(sighting.first_start_ns));
            if let Some(first_seen) = first_seen.filter(|first_seen| *first_seen < self.first_seen) {
                (self.first_seen, self.began_in) = (first_seen, figures.harness_version.clone());
            }
        }
    }
}

/// Puts the costliest first, and ties each finding to a costlier one that fires on the same steps.
pub(super) fn rank(findings: &mut [Finding], versions: &[Figures]) {
    let total = |figure: fn(&Figures) -> Total| versions.iter().map(figure).sum::<Total>().sum;
    let calls = total(|figures| figures.llm_calls) + total(|figures| figures.tool_calls);
    let tokens = total(|figures| figures.input_tokens) + total(|figures| figures.output_tokens);
    let duration_ms = total(|figures| figures.duration_ms);
    // Calls, tokens and time have no common unit, so each counts as its share of all that the runs spent.
    let cost = |waste: Wasted| {
        let spent = [
            (Some(waste.calls as f64), calls),
            (waste.tokens.map(|n| n as f64), tokens),
            (waste.duration_ms, duration_ms),
        ];
        let shares =
            spent.into_iter().map(|(part, all)| Total::of(part.filter(|_| all > 0.0).map(|part| part / all)));
        shares.sum::<Total>().mean().unwrap_or(0.0)
    };
    findings.sort_by(|a, b| {
        (a.muted.is_some().cmp(&b.muted.is_some()))
            .then(cost(b.waste).total_cmp(&cost(a.waste)))
            .then((b.share.runs, a.class, &a.id).cmp(&(a.share.runs, b.class, &b.id)))
    });
    tie_together(findings, versions);
}

/// Two findings are one problem when they share a step in at least half the runs of the rarer one.
fn tie_together(findings: &mut [Finding], versions: &[Figures]) {
    let all = sightings(versions);
    let mut leaders: BTreeMap<Name, u64> = BTreeMap::new();
    for finding in findings.iter_mut().filter(|finding| finding.muted.is_none()) {
        let runs = finding.share.runs;
        let shared = all.get(&finding.id).into_iter().flat_map(|sighting| &sighting.shared_steps);
        let close =
            shared.filter(|(id, shared)| leaders.get(*id).is_some_and(|&its| **shared * 2 >= its.min(runs)));
        finding.shown_with = close.max_by_key(|(_, shared)| **shared).map(|(id, _)| id.clone());
        if finding.shown_with.is_none() {
            leaders.insert(finding.id.clone(), runs);
        }
    }
}

pub(super) fn blind_spots(versions: &[Figures], detectors: &Detectors) -> Vec<BlindSpot> {
    let of_agent = |versions: &[Figures]| {
        let runs: u64 = versions.iter().map(|figures| figures.runs).sum();
        let eligible =
            |name: &str| versions.iter().map(|figures| figures.kind(name).eligible_runs).sum::<u64>();
        let blind = detectors.kinds().iter().filter(|about| eligible(&about.name) * 2 < runs);
        BlindSpot {
            agent: versions[0].agent.clone(),
            kinds: blind.map(|about| about.name.as_str().into()).collect(),
        }
    };
    versions.chunk_by(|a, b| a.agent == b.agent).map(of_agent).filter(|spot| !spot.kinds.is_empty()).collect()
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
