//! A failure rate by a judge that errs, corrected by people's checks of some of its verdicts.
//!
//! ```text
//! the judge     runs   checked   people failed    so, of all its runs
//! failed         200        50        40          200 × 40/50 = 160
//! passed         800        20         2          800 ×  2/20 =  80      240 of 1,000, where the judge says 200
//! ```
//!
//! Each verdict is a stratum (Begg and Greenes 1983). So people may check one verdict far more often than the other, as
//! long as they pick at random within it. The better-known correction by sensitivity and specificity (Rogan and Gladen
//! 1978) is biased then, and divides by nearly zero for a poor judge. Here a useless judge only leaves the interval as
//! wide as the checks alone would make it.

use statrs::distribution::{Beta, ContinuousCDF};

use super::distributions::ALPHA;
use super::interval::Interval;

/// The runs to which the judge gave one verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct CheckedRuns {
    pub runs: u64,
    /// Those of them that people scored too.
    pub checked: u64,
    /// Those of the checked that people failed.
    pub failed: u64,
}

/// The share of runs that people would fail. `None` if the judge gave a verdict of which they checked no run.
pub fn corrected_rate(judge_failed: CheckedRuns, judge_passed: CheckedRuns) -> Option<(f64, Interval)> {
    let all_runs = judge_failed.runs + judge_passed.runs;
    let (weight, weight_ends) = share(judge_failed.runs, all_runs)?;
    // A verdict that was never given has no weight. It counts as right, for the chance that further runs would get it.
    let of_verdict = |verdict: CheckedRuns, if_right: f64| match verdict.runs {
        0 => Some((if_right, Interval { low: 0.0, high: 1.0 })),
        _ => share(verdict.failed, verdict.checked),
    };
    let (of_failed, of_failed_ends) = of_verdict(judge_failed, 1.0)?;
    let (of_passed, of_passed_ends) = of_verdict(judge_passed, 0.0)?;
    let rate = weight * of_failed + (1.0 - weight) * of_passed;

    // How far the rate moves as each of the three shares goes to its ends. These add in squares (Zou and Donner 2008).
    let moves = [
        (weight, of_failed, of_failed_ends),
        (1.0 - weight, of_passed, of_passed_ends),
        (of_failed - of_passed, weight, weight_ends),
    ]
    .map(|(slope, value, ends)| (slope * (ends.low - value), slope * (ends.high - value)));
    let down: f64 = moves.iter().map(|(one, other)| one.min(*other).powi(2)).sum();
    let up: f64 = moves.iter().map(|(one, other)| one.max(*other).powi(2)).sum();
    let ends = Interval { low: (rate - down.sqrt()).max(0.0), high: (rate + up.sqrt()).min(1.0) };

    // With a handful of checks that sum is too narrow on one side: for three of each verdict it covered 92%. So it is
    // widened to the interval of one plain sample that would be as precise (Korn and Graubard 1998).
    let variance_of = |share: f64, trials: u64| share * (1.0 - share) / trials.max(1) as f64;
    let variance = weight.powi(2) * variance_of(of_failed, judge_failed.checked)
        + (1.0 - weight).powi(2) * variance_of(of_passed, judge_passed.checked)
        + (of_failed - of_passed).powi(2) * variance_of(weight, all_runs);
    let equal_trials = if variance > 0.0 {
        rate * (1.0 - rate) / variance
    } else {
        // People failed all or none, so only the weights tell (Kish 1965).
        let part = |weight: f64, verdict: CheckedRuns| weight.powi(2) / verdict.checked.max(1) as f64;
        1.0 / (part(weight, judge_failed) + part(1.0 - weight, judge_passed))
    };
    Some((rate, ends.hull(exact_interval(rate * equal_trials, (1.0 - rate) * equal_trials))))
}

fn share(hits: u64, trials: u64) -> Option<(f64, Interval)> {
    (trials > 0).then(|| (hits as f64 / trials as f64, exact_interval(hits as f64, (trials - hits) as f64)))
}

/// Clopper and Pearson's. Wilson's is too narrow for a rare failure among few checks.
fn exact_interval(hits: f64, misses: f64) -> Interval {
    // There is no such distribution without hits, or without misses. That end is then the end of the scale.
    let low = Beta::new(hits, misses + 1.0).map_or(0.0, |beta| beta.inverse_cdf(ALPHA / 2.0));
    let high = Beta::new(hits + 1.0, misses).map_or(1.0, |beta| beta.inverse_cdf(1.0 - ALPHA / 2.0));
    Interval { low, high }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::stats::wilson;

    #[test]
    fn the_worked_example_holds_and_an_unchecked_verdict_gives_no_rate() {
        let failed = CheckedRuns { runs: 200, checked: 50, failed: 40 };
        let passed = CheckedRuns { runs: 800, checked: 20, failed: 2 };
        let (rate, ends) = corrected_rate(failed, passed).unwrap();
        // The ends were worked out apart, with SciPy.
        for (found, expected) in [(rate, 0.24), (ends.low, 0.1385), (ends.high, 0.4157)] {
            assert!((found - expected).abs() < 1e-4, "{found} and {expected}");
        }
        assert_eq!(corrected_rate(failed, CheckedRuns { runs: 800, ..CheckedRuns::default() }), None);
        assert_eq!(corrected_rate(CheckedRuns::default(), passed).unwrap().0, 0.1);
    }

    /// `cargo test --lib corrected -- --nocapture` prints the figures.
    #[test]
    fn the_interval_covers_the_true_rate_however_people_divide_their_checks() {
        const TRIALS: u32 = 1_000;
        const RUNS: u64 = 500;
        let mut random = ChaCha8Rng::seed_from_u64(17);
        println!("true  caught  cleared  checks   covered  width  bias    judge alone covered");
        // The true rate, the shares of failed and of sound runs that the judge gets right, and the checks of each verdict.
        for (truth, caught, cleared, checks) in [
            (0.2, 0.8, 0.9, [50, 50]),
            (0.2, 0.8, 0.9, [3, 3]),
            (0.2, 0.8, 0.9, [80, 10]),
            (0.2, 0.52, 0.52, [25, 25]),
            (0.1, 0.52, 0.52, [3, 3]),
            (0.3, 0.52, 0.52, [1, 1]),
            (0.02, 0.8, 0.9, [25, 100]),
            (0.6, 0.5, 0.95, [25, 25]),
            (0.2, 0.8, 0.9, [RUNS, RUNS]),
        ] {
            let (mut covered, mut covered_alone, mut width, mut bias) = (0.0, 0.0, 0.0, 0.0);
            for _ in 0..TRIALS {
                let mut verdicts = [CheckedRuns::default(); 2];
                for _ in 0..RUNS {
                    let fails = random.random_bool(truth);
                    let judge_passes = random.random_bool(if fails { 1.0 - caught } else { cleared });
                    let verdict = &mut verdicts[usize::from(judge_passes)];
                    verdict.runs += 1;
                    if verdict.checked < checks[usize::from(judge_passes)] {
                        verdict.checked += 1;
                        verdict.failed += u64::from(fails);
                    }
                }
                let (rate, ends) = corrected_rate(verdicts[0], verdicts[1]).unwrap();
                let alone = wilson(verdicts[0].runs as f64, RUNS as f64).unwrap();
                covered += f64::from((ends.low..=ends.high).contains(&truth));
                covered_alone += f64::from((alone.low..=alone.high).contains(&truth));
                width += ends.high - ends.low;
                bias += rate - truth;
            }
            let [covered, alone, width, bias] =
                [covered, covered_alone, width, bias].map(|sum| sum / f64::from(TRIALS));
            println!(
                "{truth}  {caught}  {cleared}  {checks:?}  {covered:.3}  {width:.3}  {bias:+.3}  {alone:.3}"
            );
            assert!(covered >= 0.94 && bias.abs() < 0.03, "covered {covered}, bias {bias}");
            assert!(checks[1] < 50 || width < 0.2 && bias.abs() < 0.005, "width {width}, bias {bias}");
        }
    }
}
