//! When a finding began to be more common, and when that ended.
//!
//! ```text
//! runs in order of time    . . . . . x . . . . . . . . . . x x . x x . x . . . . . . . . . .
//! window                                                   [-----------]
//! ```
//!
//! The window is the stretch from one hit to another that best splits the runs into a high rate and a low one. An end of
//! it stands only if the conversations on its two sides clearly differ. Every case could have been chosen as that end, so
//! each counts as a look.

use std::iter::StepBy;
use std::ops::Range;

use super::units::{Population, Unit};
use crate::stats::{Stratum, chance_of_excess, excess_in_deviations};

const LEVEL: f64 = 0.005;
/// A batch of tasks may run in a few minutes, in an order that has nothing to do with time.
const MIN_TIME_OUTSIDE_NS: u64 = 3_600 * SECOND_NS;
const SECOND_NS: u64 = 1_000_000_000;
/// A smaller rise is a drift, and has no one moment at which it began.
const MIN_RATE_RATIO: f64 = 2.0;
/// See [`best_of`].
const FIRST_TRIES: usize = 256;

/// Its times are whole seconds, so that a query can give them.
#[derive(Clone, Copy)]
pub struct Window {
    pub since_ns: Option<u64>,
    /// Exclusive.
    pub until_ns: Option<u64>,
    /// Corrected for the number of looks.
    pub p_value: f64,
    /// In standard deviations.
    pub strength: f64,
}

pub fn find_window(population: Population) -> Option<Window> {
    let places = HitPlaces::of(population)?;
    let units = population.sample_units();
    let cases = units.iter().filter(|unit| unit.is_case).count() as f64;
    let start_ns = |hit: usize| whole_second(population.start_ns(population.hits[hit]));
    let test = |first: Option<usize>, last: Option<usize>, looks: f64| {
        let (since_ns, until_ns) = (first.map(start_ns), last.map(|last| start_ns(last) + SECOND_NS));
        test_window(population, &units, since_ns, until_ns, looks)
    };

    let (first, last) = (places.best_first(None), places.best_last(None));
    let last_after_first = places.best_last(Some(first));
    let bounded =
        test(Some(places.best_first(Some(last_after_first))), Some(last_after_first), cases * cases);
    // A window that is open at one end can be so at either, which doubles the looks.
    bounded.or_else(|| test(Some(first), None, 2.0 * cases)).or_else(|| test(None, Some(last), 2.0 * cases))
}

pub fn whole_second(time_ns: u64) -> u64 {
    time_ns - time_ns % SECOND_NS
}

/// `None` unless the runs inside clearly differ from those beyond each end that the window has.
fn test_window(
    population: Population,
    units: &[Unit],
    since_ns: Option<u64>,
    until_ns: Option<u64>,
    looks: f64,
) -> Option<Window> {
    let inside = since_ns.unwrap_or(0)..until_ns.unwrap_or(u64::MAX);
    let rate = |runs: Population| runs.hits.len() as f64 / runs.runs.len() as f64;
    let mut window = Window { since_ns, until_ns, p_value: 0.0, strength: f64::INFINITY };
    for outside in
        since_ns.map(|since_ns| 0..since_ns).into_iter().chain(until_ns.map(|until_ns| until_ns..u64::MAX))
    {
        let others = population.between(outside.start, outside.end);
        let [first_ns, last_ns] =
            [others.runs.first()?, others.runs.last()?].map(|run| population.start_ns(*run));
        let reach_ns = inside.start.saturating_sub(first_ns).max(last_ns.saturating_sub(inside.end));
        if reach_ns < MIN_TIME_OUTSIDE_NS
            || rate(population.between(inside.start, inside.end)) < MIN_RATE_RATIO * rate(others)
        {
            return None;
        }
        let mut stratum = Stratum::default();
        for unit in
            units.iter().filter(|unit| inside.contains(&unit.start_ns) || outside.contains(&unit.start_ns))
        {
            stratum.add(unit.is_case, inside.contains(&unit.start_ns));
        }
        window.p_value = window.p_value.max(chance_of_excess(&[stratum]) * looks);
        window.strength = window.strength.min(excess_in_deviations(&[stratum]));
    }
    (window.p_value < LEVEL).then_some(window)
}

/// Where each hit lies among the runs. Hits go by their position in this list.
struct HitPlaces {
    places: Vec<usize>,
    runs: usize,
}

impl HitPlaces {
    fn of(population: Population) -> Option<Self> {
        let places = Vec::from_iter(
            population.hits.iter().map(|hit| population.runs.partition_point(|run| run < hit)),
        );
        (!places.is_empty()).then_some(Self { places, runs: population.runs.len() })
    }

    /// The hit at which a window with this end best begins.
    fn best_first(&self, last: Option<usize>) -> usize {
        best_of(0..last.map_or(self.places.len(), |last| last + 1), |first| self.fit(Some(first), last))
    }

    fn best_last(&self, first: Option<usize>) -> usize {
        best_of(first.unwrap_or(0)..self.places.len(), |last| self.fit(first, Some(last)))
    }

    /// The log-likelihood of one rate inside the window and a lower one outside.
    fn fit(&self, first: Option<usize>, last: Option<usize>) -> f64 {
        let hits = last.map_or(self.places.len(), |last| last + 1) - first.unwrap_or(0);
        let runs = last.map_or(self.runs, |last| self.places[last] + 1)
            - first.map_or(0, |first| self.places[first]);
        let (other_hits, other_runs) = (self.places.len() - hits, self.runs - runs);
        if hits * other_runs <= other_hits * runs {
            return f64::NEG_INFINITY;
        }
        let term = |count: usize, all: usize| {
            if count == 0 { 0.0 } else { count as f64 * (count as f64 / all as f64).ln() }
        };
        term(hits, runs)
            + term(runs - hits, runs)
            + term(other_hits, other_runs)
            + term(other_runs - other_hits, other_runs)
    }
}

/// Among many hits, it tries every few first, and then those around the best.
fn best_of(hits: Range<usize>, fit: impl Fn(usize) -> f64) -> usize {
    let best = |tried: StepBy<Range<usize>>| {
        tried.map(|hit| (fit(hit), hit)).max_by(|a, b| a.0.total_cmp(&b.0)).map_or(hits.start, |(_, hit)| hit)
    };
    let step = hits.len() / FIRST_TRIES + 1;
    let roughly = best(hits.clone().step_by(step));
    best((roughly.saturating_sub(step).max(hits.start)..(roughly + step).min(hits.end)).step_by(1))
}
