//! Finding the traits that set the cases apart, one after another.
//!
//! ```text
//! round 1, day by day                     tier=enterprise 7.1   plan=annual 5.0   v2 0.3     takes the tier
//! round 2, day by day and tier by tier                          plan=annual 0.4   v2 0.2     stops
//! ```
//!
//! The figures are standard deviations. Annual plans had more cases only because enterprises have them, so once units are
//! compared within their tier, the plan is no news. That is how one thing is said once.

use std::ops::RangeInclusive;

use super::counts::Counts;
use super::traits::{Trait, units_by_trait};
use super::units::{Population, Unit};
use crate::query::day_of;
use crate::stats::{Stratum, chance_of_excess, excess_in_deviations};

/// Each level is shared by all the traits of its sort. Versions and models have their own, so that they are not harder to
/// find in traces with many attributes.
const LEVEL_OF_ATTRIBUTES: f64 = 0.0125;
const LEVEL_OF_RELEASES: f64 = 0.005;
/// Below this many standard deviations, neither level can be reached.
const MIN_STRENGTH: f64 = 2.0;
/// A trait of fewer units is not looked at.
const MIN_UNITS: usize = 3;
/// A concentration holds at least this share of the cases, at this many times the rate of the other runs.
const MIN_SHARE_OF_CASES: f64 = 0.2;
const MIN_RATE_RATIO: f64 = 1.5;
const MOST_TRAITS: usize = 3;
/// Quiet days are joined until they have this many units, since a lone unit can be compared with nothing.
const MIN_UNITS_IN_STRATUM: usize = 12;

pub struct FoundTrait<'a> {
    pub which: Trait<'a>,
    pub strength: f64,
    /// The runs that were compared.
    pub with: Counts,
    pub without: Counts,
}

struct Candidate<'a> {
    which: Trait<'a>,
    /// For each unit.
    is_on_unit: Vec<bool>,
    /// The time in which it is compared with the others.
    time_ns: RangeInclusive<u64>,
    level: f64,
}

/// Strongest first.
pub fn find_traits(population: Population<'_>) -> Vec<FoundTrait<'_>> {
    let units = population.sample_units();
    let mut candidates = candidates(population, &units);
    let mut strata = days_of(&units);
    let mut found = Vec::new();
    while found.len() < MOST_TRAITS
        && let Some(position) = best(&candidates, &units, &strata)
    {
        let candidate = candidates.remove(position);
        let compared =
            population.between(*candidate.time_ns.start(), candidate.time_ns.end().saturating_add(1));
        let (with, without) = Counts::split(compared, candidate.which);
        // A test of conversations also finds what only makes them long. Runs must differ too.
        if with.rate() >= MIN_RATE_RATIO * without.rate() {
            let strength = excess_in_deviations(&candidate.tables(&units, &strata));
            found.push(FoundTrait { which: candidate.which, strength, with, without });
            strata = candidate.split(&strata);
        }
    }
    found
}

/// In the order of [`Trait`].
fn candidates<'a>(population: Population<'a>, units: &[Unit]) -> Vec<Candidate<'a>> {
    let mut by_trait = Vec::from_iter(units_by_trait(population.all, units));
    by_trait.retain(|(_, own_units)| own_units.len() >= MIN_UNITS && own_units.len() < units.len());
    by_trait.sort_unstable_by_key(|(which, _)| *which);
    let releases = by_trait.iter().filter(|(which, _)| which.is_released()).count();
    let attributes = by_trait.len() - releases;
    let all_cases = units.iter().filter(|unit| unit.is_case).count();

    let mut candidates = Vec::new();
    for (which, own_units) in by_trait {
        let cases = own_units.iter().filter(|position| units[**position].is_case).count();
        if cases < MIN_UNITS || (cases as f64) < MIN_SHARE_OF_CASES * all_cases as f64 {
            continue;
        }
        let mut is_on_unit = vec![false; units.len()];
        for position in own_units {
            is_on_unit[position] = true;
        }
        let (time_ns, level) = if which.is_released() {
            (time_side_by_side(units, &is_on_unit), LEVEL_OF_RELEASES / releases as f64)
        } else {
            (0..=u64::MAX, LEVEL_OF_ATTRIBUTES / attributes as f64)
        };
        candidates.push(Candidate { which, is_on_unit, time_ns, level });
    }
    candidates
}

/// From when both the units with the trait and those without had begun, until either stopped. It is empty where one
/// version took over from another, even within a day.
fn time_side_by_side(units: &[Unit], has_trait: &[bool]) -> RangeInclusive<u64> {
    let starts = |wanted: bool| {
        units
            .iter()
            .zip(has_trait)
            .filter(move |(_, has_trait)| **has_trait == wanted)
            .map(|(unit, _)| unit.start_ns)
    };
    let first_ns = starts(true).next().max(starts(false).next());
    let last_ns = starts(true).next_back().min(starts(false).next_back());
    first_ns.unwrap_or(u64::MAX)..=last_ns.unwrap_or(0)
}

/// The number of each unit's stratum.
fn days_of(units: &[Unit]) -> Vec<usize> {
    let mut strata = Vec::with_capacity(units.len());
    let (mut stratum, mut size) = (0, 0);
    for of_day in units.chunk_by(|a, b| day_of(a.start_ns) == day_of(b.start_ns)) {
        if size >= MIN_UNITS_IN_STRATUM {
            (stratum, size) = (stratum + 1, 0);
        }
        strata.extend(std::iter::repeat_n(stratum, of_day.len()));
        size += of_day.len();
    }
    strata
}

/// The position of the strongest candidate that passes its test.
fn best(candidates: &[Candidate], units: &[Unit], strata: &[usize]) -> Option<usize> {
    let strength = |candidate: &Candidate| excess_in_deviations(&candidate.tables(units, strata));
    let mut ranked = Vec::from_iter(candidates.iter().map(strength).enumerate());
    ranked.retain(|(_, strength)| *strength >= MIN_STRENGTH);
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut passing = ranked
        .into_iter()
        .map(|(position, _)| position)
        .filter(|position| candidates[*position].passes(units, strata));
    let strongest = passing.next()?;
    if matches!(candidates[strongest].which, Trait::Version(_)) {
        return Some(strongest);
    }
    // A version brings its own model and attributes. If they say no more than it does, the version is the news.
    let says_the_same = |position: &usize| {
        let version = &candidates[*position];
        matches!(version.which, Trait::Version(_))
            && !candidates[strongest].passes(units, &version.split(strata))
    };
    Some(passing.find(says_the_same).unwrap_or(strongest))
}

impl Candidate<'_> {
    fn tables(&self, units: &[Unit], strata: &[usize]) -> Vec<Stratum> {
        let mut tables = vec![Stratum::default(); strata.iter().max().map_or(0, |last| last + 1)];
        for ((unit, stratum), has_trait) in units.iter().zip(strata).zip(&self.is_on_unit) {
            if self.time_ns.contains(&unit.start_ns) {
                tables[*stratum].add(unit.is_case, *has_trait);
            }
        }
        tables
    }

    fn passes(&self, units: &[Unit], strata: &[usize]) -> bool {
        chance_of_excess(&self.tables(units, strata)) < self.level
    }

    /// Each stratum becomes two: its units with the trait, and those without.
    fn split(&self, strata: &[usize]) -> Vec<usize> {
        strata
            .iter()
            .zip(&self.is_on_unit)
            .map(|(stratum, has_trait)| 2 * stratum + usize::from(*has_trait))
            .collect()
    }
}
