//! Means of two independent samples, whose runs may come in clusters such as conversations.

use super::difference::{Difference, differ};
use super::distributions::{least_p_value, t_half_width, t_p_value, unseen_share};
use super::interval::Interval;

/// A mean per run, with the spread of its independent units.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SampleMean {
    pub mean: f64,
    /// Kish's effective number: the clusters when they are of one size, and fewer when they are not.
    pub units: f64,
    /// The variance of one unit.
    variance: f64,
}

impl SampleMean {
    /// From each cluster's (sum, runs); `None` without runs. The variance is the ratio estimator's.
    pub fn of_clusters(clusters: impl Iterator<Item = (f64, f64)> + Clone) -> Option<Self> {
        let mut all_sum = 0.0;
        let mut all_runs = 0.0;
        let mut squared_sizes = 0.0;
        for (sum, runs) in clusters.clone() {
            all_sum += sum;
            all_runs += runs;
            squared_sizes += runs * runs;
        }
        if all_runs == 0.0 {
            return None;
        }
        let mean = all_sum / all_runs;
        let units = all_runs * all_runs / squared_sizes;
        let squared_residuals: f64 = clusters.map(|(sum, runs)| (sum - mean * runs).powi(2)).sum();
        Some(Self::new(mean, units, squared_residuals / squared_sizes))
    }

    /// From the sum and the sum of squares of independent runs.
    pub fn of_moments(runs: u64, sum: f64, squares: f64) -> Option<Self> {
        if runs == 0 {
            return None;
        }
        let units = runs as f64;
        let mean = sum / units;
        Some(Self::new(mean, units, (squares / units - mean.powi(2)).max(0.0)))
    }

    /// Applies Bessel's correction to the mean squared deviation.
    fn new(mean: f64, units: f64, mean_square: f64) -> Self {
        Self { mean, units, variance: if units > 1.0 { mean_square * units / (units - 1.0) } else { 0.0 } }
    }

    /// The sum of the squared deviations.
    fn squares(self) -> f64 {
        self.variance * (self.units - 1.0)
    }
}

/// Welch's t-test and the pooled t-test, and of the two the wider interval and the larger p-value.
///
/// Welch's alone is not safe. If one run in fifty loops 40 times, a side of ten runs will often hold no such run. It
/// then has a low mean and next to no variance, and Welch's test calls it better. The pooled test gives it the other
/// side's variance.
///
/// `step` is the least change that could matter, such as one call.
pub fn unpaired_means(before: SampleMean, after: SampleMean, step: f64) -> Difference {
    let estimate = if differ(before.mean, after.mean) { after.mean - before.mean } else { 0.0 };
    let units = before.units + after.units;
    let fewer = before.units.min(after.units);
    // The variance of each side's mean.
    let first = before.variance / before.units;
    let second = after.variance / after.units;
    let welch_error = (first + second).sqrt();
    let welch_degrees = (first + second).powi(2)
        / (first * first / (before.units - 1.0) + second * second / (after.units - 1.0));

    let weight = 1.0 / before.units + 1.0 / after.units;
    let pooled_error = ((before.squares() + after.squares()) / (units - 2.0).max(1.0) * weight).sqrt();
    let half_width = t_half_width(welch_error, welch_degrees).max(t_half_width(pooled_error, units - 2.0));
    let p_value = t_p_value(estimate, welch_error, welch_degrees)
        .max(t_p_value(estimate, pooled_error, units - 2.0))
        .max(least_p_value(before.units, after.units));
    let interval = Interval::around(estimate, half_width).at_least(estimate, unseen_share(fewer) * step);
    // A side with one unit shows nothing of its spread.
    let shows_spread = fewer >= 2.0;
    Difference {
        estimate,
        interval: shows_spread.then_some(interval),
        p_value: if shows_spread { p_value } else { 1.0 },
        units: fewer,
        standard_error: welch_error.max(pooled_error),
        unseen_change: step,
    }
}
