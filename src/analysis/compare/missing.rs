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

use std::fmt;

use serde::Serialize;

use super::design::{Grouped, Units};
use super::measure::Measure;
use super::{Design, Scale};
use crate::analysis::Summary;
use crate::stats::Ranked;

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
pub struct Leeway {
    pub down: f64,
    pub up: f64,
    /// 0 when both sides lack the same share of their runs, and 1 when only one side lacks any.
    pub one_sidedness: f64,
}

/// What one measure lacks under each version.
pub struct Gaps {
    pub runs: MissingRuns,
    /// `None` when nothing is missing, or everything.
    sides: Option<[Side; 2]>,
    ceiling: f64,
}

struct Side {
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

impl Gaps {
    pub fn of(units: &Units, measure: &Measure, known_runs: [u64; 2]) -> Self {
        let [baseline, candidate] = [0, 1].map(|side| {
            let runs = &units.sides[side].runs;
            let is_whole = known_runs[side] == runs.len() as u64;
            let lacking =
                if is_whole { 0 } else { runs.iter().filter(|run| measure.is_missing_from(run)).count() };
            lacking as u64 + units.absent_runs[side]
        });
        let mut gaps = Self { runs: MissingRuns { baseline, candidate }, sides: None, ceiling: 0.0 };
        if baseline + candidate > 0
            && !known_runs.contains(&0)
            && let Some(plausible) = Plausible::of(units, measure)
        {
            gaps.sides = Some([0, 1].map(|side| Side::of(units, side, measure, &plausible)));
            gaps.ceiling = plausible.ceiling;
        }
        gaps
    }

    pub fn around_mean(&self, difference: Option<f64>) -> Leeway {
        let (Some([before, after]), Some(difference)) = (&self.sides, difference) else {
            return Leeway::default();
        };
        self.leeway(after.least_mean - before.most_mean, difference, after.most_mean - before.least_mean)
    }

    /// With a tenth of the runs missing, the true median lies between the 44th and 56th percentile of the rest.
    pub fn around_quantile(&self, ranked: [&Ranked; 2], level: f64) -> Leeway {
        let Some(sides) = &self.sides else { return Leeway::default() };
        let [(least_before, most_before), (least_after, most_after)] = [0, 1].map(|side| {
            let (missing, ranked) = (sides[side].missing_share, ranked[side]);
            let highest_level = level / (1.0 - missing);
            let most = if highest_level < 1.0 { ranked.quantile(highest_level) } else { self.ceiling };
            (ranked.quantile((level - missing) / (1.0 - missing)), most)
        });
        let difference = ranked[1].quantile(level) - ranked[0].quantile(level);
        self.leeway(least_after - most_before, difference, most_after - least_before)
    }

    fn leeway(&self, lowest: f64, difference: f64, highest: f64) -> Leeway {
        let [before, after] =
            self.sides.as_ref().map_or([0.0; 2], |sides| sides.each_ref().map(|it| it.missing_share));
        Leeway {
            down: (difference - lowest).max(0.0),
            up: (highest - difference).max(0.0),
            one_sidedness: (after - before).abs() / (after + before).max(f64::MIN_POSITIVE),
        }
    }
}

impl Side {
    fn of(units: &Units, side: usize, measure: &Measure, plausible: &Plausible) -> Self {
        let grouped = &units.sides[side];
        let (mut weights, mut missing, mut least, mut most) = (0.0, 0.0, 0.0, 0.0);
        for (run, weight) in grouped.runs.iter().zip(weights_of(grouped, units.design)) {
            let (low, high) = match (measure.read)(run) {
                Some(value) => (value, value),
                None if measure.is_missing_from(run) => {
                    missing += weight;
                    (plausible.floor, plausible.ceiling_of(run))
                }
                None => continue,
            };
            weights += weight;
            least += weight * low;
            most += weight * high;
        }
        let absent = units.absent_weight(side);
        let all = weights + absent;
        Self {
            missing_share: (missing + absent) / all,
            least_mean: (least + absent * plausible.floor) / all,
            most_mean: (most + absent * plausible.ceiling) / all,
        }
    }
}

/// In a paired design each task weighs 1, however many trials it had.
fn weights_of(grouped: &Grouped, design: Design) -> Vec<f64> {
    let Some(task_of) = grouped.unit_of.as_ref().filter(|_| design == Design::Paired) else {
        return vec![1.0; grouped.runs.len()];
    };
    let mut trials = vec![0.0; grouped.units];
    task_of.iter().for_each(|&task| trials[task as usize] += 1.0);
    task_of.iter().map(|&task| 1.0 / trials[task as usize]).collect()
}

impl Plausible {
    fn of(units: &Units, measure: &Measure) -> Option<Self> {
        if measure.scale == Scale::Rate {
            return Some(Self { floor: 0.0, ceiling: 1.0, most_calls: None });
        }
        let runs = || units.sides.iter().flat_map(|side| &side.runs);
        let mut values: Vec<f64> = runs().filter_map(|run| (measure.read)(run)).collect();
        let floor = values.iter().copied().reduce(f64::min)?;
        let high_rank = values.len() * 95 / 100;
        let high = *values.select_nth_unstable_by(high_rank, f64::total_cmp).1;
        let showing = runs().filter(|run| measure.counts_tokens && (measure.read)(run).is_some());
        Some(Self {
            floor,
            ceiling: (CEILING_FACTOR * high).max(measure.scale.step()),
            most_calls: showing.filter_map(|run| run.totals.llm_calls).max(),
        })
    }

    /// Each call sends the history again, so a run's tokens can grow with the square of its calls.
    fn ceiling_of(&self, run: &Summary) -> f64 {
        match run.totals.llm_calls.zip(self.most_calls) {
            Some((calls, most)) if calls > most => {
                self.ceiling * (f64::from(calls) / f64::from(most)).powi(2)
            }
            _ => self.ceiling,
        }
    }
}
