//! Medians and tails, from order statistics alone: nothing is resampled.

use statrs::distribution::{ContinuousCDF, Normal};

use super::{ALPHA, Difference, FEWEST_UNITS, Interval, Z, least_p_value, unseen_share, wilson};

/// One side's values in order, and how many independent units they come from.
pub struct Ranked {
    values: Vec<f64>,
    units: f64,
}

impl Ranked {
    pub fn new(mut values: Vec<f64>, units: f64) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        (!values.is_empty()).then_some(Self { values, units })
    }

    /// Interpolates between neighbours, as NumPy does by default.
    pub fn quantile(&self, level: f64) -> f64 {
        let place = level.clamp(0.0, 1.0) * (self.values.len() - 1) as f64;
        let (below, above) = (self.values[place.floor() as usize], self.values[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }

    /// For a level of one half or more.
    fn interval(&self, level: f64) -> Option<Interval> {
        let levels = wilson(level * self.units, self.units).filter(|_| self.units >= FEWEST_UNITS as f64)?;
        let last = (self.values.len() - 1) as f64;
        let low = self.values[(levels.low * last).floor() as usize];
        let high = self.values[(levels.high * last).ceil() as usize];
        // Even the largest value is only known to lie above this level. Past it, assume an exponential tail.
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
    let bounded = |side: &Ranked| Some((side.quantile(level), side.interval(level)?));
    let interval = bounded(before)
        .zip(bounded(after))
        .map(|(before, after)| Interval::of_difference(before, after).hull(unseen));
    let toward_zero =
        |ends: Interval| if estimate > 0.0 { estimate - ends.low } else { ends.high - estimate };
    let standard_error = interval.map_or(0.0, |ends| toward_zero(ends) / Z);
    let p_value =
        if standard_error > 0.0 { 2.0 * Normal::standard().sf(estimate.abs() / standard_error) } else { 1.0 };
    // Of n pairs, all move the same way by chance twice in 2^n.
    let least =
        if is_paired { (1.0 - units).exp2().min(1.0) } else { least_p_value(before.units, after.units) };
    let p_value = p_value.max(least);
    Difference { estimate, interval, p_value, units, standard_error, unseen_change: step }
}
