//! One figure under both versions, and the verdict on it.

use serde::Serialize;

use super::measure::Measure;
use super::missing::{MissingRuns, PossibleShift};
use crate::config::Margins;
use crate::detect::compares_tasks;
use crate::stats::{self, ALPHA, Difference};
use crate::tables::KIND_PREFIX;
use crate::tables::metric::{Direction, PASS_RATE, Scale};

pub const TASK_COVERAGE: &str = "task_coverage";

/// A measure's value under each version, and the test of their difference.
pub struct Estimate {
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
    pub test: Option<Difference>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MetricChange {
    pub name: String,
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
    pub difference: Option<f64>,
    pub ci_low: Option<f64>,
    pub ci_high: Option<f64>,
    /// Two-sided and uncorrected.
    pub p_value: Option<f64>,
    /// `None` for a metric that is neither better nor worse when it grows, and so is not tested.
    pub verdict: Option<Verdict>,
    /// What the verdict rests on: Holm's correction, except for a primary test.
    pub p_corrected: Option<f64>,
    /// In the metric's own units.
    pub margin: Option<f64>,
    /// When inconclusive: about how many tasks, or runs of each version if unpaired, would settle it.
    pub tasks_needed: Option<u64>,
    pub missing_runs: MissingRuns,
    /// Of a score: how many of the compared runs have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scored_runs: Option<ScoredRuns>,
    /// Why it is inconclusive, when more runs would not settle it.
    pub reason: Option<String>,
    /// It was singled out beforehand, and so takes no correction.
    #[serde(skip)]
    pub is_primary: bool,
    #[serde(skip)]
    possible_shift: PossibleShift,
    #[serde(skip)]
    pub label: String,
    #[serde(skip)]
    pub scale: Scale,
    #[serde(skip)]
    better: Option<Direction>,
    #[serde(skip)]
    test: Option<Difference>,
    /// 1 if paired, where tasks are what is counted.
    #[serde(skip)]
    pub(super) runs_per_unit: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ScoredRuns {
    pub baseline: u64,
    pub candidate: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Better,
    Worse,
    Same,
    Inconclusive,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::Same => "same",
            Self::Inconclusive => "inconclusive",
        }
    }
}

impl MetricChange {
    pub(super) fn new(measure: &Measure, estimate: Estimate, margins: Margins) -> Self {
        let Estimate { baseline, candidate, test } = estimate;
        let difference = test.map(|test| test.estimate);
        let is_tested = measure.better.is_some();
        let test = if is_tested { test } else { None };
        // A margin of 5% of zero could never be met. So a count that is zero under both versions gets a rate's margin.
        let never_happens = measure.scale == Scale::Count && baseline == Some(0.0) && candidate == Some(0.0);
        let margin = match baseline {
            Some(_) if !is_tested => None,
            Some(_) if measure.scale == Scale::Rate || never_happens => Some(margins.rate_margin),
            Some(baseline) => Some(margins.mean_margin * baseline.abs()),
            None => None,
        };
        let interval = test.and_then(|test| test.interval);
        Self {
            name: measure.name.clone(),
            baseline,
            candidate,
            difference,
            ci_low: interval.map(|interval| interval.low),
            ci_high: interval.map(|interval| interval.high),
            p_value: test.map(|test| test.p_value),
            verdict: is_tested.then_some(Verdict::Inconclusive),
            p_corrected: test.map(|test| test.p_value),
            margin,
            tasks_needed: None,
            missing_runs: MissingRuns::default(),
            scored_runs: None,
            reason: None,
            is_primary: [PASS_RATE, TASK_COVERAGE].contains(&measure.name.as_str()),
            possible_shift: PossibleShift::default(),
            label: measure.label.clone(),
            scale: measure.scale,
            better: measure.better,
            test,
            runs_per_unit: 1.0,
        }
    }

    pub(super) fn allow_for(&mut self, missing_runs: MissingRuns, possible_shift: PossibleShift) {
        self.missing_runs = missing_runs;
        self.possible_shift = possible_shift;
        if self.verdict.is_none() {
            return;
        }
        match (self.baseline, self.candidate) {
            (Some(_), None) => self.reason = Some("unknown in all of the candidate's runs".into()),
            (None, Some(_)) => self.reason = Some("unknown in all of the baseline's runs".into()),
            _ => {}
        }
    }

    /// `alpha` is the level that its uncorrected p-value would have to reach.
    fn decide(&mut self, alpha: f64) {
        let (Some(test), Some(margin), Some(p_value)) = (self.test, self.margin, self.p_corrected) else {
            return;
        };
        let is_clear = p_value < ALPHA && test.estimate != 0.0;
        let is_better = (test.estimate > 0.0) == (self.better == Some(Direction::Higher));
        let verdict = if test.is_within(margin) {
            Verdict::Same
        } else if !is_clear {
            Verdict::Inconclusive
        } else if is_better {
            Verdict::Better
        } else {
            Verdict::Worse
        };
        if self.missing_runs_could_change(verdict, test, margin) {
            self.reason = Some(format!("unknown in {}, which could change the verdict", self.missing_runs));
        } else if verdict == Verdict::Better && self.only_compares_tasks() {
            self.reason = Some(
                "the candidate acts more like most runs of its tasks, which does not make it right".into(),
            );
        } else if verdict == Verdict::Inconclusive {
            let units = test.units_to_settle(margin, alpha);
            self.tasks_needed = units.map(|units| (units as f64 * self.runs_per_unit).round() as u64);
        } else {
            self.verdict = Some(verdict);
        }
    }

    pub(super) fn only_compares_tasks(&self) -> bool {
        self.name.strip_prefix(KIND_PREFIX).is_some_and(compares_tasks)
    }

    /// A verdict must hold at the far end of its interval, moved by all that the missing runs could add or take.
    fn missing_runs_could_change(&self, verdict: Verdict, test: Difference, margin: f64) -> bool {
        let PossibleShift { down, up, one_sidedness } = self.possible_shift;
        let (low, high) = test.interval.map_or((test.estimate, test.estimate), |ends| (ends.low, ends.high));
        // The distance is that of the interval's nearer end.
        let (distance_from_zero, shift_towards_zero) =
            if test.estimate > 0.0 { (low, down) } else { (-high, up) };
        match verdict {
            Verdict::Same => low - down <= -margin || high + up >= margin,
            Verdict::Better => shift_towards_zero > distance_from_zero.max(0.0),
            // Gaps that both sides have alike, as when only a sample is evaluated, must not excuse harm.
            Verdict::Worse => shift_towards_zero * one_sidedness > distance_from_zero.max(0.0),
            // With gaps this large, more runs like these would not settle it.
            Verdict::Inconclusive => down.max(up) > margin.max(test.estimate.abs()),
        }
    }
}

/// Corrects the secondary metrics as one family, and gives each metric its verdict.
pub(super) fn judge(metrics: &mut [MetricChange]) {
    let (primary, mut family): (Vec<&mut MetricChange>, Vec<&mut MetricChange>) =
        metrics.iter_mut().filter(|metric| metric.test.is_some()).partition(|metric| metric.is_primary);
    for metric in primary {
        metric.decide(ALPHA);
    }
    let corrected = stats::holm(&family.iter().filter_map(|metric| metric.p_value).collect::<Vec<_>>());
    let undecided = corrected.iter().filter(|&&p_value| p_value >= ALPHA).count().max(1);
    for (metric, p_value) in family.iter_mut().zip(corrected) {
        metric.p_corrected = Some(p_value);
        metric.decide(ALPHA / undecided as f64);
    }
}
