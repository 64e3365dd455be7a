//! The same tasks under two versions. A pair is (baseline, candidate), its trials averaged.

use statrs::function::factorial::ln_binomial;

use super::difference::{Difference, differ};
use super::distributions::{FEWEST_UNITS, Z, t_half_width, t_p_value, unseen_share};
use super::interval::Interval;
use super::permutation;

/// Pass rates: exact McNemar and Tango's interval when every outcome is 0 or 1, else as [`paired_means`].
pub fn paired_rates(pairs: &[(f64, f64)]) -> Option<Difference> {
    let sample = PairedDifferences::of(pairs)?;
    let is_binary = |outcome: f64| outcome == 0.0 || outcome == 1.0;
    let mut difference = if pairs.iter().all(|&(before, after)| is_binary(before) && is_binary(after)) {
        let gained = sample.changed.iter().filter(|&&change| change > 0.0).count() as u64;
        let lost = sample.changed.len() as u64 - gained;
        let interval = tango(gained as f64, lost as f64, sample.pairs as f64);
        sample.difference(Some(interval), mcnemar(gained, lost), 1.0)
    } else {
        sample.test(1.0)
    };
    difference.interval =
        difference.interval.map(|ends| Interval { low: ends.low.max(-1.0), high: ends.high.min(1.0) });
    Some(difference)
}

/// A permutation test, and the interval that inverts it. `step` is the least change that could matter,
/// such as one call.
pub fn paired_means(pairs: &[(f64, f64)], step: f64) -> Option<Difference> {
    let sample = PairedDifferences::of(pairs)?;
    let mean_size = |values: &[f64]| values.iter().map(|x| x.abs()).sum::<f64>() / values.len() as f64;
    let unseen_change = if pairs.len() < FEWEST_UNITS {
        // A handful of pairs says nothing about how large a change can be.
        pairs.iter().fold(step, |largest, &(before, after)| largest.max(before).max(after))
    } else if sample.changed.is_empty() {
        step
    } else {
        mean_size(&sample.changed)
    };
    Some(sample.test(unseen_change))
}

/// The exact test on the tasks whose outcome changed: if gains and losses were equally likely, how often would they
/// split this unevenly? With 6 gained and 1 lost, p = 2 × (1 + 7) / 2^7 = 0.125.
pub fn mcnemar(gained: u64, lost: u64) -> f64 {
    let changed = gained + lost;
    let fewer = gained.min(lost);
    // The binomial chance of `fewer`, and from it that of each smaller number.
    let mut term = (ln_binomial(changed, fewer) - changed as f64 * std::f64::consts::LN_2).exp();
    let mut tail = term;
    for k in (1..=fewer).rev() {
        term *= k as f64 / (changed - k + 1) as f64;
        tail += term;
    }
    (2.0 * tail).min(1.0)
}

/// The fewest tasks that would show the pass rate not to drop by `margin`, if tasks go on being gained
/// and lost as in these `tasks`. `None` when they drop by that much. With no tasks, none is taken to change.
pub fn tasks_to_rule_out_drop(gained: u64, lost: u64, tasks: u64, margin: f64) -> Option<u64> {
    const MOST: u64 = 1 << 32;
    let shows = |more: u64| {
        let scale = more as f64 / tasks.max(1) as f64;
        tango(gained as f64 * scale, lost as f64 * scale, more as f64).low > -margin
    };
    let mut too_few = 0;
    let mut enough = MOST;
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        if shows(middle) {
            enough = middle;
        } else {
            too_few = middle;
        }
    }
    (enough < MOST).then_some(enough)
}

/// Tango's (1998) score interval for the difference of paired proportions.
///
/// It holds every true difference `delta` that a score test would not reject. Each end is found by bisection, between
/// the observed difference, which is always inside, and -1 or 1.
fn tango(gained: f64, lost: f64, pairs: f64) -> Interval {
    let rejects = |delta: f64| {
        // The likeliest chance of a loss, if the true difference is `delta`, is the root of a quadratic equation.
        let b = (2.0 * pairs - gained + lost) * delta - gained - lost;
        let root = (b * b + 8.0 * pairs * lost * delta * (1.0 - delta)).max(0.0).sqrt();
        let likeliest_loss = (root - b) / (4.0 * pairs);
        let variance = pairs * (2.0 * likeliest_loss + delta * (1.0 - delta));
        (gained - lost - pairs * delta).powi(2) > Z * Z * variance
    };
    let end = |mut outside: f64| {
        let mut inside = (gained - lost) / pairs;
        for _ in 0..50 {
            let middle = inside.midpoint(outside);
            if rejects(middle) {
                outside = middle;
            } else {
                inside = middle;
            }
        }
        inside
    };
    Interval { low: end(-1.0), high: end(1.0) }
}

struct PairedDifferences {
    pairs: usize,
    /// The differences that are not zero.
    changed: Vec<f64>,
    mean: f64,
    standard_error: f64,
}

impl PairedDifferences {
    fn of(pairs: &[(f64, f64)]) -> Option<Self> {
        if pairs.is_empty() {
            return None;
        }
        let differs = |(before, after): &&(f64, f64)| differ(*before, *after);
        let changed: Vec<f64> = pairs.iter().filter(differs).map(|(before, after)| after - before).collect();
        let count = pairs.len() as f64;
        let mean = changed.iter().fold(0.0, |sum, change| sum + change) / count;
        let squares = changed.iter().map(|change| (change - mean).powi(2)).sum::<f64>()
            + (pairs.len() - changed.len()) as f64 * mean * mean;
        let standard_error = (squares / (count - 1.0).max(1.0) / count).sqrt();
        Some(Self { pairs: pairs.len(), changed, mean, standard_error })
    }

    /// `unseen_change` is how large a change is assumed in the units that a sample of this size could have missed.
    fn test(&self, unseen_change: f64) -> Difference {
        let degrees = self.pairs as f64 - 1.0;
        let student = || Interval::around(self.mean, t_half_width(self.standard_error, degrees));
        let (interval, p_value) = if self.changed.len() > permutation::MOST_CHANGES {
            (student(), t_p_value(self.mean, self.standard_error, degrees))
        } else {
            let (interval, p_value) = permutation::test(&self.changed, self.pairs - self.changed.len());
            (if self.pairs < FEWEST_UNITS { student() } else { interval }, p_value)
        };
        // Pairs that agree do not show that all pairs would.
        let unseen = unseen_share(self.pairs as f64) * unseen_change;
        let wide = if self.pairs < FEWEST_UNITS {
            interval.hull(Interval::around(self.mean, unseen))
        } else {
            interval.at_least(self.mean, unseen)
        };
        self.difference((self.pairs > 1).then_some(wide), p_value, unseen_change)
    }

    fn difference(&self, interval: Option<Interval>, p_value: f64, unseen_change: f64) -> Difference {
        Difference {
            estimate: self.mean,
            interval,
            p_value,
            units: self.pairs as f64,
            standard_error: self.standard_error,
            unseen_change,
        }
    }
}
