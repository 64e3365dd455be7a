//! Each measure's value under both versions, and the test that fits the design.

use anyhow::Result;
use polars::prelude::*;
use rayon::prelude::*;

use super::design::{ComparedRuns, ComparisonPlan, Design, LostTasks};
use super::measure::Measure;
use super::missing::{MissingValues, ObservedRuns};
use super::verdict::{Estimate, MetricChange, ScoredRuns, TASK_COVERAGE};
use crate::config::Margins;
use crate::stats::{self, Ranked, SampleMean};
use crate::tables::metric::{DURATION, Direction, Scale};
use crate::tables::rollup::KnownSum;
use crate::tables::values_of;

/// The quantiles of latency that follow its mean: name, label and level.
pub const LATENCY_QUANTILES: [(&str, &str, f64); 2] =
    [("duration_p50_ms", "p50 latency", 0.5), ("duration_p95_ms", "p95 latency", 0.95)];

/// A score is compared task by task only if that keeps this share of each side's scored tasks. With feedback on a
/// quarter of the runs, few tasks have it on both sides, and pairing would throw most of it away.
const MIN_SCORED_SHARE_TO_PAIR: f64 = 0.8;

/// One measure under one version.
struct Observed {
    runs: ObservedRuns,
    /// Each unit's sum. Empty when each run is a unit of its own.
    units: Vec<KnownSum>,
    /// `None` when no run shows the measure.
    mean: Option<SampleMean>,
}

impl ComparisonPlan {
    /// One for each measure, and after the mean latency its quantiles. They have no verdicts yet.
    pub fn estimate(
        &self,
        measures: &[Measure],
        margins: Margins,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<MetricChange>> {
        let before = observe(&self.sides[0], measures)?;
        let after = observe(&self.sides[1], measures)?;
        let of_measure =
            |(at, measure): (usize, &Measure)| self.estimate_one(measure, [&before[at], &after[at]], margins);
        let mut metrics: Vec<Vec<MetricChange>> = measures.par_iter().enumerate().map(of_measure).collect();
        for (measure, of_measure) in
            measures.iter().zip(&mut metrics).filter(|(measure, _)| measure.is_score())
        {
            let [baseline, candidate] = self.sides.each_ref().map(|side| runs_showing(measure, &side.runs));
            of_measure[0].scored_runs = Some(ScoredRuns { baseline: baseline?, candidate: candidate? });
        }
        warnings.extend(self.warning_of_other_mixes(measures, &metrics)?);
        Ok(metrics.concat())
    }

    fn estimate_one(&self, measure: &Measure, sides: [&Observed; 2], margins: Margins) -> Vec<MetricChange> {
        let missing = MissingValues::of(self, measure, [&sides[0].runs, &sides[1].runs]);
        let mut mean = MetricChange::new(measure, self.means(measure, sides[0], sides[1]), margins);
        mean.allow_for(missing.runs, missing.around_mean(mean.difference));
        let mut metrics = vec![mean];
        if measure.name == DURATION {
            metrics.extend(self.latency_quantiles(sides, &missing, margins));
        }
        if self.design == Design::Unpaired {
            let runs_per_unit = sides.iter().map(|side| side.runs_per_unit()).fold(1.0, f64::max);
            for metric in &mut metrics {
                metric.runs_per_unit = runs_per_unit;
            }
        }
        metrics
    }

    fn means(&self, measure: &Measure, before: &Observed, after: &Observed) -> Estimate {
        let step = measure.smallest_step;
        let mut estimate = Estimate {
            baseline: before.mean.map(|sample| sample.mean),
            candidate: after.mean.map(|sample| sample.mean),
            test: None,
        };
        let tasks = before.units.iter().zip(&after.units).filter(|_| self.design == Design::Paired);
        let pairs: Vec<(f64, f64)> = tasks.filter_map(|(old, new)| old.mean().zip(new.mean())).collect();
        let loses_feedback = |side: &Observed| {
            let scored_tasks = side.units.iter().filter(|task| task.known > 0).count();
            (pairs.len() as f64) < MIN_SCORED_SHARE_TO_PAIR * scored_tasks as f64
        };
        let is_sparse_score = measure.is_feedback && (loses_feedback(before) || loses_feedback(after));
        if self.design == Design::Paired && !is_sparse_score {
            if !pairs.is_empty() {
                estimate.baseline = Some(pairs.iter().map(|pair| pair.0).sum::<f64>() / pairs.len() as f64);
                estimate.candidate = Some(pairs.iter().map(|pair| pair.1).sum::<f64>() / pairs.len() as f64);
            }
            estimate.test = match measure.scale {
                Scale::Rate => stats::paired_rates(&pairs),
                _ => stats::paired_means(&pairs, step),
            };
        } else if let (Some(old), Some(new)) = (before.mean, after.mean) {
            estimate.test = match measure.scale {
                Scale::Rate => stats::unpaired_rates((old.mean, old.units), (new.mean, new.units)),
                _ => Some(stats::unpaired_means(old, new, step)),
            };
        }
        estimate
    }

    fn latency_quantiles(
        &self,
        sides: [&Observed; 2],
        missing: &MissingValues,
        margins: Margins,
    ) -> Vec<MetricChange> {
        let is_paired = self.design == Design::Paired;
        let rank = |side: usize| Ranked::new(self.matched_values(side, sides), sides[side].mean?.units);
        let (before, after) = rayon::join(|| rank(0), || rank(1));
        let both = before.as_ref().zip(after.as_ref());
        let quantile = |(name, label, level): (&str, &str, f64)| {
            let estimate = Estimate {
                baseline: before.as_ref().map(|ranked| ranked.quantile(level)),
                candidate: after.as_ref().map(|ranked| ranked.quantile(level)),
                test: both
                    .map(|(before, after)| stats::quantile_difference(before, after, level, 1.0, is_paired)),
            };
            let mut measure = Measure::new(name, Scale::Milliseconds, Direction::Lower, col(DURATION));
            measure.label = label.into();
            let mut metric = MetricChange::new(&measure, estimate, margins);
            let possible_shift = both.map(|(before, after)| missing.around_quantile([before, after], level));
            metric.allow_for(missing.runs, possible_shift.unwrap_or_default());
            metric
        };
        LATENCY_QUANTILES.into_iter().map(quantile).collect()
    }

    /// A side's known values. If paired, each task gives only its first trials, as many as it has on both sides, so
    /// that both sides have the same mix of tasks.
    fn matched_values(&self, side: usize, sides: [&Observed; 2]) -> Vec<f64> {
        let runs = &sides[side].runs;
        if self.design == Design::Unpaired || sides.iter().any(|side| side.runs.known() == 0) {
            return runs.values.iter().flatten().collect();
        }
        let tasks = sides[0].units.iter().zip(&sides[1].units);
        let mut trials_left: Vec<u64> = tasks.map(|(old, new)| old.known.min(new.known)).collect();
        let mut values = Vec::new();
        for (value, task) in runs.values.iter().zip(runs.units.into_no_null_iter()) {
            if let Some(value) = value
                && trials_left[task as usize] > 0
            {
                trials_left[task as usize] -= 1;
                values.push(value);
            }
        }
        values
    }

    /// Names the measures whose plain means over all runs move the other way, or move where the tasks' do not.
    fn warning_of_other_mixes(
        &self,
        measures: &[Measure],
        metrics: &[Vec<MetricChange>],
    ) -> Result<Option<String>> {
        let Some([before, after]) = &self.unmatched else { return Ok(None) };
        let means: Vec<Expr> =
            measures.iter().map(|measure| measure.value().mean().alias(&measure.name)).collect();
        let before = before.clone().lazy().select(&means).collect()?;
        let after = after.clone().lazy().select(&means).collect()?;
        let mut names = Vec::new();
        for (measure, metric) in measures.iter().zip(metrics.iter().map(|of_measure| &of_measure[0])) {
            let plain_mean =
                |means: &DataFrame| Ok::<_, PolarsError>(means.column(&measure.name)?.f64()?.get(0));
            let (Some(old), Some(new), Some(paired), Some(_)) =
                (plain_mean(&before)?, plain_mean(&after)?, metric.difference, measure.better)
            else {
                continue;
            };
            let moved_alone = paired == 0.0 && metric.margin.is_some_and(|margin| (new - old).abs() > margin);
            // The small bound keeps an error of rounding from counting as a direction.
            let moved_the_other_way = (new - old) * paired < -1e-12 * old * old;
            if moved_alone || moved_the_other_way {
                names.push(measure.name.as_str());
            }
        }
        Ok((!names.is_empty()).then(|| {
            format!(
                "The raw totals tell another story for {}, because the two sides ran different mixes of \
                 tasks. The figures here compare like with like.",
                names.join(", ")
            )
        }))
    }
}

fn runs_showing(measure: &Measure, runs: &DataFrame) -> Result<u64> {
    let count = runs.clone().lazy().select([measure.is_shown().sum().alias("runs")]).collect()?;
    Ok(values_of(&count, "runs")?.pop().unwrap_or(0))
}

/// Evaluates each measure in each run, and sums it by unit.
fn observe(side: &ComparedRuns, measures: &[Measure]) -> Result<Vec<Observed>> {
    let value = |at: usize| format!("value {at}");
    let missing = |at: usize| format!("missing {at}");
    let known = |at: usize| format!("known {at}");
    let mut columns = vec![col("unit"), col("llm_calls")];
    let mut sums = Vec::new();
    for (at, measure) in measures.iter().enumerate() {
        columns.extend([measure.value().alias(value(at)), measure.is_missing().alias(missing(at))]);
        sums.extend([col(value(at)).sum(), col(value(at)).count().alias(known(at))]);
    }
    let mut runs = side.runs.clone().lazy().select(columns).collect()?;
    runs.rechunk_mut();
    let mut by_unit = None;
    if side.has_units {
        by_unit = Some(
            runs.clone().lazy().group_by(["unit"]).agg(sums).sort(["unit"], Default::default()).collect()?,
        );
    }

    let mut observed = Vec::new();
    for at in 0..measures.len() {
        let runs = ObservedRuns {
            values: runs.column(&value(at))?.f64()?.clone(),
            is_missing: runs.column(&missing(at))?.bool()?.clone(),
            units: runs.column("unit")?.u32()?.clone(),
            llm_calls: runs.column("llm_calls")?.u32()?.clone(),
        };
        observed.push(match &by_unit {
            Some(by_unit) => {
                Observed::of_units(runs, values_of(by_unit, &value(at))?, values_of(by_unit, &known(at))?)
            }
            None => Observed::of_independent(runs),
        });
    }
    Ok(observed)
}

impl Observed {
    fn of_units(runs: ObservedRuns, sums: Vec<f64>, known: Vec<u64>) -> Self {
        let units: Vec<KnownSum> =
            sums.into_iter().zip(known).map(|(sum, known)| KnownSum { sum, known }).collect();
        let mean = SampleMean::of_clusters(units.iter().map(|unit| (unit.sum, unit.known as f64)));
        Self { runs, units, mean }
    }

    fn of_independent(runs: ObservedRuns) -> Self {
        let sum = runs.values.sum().unwrap_or(0.0);
        let squares = (&runs.values * &runs.values).sum().unwrap_or(0.0);
        Self { mean: SampleMean::of_moments(runs.known(), sum, squares), runs, units: Vec::new() }
    }

    fn runs_per_unit(&self) -> f64 {
        self.mean.map_or(1.0, |mean| self.runs.known() as f64 / mean.units)
    }
}

impl LostTasks {
    /// The share of all tasks that each version ran to its end.
    pub fn coverage(self, margins: Margins) -> MetricChange {
        let mut pairs = vec![(1.0, 1.0); self.common as usize];
        pairs.extend(vec![(1.0, 0.0); self.only_baseline as usize]);
        pairs.extend(vec![(0.0, 1.0); self.only_candidate as usize]);
        let share_with = |own_tasks: u64| Some((self.common + own_tasks) as f64 / pairs.len() as f64);
        let estimate = Estimate {
            baseline: share_with(self.only_baseline),
            candidate: share_with(self.only_candidate),
            test: stats::paired_rates(&pairs),
        };
        let mut measure = Measure::new(TASK_COVERAGE, Scale::Rate, Direction::Higher, lit(NULL));
        measure.label = "tasks run".into();
        MetricChange::new(&measure, estimate, margins)
    }
}
