//! Under which versions a finding was seen, and what became of those. None of it blames a version.

use std::ops::Range;

use foldhash::HashSet;

use super::counts::Counts;
use super::runs::{ExaminedRuns, RunIndex};
use super::traits::Trait;
use super::units::Population;
use crate::text::Name;

/// It takes this many runs to say that a version ran without a finding, or that others have taken its place.
const ENOUGH_RUNS: usize = 10;
/// A version has stopped once it has missed this many of its usual turns.
const TURNS_MISSED: usize = 10;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Versions {
    /// The agent had only one.
    #[default]
    NoOther,
    /// This many, of the `ran` that had a run in that time.
    Several { with_hits: usize, ran: usize },
    One {
        version: Name,
        /// The runs of other versions between its first hit and its last.
        beside: u64,
        /// At other times it ran well, so something else has changed.
        also_ran_without: bool,
    },
}

impl Versions {
    /// `hits` are some of those in `at_the_time`, which is a part of `all_time`.
    pub(super) fn of(hits: &[RunIndex], at_the_time: Population, all_time: Population) -> Self {
        let numbers = &all_time.all.versions.numbers;
        // Neighbours mostly share their version, so few need a look at the set.
        let versions = |runs: &[RunIndex]| {
            let stretches = runs.chunk_by(|a, b| numbers[*a] == numbers[*b]);
            stretches.map(|runs| numbers[runs[0]]).collect::<HashSet<_>>().len()
        };
        let (Some(first), Some(last)) = (hits.first(), hits.last()) else { return Self::NoOther };
        let is_other = |run: &&RunIndex| numbers[**run] != numbers[*first];
        if hits.iter().any(|run| is_other(&run)) {
            return Self::Several { with_hits: versions(hits), ran: versions(at_the_time.runs) };
        }
        if !all_time.runs.iter().any(|run| is_other(&run)) {
            return Self::NoOther;
        }
        let version = all_time.all.versions.get(*first);
        let [then, ever] = [at_the_time, all_time].map(|runs| Counts::split(runs, Trait::Version(version)).0);
        let beside = at_the_time.runs.iter().filter(|run| (first..=last).contains(run)).filter(is_other);
        Self::One {
            version: version.into(),
            beside: beside.count() as u64,
            also_ran_without: is_without(ever.less(then), then),
        }
    }
}

/// Whether the version of the last hit before `until_ns` ran on without the finding.
pub fn ended_by_itself(population: Population, since_ns: u64, until_ns: u64) -> bool {
    let (then, later) = (population.between(since_ns, until_ns), population.between(until_ns, u64::MAX));
    let Some(last) = then.hits.last() else { return false };
    let [then, later] =
        [then, later].map(|runs| Counts::split(runs, Trait::Version(population.all.versions.get(*last))).0);
    is_without(later, then)
}

fn is_without(runs: Counts, at_the_time: Counts) -> bool {
    runs.runs >= ENOUGH_RUNS as u64 && runs.rate() * 4.0 <= at_the_time.rate()
}

/// Whether other versions have taken its place among the agent's runs. A 1% canary has its turn every 100 runs.
pub fn has_stopped(all: &ExaminedRuns, of_agent: Range<RunIndex>, version: &str) -> bool {
    let own = Trait::Version(version).select(all, &Vec::from_iter(of_agent.clone()));
    let (Some(first), Some(last)) = (own.first(), own.last()) else { return false };
    let runs_per_turn = (last + 1 - first).div_ceil(own.len());
    of_agent.end - (last + 1) >= ENOUGH_RUNS.max(TURNS_MISSED * runs_per_turn)
}
