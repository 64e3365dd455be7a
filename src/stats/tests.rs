//! Checks against values from SciPy 1.17.1, and by seeded simulation.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::distribution::{ContinuousCDF, Normal};

use super::interval::Interval;
use super::paired::mcnemar;
use super::*;

#[track_caller]
fn close(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not {expected}");
}

#[track_caller]
fn ends(interval: Option<Interval>, (low, high): (f64, f64), tolerance: f64) {
    close(interval.unwrap().low, low, tolerance);
    close(interval.unwrap().high, high, tolerance);
}

/// `[(i * step) % modulus for i in range(count)]`
fn wheel(count: u32, step: u32, modulus: u32) -> Vec<f64> {
    (0..count).map(|i| f64::from(i * step % modulus)).collect()
}

fn outcomes(gained: usize, lost: usize, tasks: usize) -> Vec<(f64, f64)> {
    [vec![(0.0, 1.0); gained], vec![(1.0, 0.0); lost], vec![(1.0, 1.0); tasks - gained - lost]].concat()
}

fn against(before: f64, after: &[f64]) -> Difference {
    paired_means(&after.iter().map(|&after| (before, after)).collect::<Vec<_>>(), 1.0).unwrap()
}

fn sample(values: &[f64]) -> SampleMean {
    SampleMean::of_clusters(values.iter().map(|&value| (value, 1.0))).unwrap()
}

/// `binomtest(k, n).proportion_ci(method="wilson")`
#[test]
fn wilson_matches_scipy() {
    ends(wilson(0.0, 10.0), (0.0, 0.277_532_799_862_889), 1e-12);
    ends(wilson(35.0, 49.0), (0.575_911_164_922_199, 0.821_504_055_411_874), 1e-12);
    ends(wilson(500.0, 10_000.0), (0.045_898_482_690_585, 0.054_447_115_843_024), 1e-12);
    ends(wilson(10.0, 10.0), (0.722_467_200_137_111, 1.0), 1e-12);
    assert_eq!(wilson(0.0, 0.0), None);
}

/// `binomtest(gained, gained + lost).pvalue`
#[test]
fn mcnemar_matches_scipy() {
    let cases = [
        (2, 18, 0.000_402_450_561_523),
        (6, 1, 0.125),
        (0, 5, 0.0625),
        (7, 7, 1.0),
        (4900, 5100, 0.046_585_527_705),
    ];
    for (gained, lost, expected) in cases {
        close(paired_rates(&outcomes(gained, lost, 10_000)).unwrap().p_value, expected, 1e-10);
    }
}

/// `fisher_exact(table).pvalue`
#[test]
fn fisher_matches_scipy() {
    close(fisher((1, 10), (8, 12)), 0.011_499_336_576_736, 1e-12);
    close(fisher((10, 100), (25, 100)), 0.008_503_571_478_624, 1e-12);
    close(fisher((2500, 50_000), (2650, 50_000)), 0.033_007_166_843_345, 1e-10);
    close(fisher((5, 5), (0, 5)), 0.007_936_507_936_508, 1e-12);
    assert_eq!([fisher((0, 30), (0, 40)), fisher((200, 10_000), (0, 30)), fisher((0, 0), (3, 4))], [1.0; 3]);
}

/// The score statistic's roots by `brentq`, with the likelihood maximised by `minimize_scalar`.
#[test]
fn tango_matches_a_numerical_solution() {
    ends(paired_rates(&outcomes(2, 18, 49)).unwrap().interval, (-0.478_839_3, -0.166_103_3), 1e-6);
    ends(paired_rates(&outcomes(6, 1, 49)).unwrap().interval, (-0.004_911_2, 0.226_749_8), 1e-6);
    ends(paired_rates(&outcomes(0, 0, 80)).unwrap().interval, (-0.045_818_1, 0.045_818_1), 1e-6);
}

/// `permutation_test(permutation_type="samples")`, exact and then with a million draws; `ttest_1samp`.
#[test]
fn paired_means_match_scipy() {
    close(
        against(0.0, &[3.0, -1.0, 4.0, 0.0, 1.5, 9.0, -2.0, 6.0, 5.0, 0.0, 3.5, -0.5]).p_value,
        0.031_25,
        1e-12,
    );
    let drawn = against(9.5, &wheel(60, 37, 23));
    close(drawn.p_value, 0.120_3, 0.01);
    ends(drawn.interval, (-0.364, 3.130), 0.06);
    let large = against(10.5, &wheel(1000, 37, 23));
    close(large.p_value, 0.021_916_670_069, 1e-9);
    ends(large.interval, (0.069_937_403_331, 0.894_062_596_669), 1e-8);
}

/// `ttest_ind(equal_var=False)`, where the smaller sample varies more, so that Welch's is the cautious test.
#[test]
fn welch_matches_scipy() {
    let test = unpaired_means(sample(&wheel(40, 7, 11)), sample(&wheel(25, 5, 17)), 1.0);
    close(test.p_value, 0.030_017_280_095, 1e-9);
    ends(test.interval, (0.264_924_048_140, 4.915_075_951_860), 1e-8);
}

/// `numpy.quantile`
#[test]
fn quantiles_match_numpy() {
    let ranked = Ranked::new(wheel(49, 37, 101), 49.0).unwrap();
    close(ranked.quantile(0.5), 49.0, 1e-9);
    close(ranked.quantile(0.95), 93.6, 1e-9);
}

#[test]
fn holm_steps_down_and_keeps_the_order() {
    assert_eq!(holm(&[0.25, 0.015_625, 0.5, 0.187_5]), [0.562_5, 0.062_5, 0.562_5, 0.562_5]);
}

#[test]
fn pairs_that_never_differ_still_leave_doubt() {
    let low = |pairs: &[(f64, f64)]| paired_rates(pairs).unwrap().interval.unwrap().low;
    assert!(low(&outcomes(0, 0, 80)) > -0.05 && low(&outcomes(0, 0, 60)) < -0.05);
    assert!(low(&[(0.5, 0.5); 80]) > -0.05 && low(&[(0.5, 0.5); 60]) < -0.05);
    assert!(against(3.0, &[3.0; 500]).interval.unwrap().high > 0.0);
    assert!(!against(900.0, &[900.0; 3]).is_within(45.0));
}

#[test]
fn the_tasks_said_to_settle_a_question_do_settle_it() {
    assert_eq!(tasks_to_rule_out_drop(0, 0, 0, 0.05), Some(73));
    assert_eq!(tasks_to_rule_out_drop(0, 5, 50, 0.05), None);
    let tasks = paired_rates(&outcomes(0, 0, 40)).unwrap().units_to_settle(0.02, ALPHA).unwrap() as usize;
    let is_same = |tasks| paired_rates(&outcomes(0, 0, tasks)).unwrap().is_within(0.02);
    assert!(is_same(tasks) && !is_same(tasks - 1));
    let times = paired_rates(&outcomes(6, 1, 49)).unwrap().units_to_settle(0.02, ALPHA).unwrap().div_ceil(49);
    assert!(times <= 3 && mcnemar(6 * times, times) < ALPHA);
}

#[test]
fn a_permutation_test_and_its_interval_agree() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let mut clear = 0;
    for tasks in 6..70 {
        let after: Vec<f64> = (0..tasks).map(|_| (skewed(&mut random) - 0.6).round()).collect();
        let test = against(0.0, &after);
        let Interval { low, high } = test.interval.unwrap();
        assert_eq!(test.p_value < ALPHA, low > 0.0 || high < 0.0, "{test:?}");
        clear += usize::from(test.p_value < ALPHA);
    }
    assert!((10..60).contains(&clear), "{clear}");
}

#[test]
fn a_small_clear_unpaired_difference_has_an_interval_clear_of_zero() {
    let test = unpaired_means(sample(&[0.0; 20]), sample(&[0.05, 0.1].repeat(10)), 1.0);
    assert!(test.p_value < ALPHA && test.interval.unwrap().low > 0.0, "{test:?}");
}

#[test]
fn rounding_is_no_unpaired_difference() {
    let constant = |runs: usize| SampleMean::of_clusters(vec![(0.9, 1.0); runs].into_iter()).unwrap();
    assert_ne!(constant(20).mean, constant(10).mean);
    let test = unpaired_means(constant(20), constant(10), 1.0);
    assert_eq!((test.estimate, test.p_value), (0.0, 1.0));
}

/// Log-normal, as durations are.
fn skewed(random: &mut ChaCha8Rng) -> f64 {
    Normal::standard().inverse_cdf(random.random_range(1e-9..1.0)).exp()
}

/// Draws two equal versions `trials` times. Neither the tests nor the intervals may find a difference more
/// often than 5% of the time, give or take three standard errors of the simulation.
#[track_caller]
fn check_false_alarms(name: &str, trials: u32, draw: impl Fn(&mut ChaCha8Rng) -> Difference) {
    let mut random = ChaCha8Rng::seed_from_u64(2026);
    let tests: Vec<Difference> = (0..trials).map(|_| draw(&mut random)).collect();
    let share =
        |fires: fn(&&Difference) -> bool| tests.iter().filter(fires).count() as f64 / f64::from(trials);
    let alarms = share(|test| test.p_value < ALPHA);
    let misses = share(|test| test.interval.is_some_and(|ends| ends.low > 0.0 || ends.high < 0.0));
    println!("{name}: {alarms:.3} false alarms and {misses:.3} missed intervals in {trials} trials");
    let limit = ALPHA + 3.0 * (ALPHA * (1.0 - ALPHA) / f64::from(trials)).sqrt();
    assert!(alarms <= limit && misses <= limit, "{name}: {alarms} and {misses} against {limit}");
}

#[test]
fn equal_versions_seldom_differ_when_paired() {
    let pass_rates = |random: &mut ChaCha8Rng, trials: u32| {
        let task = |_| {
            let ease = random.random::<f64>();
            let mut rate =
                || (0..trials).map(|_| f64::from(random.random_bool(ease))).sum::<f64>() / f64::from(trials);
            (rate(), rate())
        };
        paired_rates(&(0..50).map(task).collect::<Vec<_>>()).unwrap()
    };
    check_false_alarms("50 tasks, one outcome", 4000, |random| pass_rates(random, 1));
    check_false_alarms("50 tasks, four trials", 400, |random| pass_rates(random, 4));
    for (tasks, trials) in [(20, 400), (300, 1000)] {
        check_false_alarms(&format!("{tasks} tasks, log-normal"), trials, |random| {
            paired_means(&(0..tasks).map(|_| (skewed(random), skewed(random))).collect::<Vec<_>>(), 0.001)
                .unwrap()
        });
    }
}

#[test]
fn equal_versions_seldom_differ_when_unpaired() {
    let sides = |random: &mut ChaCha8Rng, draw: fn(&mut ChaCha8Rng) -> f64| {
        [500, 40].map(|runs| (0..runs).map(|_| draw(random)).collect::<Vec<f64>>())
    };
    let means = |[before, after]: [Vec<f64>; 2]| unpaired_means(sample(&before), sample(&after), 0.001);
    check_false_alarms("500 and 40 runs, log-normal", 1000, |random| means(sides(random, skewed)));
    check_false_alarms("500 and 40 runs, rare errors", 1000, |random| {
        means(sides(random, |random| 3.0 * f64::from(random.random_bool(0.03))))
    });
    check_false_alarms("500 and 40 runs, outcomes", 1000, |random| {
        let [before, after] =
            sides(random, |random| f64::from(random.random_bool(0.8))).map(|side| sample(&side));
        unpaired_rates((before.mean, before.units), (after.mean, after.units)).unwrap()
    });
    for level in [0.5, 0.95] {
        check_false_alarms(&format!("500 and 40 runs, quantile {level}"), 1000, |random| {
            let [before, after] =
                sides(random, skewed).map(|side| Ranked::new(side.clone(), side.len() as f64).unwrap());
            quantile_difference(&before, &after, level, 0.001, false)
        });
    }
    check_false_alarms("40 conversations of 1 to 20 like runs", 1000, |random| {
        let conversation = |random: &mut ChaCha8Rng| {
            let runs = f64::from(random.random_range(1..=20));
            (runs * skewed(random), runs)
        };
        let [before, after] = [(); 2].map(|()| (0..40).map(|_| conversation(random)).collect::<Vec<_>>());
        let sample = |side: Vec<(f64, f64)>| SampleMean::of_clusters(side.into_iter()).unwrap();
        unpaired_means(sample(before), sample(after), 0.001)
    });
}
