//! Shares of runs: one rate, and two independent ones.

use super::{Difference, FEWEST_UNITS, Interval, Z};

/// Wilson's score interval; `None` without trials.
pub fn wilson(hits: f64, trials: f64) -> Option<Interval> {
    (trials > 0.0).then(|| {
        let hits = hits.clamp(0.0, trials);
        let spread = Z * (hits * (trials - hits) / trials + Z * Z / 4.0).sqrt();
        let end = |spread: f64| (hits + Z * Z / 2.0 + spread) / (trials + Z * Z);
        Interval {
            low: if hits == 0.0 { 0.0 } else { end(-spread) },
            high: if hits == trials { 1.0 } else { end(spread) },
        }
    })
}

/// Each side is a rate and its number of independent units. Fisher's test and Newcombe's interval.
pub fn unpaired_rates(before: (f64, f64), after: (f64, f64)) -> Option<Difference> {
    let bounded = |(rate, units): (f64, f64)| Some((rate, wilson(rate * units, units)?));
    let whole = |(rate, units): (f64, f64)| ((rate * units).round() as u64, units.round() as u64);
    let variance = |(rate, units): (f64, f64)| rate * (1.0 - rate) / units;
    Some(Difference {
        estimate: after.0 - before.0,
        interval: Some(Interval::of_difference(bounded(before)?, bounded(after)?)),
        p_value: fisher(whole(before), whole(after)),
        units: before.1.min(after.1),
        standard_error: (variance(before) + variance(after)).sqrt(),
        unseen_change: 1.0,
    })
}

/// Fisher's exact test on two (hits, trials): the chance of a table no likelier than this one.
pub fn fisher(first: (u64, u64), second: (u64, u64)) -> f64 {
    let (seen, hits) = (first.0.min(first.1), first.0.min(first.1) + second.0.min(second.1));
    let (fewest, most) = (hits.saturating_sub(second.1), hits.min(first.1));
    let mode = ((hits + 1) as f64 * (first.1 + 1) as f64 / (first.1 + second.1 + 2) as f64) as u64;
    let mode = mode.clamp(fewest, most);
    // The odds of `k + 1` hits on the first side against `k`.
    let odds = |k: u64| {
        (first.1 - k) as f64 * (hits - k) as f64 / ((k + 1) as f64 * (second.1 + k + 1 - hits) as f64)
    };
    // Walking out from the mode needs no factorials, and ends where the weights vanish.
    let walk = |weight: &mut f64, (k, step): (u64, f64)| {
        *weight *= step;
        (*weight > f64::MIN_POSITIVE).then_some((k, *weight))
    };
    let above = (mode..most).map(|k| (k + 1, odds(k))).scan(1.0, walk);
    let below = (fewest..mode).rev().map(|k| (k, 1.0 / odds(k))).scan(1.0, walk);
    let weights: Vec<(u64, f64)> = above.chain(below).chain([(mode, 1.0)]).collect();
    let observed = weights.iter().find(|(k, _)| *k == seen).map_or(0.0, |(_, weight)| *weight);
    let up_to = |limit: f64| weights.iter().map(|(_, w)| if *w <= limit { *w } else { 0.0 }).sum::<f64>();
    (up_to(observed * (1.0 + 1e-7)) / up_to(f64::INFINITY)).min(1.0)
}

/// How many runs in a row without a hit have a chance under `alpha`, if hits still come at `rate`. It is never
/// a mere handful, since a rate near 1 may itself rest on few runs.
pub fn runs_to_show_absence(rate: f64, alpha: f64) -> u64 {
    (alpha.ln() / (-rate.clamp(f64::MIN_POSITIVE, 1.0)).ln_1p()).ceil().max(FEWEST_UNITS as f64) as u64
}

/// How many further runs without a hit leave a chance under `alpha` that all `hits` fell among the first `runs`
/// by luck. It needs no rate, and so allows for how little a few hits tell.
pub fn runs_to_outweigh(hits: u64, runs: u64, alpha: f64) -> u64 {
    (runs as f64 * (alpha.powf(-1.0 / hits.max(1) as f64) - 1.0)).ceil() as u64
}

/// The chance that `k` of a task's trials, drawn without replacement, all passed (Yao et al. 2024).
pub fn all_pass(passes: u64, trials: u64, k: u64) -> Option<f64> {
    (trials >= k)
        .then(|| (0..k).map(|drawn| passes.saturating_sub(drawn) as f64 / (trials - drawn) as f64).product())
}
