//! Medians and tails, from order statistics alone: nothing is resampled.

use statrs::distribution::{ContinuousCDF, Normal};

use super::difference::Difference;
use super::distributions::{ALPHA, FEWEST_UNITS, Z, least_p_value, unseen_share};
use super::interval::Interval;
use super::rate::wilson;

/// One side's values in order, and how many independent units they come from.
pub struct Ranked {
    values: Vec<f64>,
    units: f64,
}

impl Ranked {
    pub fn new(mut values: Vec<f64>, units: f64) -> Option<Self> {
        if values.is_empty() {
            return None;
        }
        values.sort_unstable_by(f64::total_cmp);
        Some(Self { values, units })
    }

    /// Interpolates between neighbours, as NumPy does by default.
    pub fn quantile(&self, level: f64) -> f64 {
        let place = level.clamp(0.0, 1.0) * (self.values.len() - 1) as f64;
        let below = self.values[place.floor() as usize];
        let above = self.values[place.ceil() as usize];
        below + (above - below) * place.fract()
    }

    /// The interval of a quantile, for a `level` of one half or more.
    ///
    /// The share of the values that lie below the true quantile is itself a rate, and has Wilson's interval. For the
    /// median of 100 units that is 40% to 60%, so the ends are the values at those two levels.
    fn interval(&self, level: f64) -> Option<Interval> {
        if self.units < FEWEST_UNITS as f64 {
            return None;
        }
        let levels = wilson(level * self.units, self.units)?;
        let last = (self.values.len() - 1) as f64;
        let low = self.values[(levels.low * last).floor() as usize];
        let high = self.values[(levels.high * last).ceil() as usize];
        // Few units say little about a far tail: the largest of 20 is only known to lie above the true 83% quantile.
        // For a higher level than that, the upper end is stretched as if the tail were exponential.
        let reached = (ALPHA / 2.0).powf(1.0 / self.units);
        let stretch = ((2.0 - 2.0 * level).ln() / (2.0 - 2.0 * reached).ln()).max(1.0);
        let median = self.quantile(0.5);
        Some(Interval { low, high: median + (high - median) * stretch })
    }
}

/// The difference of two quantiles. The p-value is read off the interval, so the two agree.
pub fn quantile_difference(
    before: &Ranked,
    after: &Ranked,
    level: f64,
    step: f64,
    is_paired: bool,
) -> Difference {
    let estimate = after.quantile(level) - before.quantile(level);
    let units = before.units.min(after.units);
    // Units that all moved alike do not show that every unit would.
    let unseen = Interval::around(estimate, unseen_share(units) * estimate.abs().max(step));
    let interval = match (before.interval(level), after.interval(level)) {
        (Some(before_ends), Some(after_ends)) => {
            let ends = Interval::of_difference(
                before.quantile(level),
                before_ends,
                after.quantile(level),
                after_ends,
            );
            Some(ends.hull(unseen))
        }
        _ => None,
    };
    // The interval is not symmetric. The half that faces zero decides whether the difference is significant.
    let standard_error = match interval {
        Some(ends) if estimate > 0.0 => (estimate - ends.low) / Z,
        Some(ends) => (ends.high - estimate) / Z,
        None => 0.0,
    };
    let p_value =
        if standard_error > 0.0 { 2.0 * Normal::standard().sf(estimate.abs() / standard_error) } else { 1.0 };
    // The p-value cannot be below the chance that all n pairs move the same way, which is 2 / 2^n.
    let least =
        if is_paired { (1.0 - units).exp2().min(1.0) } else { least_p_value(before.units, after.units) };
    let p_value = p_value.max(least);
    Difference { estimate, interval, p_value, units, standard_error, unseen_change: step }
}
