//! The level of every test, and the bounds and distributions that several of them share.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::factorial::ln_binomial;

/// A p-value below this is significant.
pub const ALPHA: f64 = 0.05;
/// The normal quantile of a 95% interval.
pub const Z: f64 = 1.959_963_984_540_054;
/// The normal quantile of 80% power.
pub const Z_POWER: f64 = 0.841_621_233_572_914;
/// With fewer units than this, no distribution-free 95% interval exists: 2 / 2^5 is above 0.05.
pub const FEWEST_UNITS: usize = 6;

/// The largest share of all units that could show something which none of these `units` showed. It is the upper end
/// of Wilson's interval for 0 hits: when 20 tasks are all unchanged, 16% of such tasks may still change.
pub fn unseen_share(units: f64) -> f64 {
    Z * Z / (units + Z * Z)
}

/// The smallest p-value that a permutation test could give for two sides of these sizes. Six units can be split into
/// three and three in 20 ways, so even the most extreme split has p = 2/20.
pub fn least_p_value(first_units: f64, second_units: f64) -> f64 {
    let (first, second) = (first_units.round() as u64, second_units.round() as u64);
    (2.0 * (-ln_binomial(first + second, first)).exp()).min(1.0)
}

fn student(degrees: f64) -> StudentsT {
    // Past this it is the normal curve to four places, and its inverse converges slowly.
    let degrees = if degrees.is_nan() { 1.0 } else { degrees.clamp(1.0, 10_000.0) };
    StudentsT::new(0.0, 1.0, degrees).expect("the degrees of freedom are positive")
}

pub fn t_half_width(standard_error: f64, degrees: f64) -> f64 {
    standard_error * student(degrees).inverse_cdf(1.0 - ALPHA / 2.0)
}

pub fn t_p_value(estimate: f64, standard_error: f64, degrees: f64) -> f64 {
    let t = (estimate / standard_error).abs();
    if t.is_nan() {
        // No difference and no spread.
        1.0
    } else if t > 1e6 {
        0.0
    } else {
        (2.0 * student(degrees).sf(t)).min(1.0)
    }
}
