//! Means of two independent samples, whose runs may come in clusters such as conversations.

use super::{Difference, Interval, least_p_value, t_half_width, t_p_value, unseen_share};

/// A mean per run, with the spread of its independent units.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SampleMean {
    pub mean: f64,
    /// Kish's effective number: the clusters when they are of one size, and fewer when they are not.
    pub units: f64,
    /// Of one unit.
    variance: f64,
}

impl SampleMean {
    /// From each cluster's (sum, runs); `None` without runs. The variance is the ratio estimator's.
    pub fn of_clusters(clusters: impl Iterator<Item = (f64, f64)> + Clone) -> Option<Self> {
        let (sum, runs, run_squares) = clusters
            .clone()
            .fold((0.0, 0.0, 0.0), |all, (sum, runs)| (all.0 + sum, all.1 + runs, all.2 + runs * runs));
        (runs > 0.0).then(|| {
            let (mean, units) = (sum / runs, runs * runs / run_squares);
            let residuals: f64 = clusters.map(|(sum, runs)| (sum - mean * runs).powi(2)).sum();
            Self::new(mean, units, residuals / run_squares)
        })
    }

    /// From the sum and the sum of squares of independent runs.
    pub fn of_moments(runs: u64, sum: f64, squares: f64) -> Option<Self> {
        let units = runs as f64;
        (runs > 0).then(|| Self::new(sum / units, units, (squares / units - (sum / units).powi(2)).max(0.0)))
    }

    fn new(mean: f64, units: f64, mean_square: f64) -> Self {
        Self { mean, units, variance: if units > 1.0 { mean_square * units / (units - 1.0) } else { 0.0 } }
    }

    fn squares(self) -> f64 {
        self.variance * (self.units - 1.0)
    }
}

/// Welch's test, held back by the pooled one: a small sample that happens to hold none of the rare large
/// values has next to no variance, and Welch alone would call it better. `step` is the least change that
/// could matter, such as one call.
pub fn unpaired_means(before: SampleMean, after: SampleMean, step: f64) -> Difference {
    let estimate = after.mean - before.mean;
    let (units, fewer) = (before.units + after.units, before.units.min(after.units));
    let (first, second) = (before.variance / before.units, after.variance / after.units);
    let welch_error = (first + second).sqrt();
    let welch_degrees = (first + second).powi(2)
        / (first * first / (before.units - 1.0) + second * second / (after.units - 1.0));

    let weight = 1.0 / before.units + 1.0 / after.units;
    let pooled_error = ((before.squares() + after.squares()) / (units - 2.0).max(1.0) * weight).sqrt();
    let half_width = t_half_width(welch_error, welch_degrees).max(t_half_width(pooled_error, units - 2.0));
    let p_value = t_p_value(estimate, welch_error, welch_degrees)
        .max(t_p_value(estimate, pooled_error, units - 2.0))
        .max(least_p_value(before.units, after.units));
    let bounded = fewer >= 2.0;
    Difference {
        estimate,
        interval: bounded
            .then(|| Interval::around(estimate, half_width).at_least(estimate, unseen_share(fewer) * step)),
        p_value: if bounded { p_value } else { 1.0 },
        units: fewer,
        standard_error: welch_error.max(pooled_error),
        unseen_change: step,
    }
}
