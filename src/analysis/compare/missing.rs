//! How far the runs that lack a figure could move it.
//!
//! Runs do not lose a figure at random: the SDK's limit on attributes strips the tokens from the longest ones,
//! and a crash loses the outcome of a task that was failing. So each side's mean is bounded by filling its gaps
//! with the least and with the most that is plausible:
//!
//! ```text
//!              shown          lacking    mean could be
//! baseline     20 x 8,000     none       8,000
//! candidate    16 x 8,000     4          8,000 to 9,600
//! ```
//!
//! The difference could then be 1,600 higher than it looks, so these are not `same`.
//!
//! Hardly any score is given to all runs, so a score lacks only what one side has less than the other. With feedback on
//! 30% of the baseline's runs and 20% of the candidate's, a third of the candidate's is missing, and may be the bad third.

use std::fmt;

use polars::prelude::{BooleanChunked, Float64Chunked, UInt32Chunked};
use serde::Serialize;

use super::design::{ComparisonPlan, Design};
use super::measure::Measure;
use crate::stats::Ranked;
use crate::tables::metric::{AppliesTo, Scale};

/// A run that lacks a figure may have this many times the 95th percentile of the runs that show it.
const CEILING_FACTOR: f64 = 2.0;

/// The runs of each version that should show a figure and do not. They include those that never ended, lost
/// trials, and one for each task that the candidate lost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct MissingRuns {
    pub baseline: u64,
    pub candidate: u64,
}

impl fmt::Display for MissingRuns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.baseline, self.candidate) {
            (0, runs) => write!(f, "{runs} of the candidate's runs"),
            (runs, 0) => write!(f, "{runs} of the baseline's runs"),
            (before, after) => write!(f, "{before} of the baseline's runs and {after} of the candidate's"),
        }
    }
}

/// How much lower or higher a difference could be if no run were missing.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct PossibleShift {
    pub down: f64,
    pub up: f64,
    /// 0 when both sides lack the same share of their runs, and 1 when only one side lacks any.
    pub one_sidedness: f64,
}

/// One measure in each of a version's compared runs.
pub struct ObservedRuns {
    pub values: Float64Chunked,
    /// The run ought to show the measure, and does not.
    pub is_missing: BooleanChunked,
    pub units: UInt32Chunked,
    pub llm_calls: UInt32Chunked,
}

/// What one measure lacks under each version.
pub struct MissingValues {
    pub runs: MissingRuns,
    /// `None` when nothing is missing, or everything.
    sides: Option<[MeanBounds; 2]>,
    ceiling: f64,
}

/// A version's mean with its gaps filled at their least, and at their most.
struct MeanBounds {
    missing_share: f64,
    least_mean: f64,
    most_mean: f64,
}

/// What a run that lacks a figure could have.
struct Plausible {
    floor: f64,
    ceiling: f64,
    /// The most model calls in a run that shows the figure, if the figure grows with them.
    most_calls: Option<u32>,
}

impl ObservedRuns {
    /// How many show the measure.
    pub fn known(&self) -> u64 {
        (self.values.len() - self.values.null_count()) as u64
    }
}

impl MissingValues {
    pub fn of(plan: &ComparisonPlan, measure: &Measure, sides: [&ObservedRuns; 2]) -> Self {
        if measure.is_feedback {
            return Self::of_score(measure, sides);
        }
        let lacking =
            |side: usize| u64::from(sides[side].is_missing.sum().unwrap_or(0)) + plan.absent_runs[side];
        let runs = MissingRuns { baseline: lacking(0), candidate: lacking(1) };
        let mut missing = Self { runs, sides: None, ceiling: 0.0 };
        if runs != MissingRuns::default()
            && sides.iter().all(|side| side.known() > 0)
            && let Some(plausible) = Plausible::of(measure, sides)
        {
            missing.sides =
                Some(std::array::from_fn(|side| MeanBounds::of(plan, side, sides[side], &plausible)));
            missing.ceiling = plausible.ceiling;
        }
        missing
    }

    fn of_score(measure: &Measure, sides: [&ObservedRuns; 2]) -> Self {
        let coverage = |side: &ObservedRuns| side.known() as f64 / side.values.len().max(1) as f64;
        let most_coverage = coverage(sides[0]).max(coverage(sides[1]));
        let lacking = sides
            .map(|side| ((most_coverage * side.values.len() as f64) as u64).saturating_sub(side.known()));
        let mut missing = Self {
            runs: MissingRuns { baseline: lacking[0], candidate: lacking[1] },
            sides: None,
            ceiling: 0.0,
        };
        if lacking == [0, 0] || sides.iter().any(|side| side.known() == 0) {
            return missing;
        }
        let values = || sides.iter().flat_map(|side| side.values.iter().flatten());
        let (floor, ceiling) = match measure.scale {
            Scale::Rate => (0.0, 1.0),
            _ => (values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max)),
        };
        missing.sides = Some(std::array::from_fn(|side| {
            let (sum, lacking) = (sides[side].values.iter().flatten().sum::<f64>(), lacking[side] as f64);
            let all = sides[side].known() as f64 + lacking;
            MeanBounds {
                missing_share: lacking / all,
                least_mean: (sum + lacking * floor) / all,
                most_mean: (sum + lacking * ceiling) / all,
            }
        }));
        missing
    }

    pub fn around_mean(&self, difference: Option<f64>) -> PossibleShift {
        let (Some([before, after]), Some(difference)) = (&self.sides, difference) else {
            return PossibleShift::default();
        };
        self.possible_shift(
            after.least_mean - before.most_mean,
            difference,
            after.most_mean - before.least_mean,
        )
    }

    /// With a tenth of the runs missing, the true median lies between the 44th and 56th percentile of the rest.
    pub fn around_quantile(&self, ranked: [&Ranked; 2], level: f64) -> PossibleShift {
        let Some(sides) = &self.sides else { return PossibleShift::default() };
        let bounds = |side: usize| {
            let (missing, ranked) = (sides[side].missing_share, ranked[side]);
            let highest_level = level / (1.0 - missing);
            let most = if highest_level < 1.0 { ranked.quantile(highest_level) } else { self.ceiling };
            (ranked.quantile((level - missing) / (1.0 - missing)), most)
        };
        let (least_before, most_before) = bounds(0);
        let (least_after, most_after) = bounds(1);
        let difference = ranked[1].quantile(level) - ranked[0].quantile(level);
        self.possible_shift(least_after - most_before, difference, most_after - least_before)
    }

    fn possible_shift(&self, lowest: f64, difference: f64, highest: f64) -> PossibleShift {
        let missing_share = |side: usize| self.sides.as_ref().map_or(0.0, |sides| sides[side].missing_share);
        let (before, after) = (missing_share(0), missing_share(1));
        PossibleShift {
            down: (difference - lowest).max(0.0),
            up: (highest - difference).max(0.0),
            one_sidedness: (after - before).abs() / (after + before).max(f64::MIN_POSITIVE),
        }
    }
}

impl MeanBounds {
    fn of(plan: &ComparisonPlan, side: usize, runs: &ObservedRuns, plausible: &Plausible) -> Self {
        let absent = plan.absent_weight(side);
        let mut all = absent;
        let mut missing = absent;
        let mut least = absent * plausible.floor;
        let mut most = absent * plausible.ceiling;
        let weights = weights_of(runs, plan.design, plan.sides[side].units);
        let gaps = runs.is_missing.iter().zip(runs.llm_calls.iter());
        for ((value, weight), (is_missing, llm_calls)) in runs.values.iter().zip(weights).zip(gaps) {
            let (low, high) = match value {
                Some(value) => (value, value),
                None if is_missing == Some(true) => {
                    missing += weight;
                    (plausible.floor, plausible.ceiling_of(llm_calls))
                }
                None => continue,
            };
            all += weight;
            least += weight * low;
            most += weight * high;
        }
        Self { missing_share: missing / all, least_mean: least / all, most_mean: most / all }
    }
}

/// In a paired design each task weighs 1, however many trials it had.
fn weights_of(runs: &ObservedRuns, design: Design, units: usize) -> Vec<f64> {
    if design == Design::Unpaired {
        return vec![1.0; runs.values.len()];
    }
    let mut trials = vec![0.0; units];
    let should_show = runs.values.is_not_null() | runs.is_missing.clone();
    for (task, should_show) in runs.units.into_no_null_iter().zip(should_show.iter()) {
        trials[task as usize] += f64::from(should_show == Some(true));
    }
    runs.units.into_no_null_iter().map(|task| 1.0 / trials[task as usize]).collect()
}

impl Plausible {
    fn of(measure: &Measure, sides: [&ObservedRuns; 2]) -> Option<Self> {
        if measure.scale == Scale::Rate {
            return Some(Self { floor: 0.0, ceiling: 1.0, most_calls: None });
        }
        let mut values: Vec<f64> = sides.iter().flat_map(|side| side.values.iter().flatten()).collect();
        let floor = values.iter().copied().reduce(f64::min)?;
        let high_rank = values.len() * 95 / 100;
        let (_, &mut high, _) = values.select_nth_unstable_by(high_rank, f64::total_cmp);
        let mut most_calls = None;
        if measure.applies_to == AppliesTo::RunsWithTokens {
            let runs = sides.iter().flat_map(|side| side.values.iter().zip(side.llm_calls.iter()));
            most_calls = runs.filter(|(value, _)| value.is_some()).filter_map(|(_, calls)| calls).max();
        }
        Some(Self { floor, ceiling: (CEILING_FACTOR * high).max(measure.smallest_step), most_calls })
    }

    /// Each call sends the history again, so a run's tokens can grow with the square of its calls.
    fn ceiling_of(&self, llm_calls: Option<u32>) -> f64 {
        match llm_calls.zip(self.most_calls) {
            Some((calls, most)) if calls > most => {
                self.ceiling * (f64::from(calls) / f64::from(most)).powi(2)
            }
            _ => self.ceiling,
        }
    }
}
