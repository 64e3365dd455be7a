//! Intervals and tests on plain numbers. Intervals are 95% and p-values two-sided.

mod paired;
mod quantile;
mod rate;
mod subsets;
#[cfg(test)]
mod tests;
mod unpaired;

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};
use statrs::function::factorial::ln_binomial;

pub use self::{paired::*, quantile::*, rate::*, unpaired::*};

/// A test "says so" below this.
pub const ALPHA: f64 = 0.05;
/// The normal quantile of a 95% interval.
const Z: f64 = 1.959_963_984_540_054;
/// The normal quantile of 80% power.
const Z_POWER: f64 = 0.841_621_233_572_914;
/// With fewer units than this, no distribution-free 95% interval exists: 2 / 2^5 is above 0.05.
pub const FEWEST_UNITS: usize = 6;

/// Candidate minus baseline, and how sure that is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Difference {
    pub estimate: f64,
    /// `None` when the units are too few to bound it.
    pub interval: Option<Interval>,
    pub p_value: f64,
    /// The pairs, or the units of the smaller side.
    units: f64,
    standard_error: f64,
    /// The size of a change that the sample could have missed altogether.
    unseen_change: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Difference {
    /// A handful of units that happen to agree shows no such thing.
    pub fn is_within(&self, margin: f64) -> bool {
        let inside = |Interval { low, high }| -margin < low && high < margin;
        self.units >= FEWEST_UNITS as f64 && self.interval.is_some_and(inside)
    }

    /// About how many units would put the interval inside `margin`, or give the test 80% power at
    /// `alpha`, if the estimate and the spread stay as they are.
    pub fn units_to_settle(&self, margin: f64, alpha: f64) -> Option<u64> {
        let size = self.estimate.abs();
        let to_narrow = |z: f64, width: f64| self.units * (z * self.standard_error / width).powi(2);
        let to_be_same = (size < margin).then(|| {
            let room = margin - size;
            to_narrow(Z, room).max(Z * Z * (self.unseen_change / room - 1.0))
        });
        let to_differ = (size > 0.0).then(|| {
            let z = Normal::standard().inverse_cdf(1.0 - alpha / 2.0);
            to_narrow(z + Z_POWER, size).max((2.0 / alpha).log2())
        });
        let fewest = to_be_same.into_iter().chain(to_differ).reduce(f64::min)?;
        Some(fewest.max(self.units + 1.0).max(FEWEST_UNITS as f64).ceil() as u64)
    }
}

impl Interval {
    fn around(centre: f64, half_width: f64) -> Self {
        Self { low: centre - half_width, high: centre + half_width }
    }

    fn hull(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Reaches at least `half_width` from `centre`, except that an end which is clear of zero stays so:
    /// the interval must not take back what the test has shown.
    fn at_least(self, centre: f64, half_width: f64) -> Self {
        let wide = self.hull(Self::around(centre, half_width));
        Self {
            low: if self.low > 0.0 && wide.low <= 0.0 { self.low } else { wide.low },
            high: if self.high < 0.0 && wide.high >= 0.0 { self.high } else { wide.high },
        }
    }

    /// Of `after - before`, from each one's own interval (Newcombe 1998; Zou and Donner 2008).
    fn of_difference((before, first): (f64, Self), (after, second): (f64, Self)) -> Self {
        Self {
            low: after - before - (after - second.low).hypot(first.high - before),
            high: after - before + (second.high - after).hypot(before - first.low),
        }
    }
}

/// Holm's step-down correction; the results are in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut corrected = vec![1.0; p_values.len()];
    let mut highest: f64 = 0.0;
    for (rank, at) in order.into_iter().enumerate() {
        highest = highest.max(p_values[at] * (p_values.len() - rank) as f64);
        corrected[at] = highest.min(1.0);
    }
    corrected
}

/// The largest share of units that could behave otherwise, when none of `units` did: Wilson's bound for 0.
fn unseen_share(units: f64) -> f64 {
    Z * Z / (units + Z * Z)
}

/// No reshuffling of so few units between two sides can give a smaller p-value.
fn least_p_value(first_units: f64, second_units: f64) -> f64 {
    let (first, second) = (first_units.round() as u64, second_units.round() as u64);
    (2.0 * (-ln_binomial(first + second, first)).exp()).min(1.0)
}

fn student(degrees: f64) -> StudentsT {
    // Past this it is the normal curve to four places, and its inverse converges slowly.
    let degrees = if degrees.is_nan() { 1.0 } else { degrees.clamp(1.0, 10_000.0) };
    StudentsT::new(0.0, 1.0, degrees).expect("the degrees of freedom are positive")
}

fn t_half_width(standard_error: f64, degrees: f64) -> f64 {
    standard_error * student(degrees).inverse_cdf(1.0 - ALPHA / 2.0)
}

fn t_p_value(estimate: f64, standard_error: f64, degrees: f64) -> f64 {
    match (estimate / standard_error).abs() {
        t if t.is_nan() => 1.0,
        t if t > 1e6 => 0.0,
        t => (2.0 * student(degrees).sf(t)).min(1.0),
    }
}
