//! The result of comparing two sides.

use statrs::distribution::{ContinuousCDF, Normal};

use super::distributions::{FEWEST_UNITS, Z, Z_POWER};
use super::interval::Interval;

/// Candidate minus baseline, and how sure that is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Difference {
    pub estimate: f64,
    /// `None` when the units are too few to bound it.
    pub interval: Option<Interval>,
    pub p_value: f64,
    /// The pairs, or the units of the smaller side.
    pub(super) units: f64,
    pub(super) standard_error: f64,
    /// The size of a change that the sample could have missed altogether.
    pub(super) unseen_change: f64,
}

impl Difference {
    /// Whether the difference is shown to be smaller than `margin`. Too few units never show that, even if they agree.
    pub fn is_within(&self, margin: f64) -> bool {
        let inside = |Interval { low, high }| -margin < low && high < margin;
        self.units >= FEWEST_UNITS as f64 && self.interval.is_some_and(inside)
    }

    /// About how many units would settle the comparison, if the estimate and the spread stay as they are. It is the
    /// smaller of two numbers: those that would put the interval inside `margin`, and those that would give the test
    /// 80% power at `alpha`.
    pub fn units_to_settle(&self, margin: f64, alpha: f64) -> Option<u64> {
        let size = self.estimate.abs();
        let mut ways_to_settle = Vec::new();
        if size < margin {
            let room = margin - size;
            // The interval also allows for changes that no unit showed. This solves `unseen_share` for the units.
            let to_rule_out_unseen = Z * Z * (self.unseen_change / room - 1.0);
            ways_to_settle.push(self.units_to_narrow(Z, room).max(to_rule_out_unseen));
        }
        if size > 0.0 {
            let z = Normal::standard().inverse_cdf(1.0 - alpha / 2.0);
            // A permutation test on n pairs cannot give a p-value below 2 / 2^n.
            let to_reach_alpha = (2.0 / alpha).log2();
            ways_to_settle.push(self.units_to_narrow(z + Z_POWER, size).max(to_reach_alpha));
        }
        let fewest = ways_to_settle.into_iter().reduce(f64::min)?;
        Some(fewest.max(self.units + 1.0).max(FEWEST_UNITS as f64).ceil() as u64)
    }

    /// With how many units `z` standard errors would come to `width`.
    fn units_to_narrow(&self, z: f64, width: f64) -> f64 {
        self.units * (z * self.standard_error / width).powi(2)
    }
}

/// Whether two means differ by more than rounding. If the values have no spread, a test finds even rounding significant.
pub fn differ(before: f64, after: f64) -> bool {
    (after - before).abs() > 1e-12 * before.abs()
}
