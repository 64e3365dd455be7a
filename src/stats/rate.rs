//! Shares of runs: one rate, and two independent ones.

use super::difference::Difference;
use super::distributions::{FEWEST_UNITS, Z};
use super::fisher::fisher;
use super::interval::Interval;

/// Wilson's score interval; `None` without trials.
pub fn wilson(hits: f64, trials: f64) -> Option<Interval> {
    if trials.is_nan() || trials <= 0.0 {
        return None;
    }
    let hits = hits.clamp(0.0, trials);
    let spread = Z * (hits * (trials - hits) / trials + Z * Z / 4.0).sqrt();
    let end = |spread: f64| (hits + Z * Z / 2.0 + spread) / (trials + Z * Z);
    Some(Interval {
        low: if hits == 0.0 { 0.0 } else { end(-spread) },
        high: if hits == trials { 1.0 } else { end(spread) },
    })
}

/// Each side is a rate and its number of independent units. Fisher's test and Newcombe's interval.
pub fn unpaired_rates(before: (f64, f64), after: (f64, f64)) -> Option<Difference> {
    let (before_rate, before_units) = before;
    let (after_rate, after_units) = after;
    let before_ends = wilson(before_rate * before_units, before_units)?;
    let after_ends = wilson(after_rate * after_units, after_units)?;
    let hits_and_trials = |rate: f64, units: f64| ((rate * units).round() as u64, units.round() as u64);
    let variance = |rate: f64, units: f64| rate * (1.0 - rate) / units;
    Some(Difference {
        estimate: after_rate - before_rate,
        interval: Some(Interval::of_difference(before_rate, before_ends, after_rate, after_ends)),
        p_value: fisher(hits_and_trials(before_rate, before_units), hits_and_trials(after_rate, after_units)),
        units: before_units.min(after_units),
        standard_error: (variance(before_rate, before_units) + variance(after_rate, after_units)).sqrt(),
        unseen_change: 1.0,
    })
}

/// How many runs in a row without a hit show that hits no longer come at `rate`: the least n for which
/// (1 - rate)^n is at most `alpha`. At a rate of 10% and an `alpha` of 0.05, that is 29 runs.
///
/// It is at least [`FEWEST_UNITS`], since a rate near 1 may itself rest on few runs.
pub fn runs_to_show_absence(rate: f64, alpha: f64) -> u64 {
    let rate = rate.clamp(f64::MIN_POSITIVE, 1.0);
    let runs = alpha.ln() / (-rate).ln_1p();
    runs.ceil().max(FEWEST_UNITS as f64) as u64
}

/// How many further runs without a hit show that hits have stopped, after `hits` of them in the first `runs`.
///
/// If nothing had changed, all the hits would fall among the first runs with a chance of (runs / all runs)^hits. This
/// gives the further runs that bring that chance down to `alpha`. At 0.05, 2 hits in 100 runs take 348 more, and 20
/// hits take 17: a few hits say little about their rate.
pub fn runs_to_outweigh(hits: u64, runs: u64, alpha: f64) -> u64 {
    (runs as f64 * (alpha.powf(-1.0 / hits.max(1) as f64) - 1.0)).ceil() as u64
}

/// The chance that `k` of a task's trials, drawn without replacement, all passed (Yao et al. 2024).
pub fn all_pass(passes: u64, trials: u64, k: u64) -> Option<f64> {
    if trials < k {
        return None;
    }
    Some((0..k).map(|drawn| passes.saturating_sub(drawn) as f64 / (trials - drawn) as f64).product())
}
