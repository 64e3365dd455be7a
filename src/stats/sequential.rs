//! A test of two means that may be repeated after every run: the mixture sequential probability ratio test (Robbins
//! 1970; Johari, Koomen, Pekelis and Walsh 2017).
//!
//! The evidence is the likelihood ratio, averaged over differences of about one standard deviation. Where the means are
//! equal, it passes 1 / alpha at any time with a chance of at most alpha. That is exact for normal values of known
//! variance, and nearly so for others.

/// With fewer units on a side, its variance is too rough.
const MIN_UNITS: usize = 20;

/// The values of some runs, added up by unit.
pub struct UnitMeans {
    pub mean: f64,
    units: f64,
    /// Of one unit, so that the mean's is this over `units`.
    variance: f64,
}

impl UnitMeans {
    /// Each unit is the sum of its values and their number. `None` with too few units to test.
    pub fn of(units: &[(f64, f64)]) -> Option<Self> {
        if units.len() < MIN_UNITS {
            return None;
        }
        let count = units.len() as f64;
        let values: f64 = units.iter().map(|(_, values)| values).sum();
        let mean = units.iter().map(|(sum, _)| sum).sum::<f64>() / values;
        let squares: f64 = units.iter().map(|(sum, values)| (sum - mean * values).powi(2)).sum();
        Some(Self { mean, units: count, variance: squares / (count - 1.0) / (values / count).powi(2) })
    }

    /// Whether this mean is above the other by more than `margin`.
    pub fn is_clearly_above(&self, other: &Self, margin: f64, alpha: f64) -> bool {
        let excess = self.mean - other.mean - margin;
        if excess <= 0.0 {
            return false;
        }
        // A small side may not have met its rare large values yet. The pooled variance allows for those.
        let effective_units = 1.0 / (1.0 / self.units + 1.0 / other.units);
        let pooled = (self.variance * self.units + other.variance * other.units) / (self.units + other.units);
        let variance =
            (self.variance / self.units + other.variance / other.units).max(pooled / effective_units);
        // Student's counterpart of z² / 2, since the variance is an estimate.
        let degrees = self.units.min(other.units) - 1.0;
        let half_square = degrees / 2.0 * (excess * excess / variance / degrees).ln_1p();
        let evidence =
            half_square * effective_units / (1.0 + effective_units) - effective_units.ln_1p() / 2.0;
        evidence >= -alpha.ln()
    }
}
