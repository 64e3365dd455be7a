//! What only whole comparisons can show: the rate of false verdicts over all metrics together.

use std::sync::LazyLock;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::design::ComparisonPlan;
use super::measure::Measure;
use super::verdict::judge;
use super::*;
use crate::config::Config;
use crate::detect::Detectors;
use crate::run::Totals;
use crate::tables::metric::METRICS;
use crate::tables::{RunTables, Summary};
use crate::text::Name;

/// Only the metrics, since the rest of a comparison would double the time of a simulation.
fn judged(before: &[Summary], after: &[Summary]) -> Vec<MetricChange> {
    static DETECTORS: LazyLock<Detectors> = LazyLock::new(|| Detectors::new(&Config::default()).unwrap());
    let sides = [before, after].map(|runs| RunTables::of(&Vec::from_iter(runs), &DETECTORS).unwrap().runs);
    let plan = ComparisonPlan::of(&sides, &mut Vec::new()).unwrap();
    let measures: Vec<Measure> = METRICS.iter().map(Measure::declared).collect();
    let mut metrics = plan.estimate(&measures, Config::default().compare, &mut Vec::new()).unwrap();
    judge(&mut metrics);
    metrics
}

/// 300 runs. The five runs of a conversation are alike in everything, which a test on runs would fall for.
fn version(random: &mut ChaCha8Rng, paired: bool, pass_rate: f64) -> Vec<Summary> {
    let (units, runs_each) = if paired { (300, 1) } else { (60, 5) };
    let unit = |number: u32| {
        let id = Some(Name::from(number.to_string()));
        let totals = Totals {
            task_id: id.clone().filter(|_| paired),
            conversation_id: id,
            passed: Some(random.random_bool(pass_rate)),
            input_tokens: Some(random.random_range(100..9000)),
            output_tokens: Some(random.random_range(1..30_u64).pow(2)),
            tool_calls: Some(random.random_range(0..40)),
            duration_ms: Some(random.random_range(5.0..10.0_f64).exp()),
            ..Totals::default()
        };
        vec![Summary { totals, ..Summary::default() }; runs_each]
    };
    (0..units).flat_map(unit).collect()
}

/// The share of comparisons in which `--fail-on-worse` would fail.
fn share_worse(trials: u32, paired: bool, candidate_pass_rate: f64) -> f64 {
    let mut random = ChaCha8Rng::seed_from_u64(2026);
    let fails = |_: &u32| {
        let [before, after] = [0.8, candidate_pass_rate].map(|rate| version(&mut random, paired, rate));
        judged(&before, &after).iter().any(|metric| metric.verdict == Some(Verdict::Worse))
    };
    (0..trials).filter(fails).count() as f64 / f64::from(trials)
}

#[test]
#[ignore = "needs a minute or two"]
fn equal_versions_are_seldom_worse_on_any_metric() {
    const TRIALS: u32 = 2000;
    for paired in [true, false] {
        let share = share_worse(TRIALS, paired, 0.8);
        println!("paired {paired}: {share:.3} of {TRIALS} comparisons had a metric worse");
        assert!(share <= 0.05, "{share}");
    }
}

#[test]
fn a_real_drop_is_nearly_always_worse() {
    assert!(share_worse(20, true, 0.65) >= 0.9);
    assert!(share_worse(20, false, 0.45) >= 0.9);
}

/// Six tasks of six get dearer, which has p = 2/64. Alone that is clear, and as one of two tests it is not.
#[test]
fn holms_correction_decides() {
    let tool_calls = |llm_calls: Option<u32>| {
        let [before, after] = [2, 9].map(|tool_calls| {
            let run = |task: u32| Totals {
                task_id: Some(task.to_string().into()),
                tool_calls: Some(tool_calls),
                llm_calls,
                ..Totals::default()
            };
            (0..6).map(|task| Summary { totals: run(task), ..Summary::default() }).collect::<Vec<_>>()
        });
        let metric = judged(&before, &after).into_iter().find(|metric| metric.name == "tool_calls").unwrap();
        (metric.p_value, metric.p_corrected, metric.verdict.unwrap())
    };
    assert_eq!(tool_calls(None), (Some(0.03125), Some(0.03125), Verdict::Worse));
    assert_eq!(tool_calls(Some(3)), (Some(0.03125), Some(0.0625), Verdict::Inconclusive));
}
