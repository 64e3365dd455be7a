//! Comparing versions of an agent that varies. `variance` is that of one execution, among the trials of its task: an
//! agent that fails one time in ten has 0.1 × 0.9.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal};

use super::distributions::{Z, unseen_share};

/// How far apart the means of two equal versions lie at most, 19 times in 20, when each runs the same tasks this often
/// in all.
pub fn chance_difference(variance: f64, executions: usize) -> f64 {
    Z * standard_error(variance, executions)
}

/// How likely [`paired_rates`](super::paired_rates) is to rule out a drop of `margin` when the versions are equal.
///
/// Trials narrow the interval only so far, since a task that is not in the set could be lost in every trial. With 90
/// tasks that leaves 4.1 points, however many trials they have.
pub fn chance_to_rule_out_drop(variance: f64, tasks: usize, trials: usize, margin: f64) -> f64 {
    let error = standard_error(variance, tasks * trials);
    let room = margin - (Z * error).max(unseen_share(tasks as f64));
    if error == 0.0 { f64::from(room > 0.0) } else { Normal::standard().cdf(room / error) }
}

/// The chance of `hits` or more in `trials`, when each has the chance `rate`.
pub fn chance_of_at_least(hits: usize, trials: usize, rate: f64) -> f64 {
    match (hits.checked_sub(1), Binomial::new(rate, trials as u64)) {
        (Some(fewer), Ok(binomial)) => binomial.sf(fewer as u64),
        _ => 1.0,
    }
}

fn standard_error(variance: f64, executions: usize) -> f64 {
    (2.0 * variance / executions.max(1) as f64).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chances_match_figures_worked_out_by_hand() {
        let is_near = |found: f64, wanted: f64| (found - wanted).abs() < 1e-3;
        // 1.96 × √(0.18 / 30)
        assert!(is_near(chance_difference(0.09, 30), 0.1518));
        // Φ(0.05 / 0.03 − 1.96)
        assert!(is_near(chance_to_rule_out_drop(0.09, 200, 1, 0.05), 0.3846));
        // Φ((0.05 − 3.84 / 93.84) / 0.01414)
        assert!(is_near(chance_to_rule_out_drop(0.09, 90, 10, 0.05), 0.7392));
        assert_eq!([72, 73].map(|tasks| chance_to_rule_out_drop(0.0, tasks, 1, 0.05)), [0.0, 1.0]);
        // 1 − 0.9³ − 3 × 0.1 × 0.9²
        assert!(is_near(chance_of_at_least(2, 3, 0.1), 0.028));
        assert_eq!([0, 1].map(|hits| chance_of_at_least(hits, 3, 0.0)), [1.0, 0.0]);
        assert_eq!(chance_of_at_least(3, 3, 1.0), 1.0);
    }
}
