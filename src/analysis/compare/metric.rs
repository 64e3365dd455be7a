//! One figure under both versions, and the verdict on it.

use serde::Serialize;

use super::missing::{Leeway, MissingRuns};
use crate::config::Margins;
use crate::stats::{self, ALPHA, Difference};

pub const PASS_RATE: &str = "pass_rate";
pub const TASK_COVERAGE: &str = "task_coverage";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Metric {
    pub name: String,
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
    pub difference: Option<f64>,
    pub ci_low: Option<f64>,
    pub ci_high: Option<f64>,
    /// Two-sided and uncorrected.
    pub p_value: Option<f64>,
    pub verdict: Verdict,
    /// What the verdict rests on: Holm's correction, except for a primary test.
    pub p_corrected: Option<f64>,
    /// In the metric's own units.
    pub margin: Option<f64>,
    /// When inconclusive: about how many tasks, or runs of each version if unpaired, would settle it.
    pub tasks_needed: Option<u64>,
    pub missing_runs: MissingRuns,
    /// Why it is inconclusive, when that is because of the missing runs.
    pub reason: Option<String>,
    /// It was singled out beforehand, and so takes no correction.
    #[serde(skip)]
    pub is_primary: bool,
    #[serde(skip)]
    leeway: Leeway,
    #[serde(skip)]
    pub scale: Scale,
    #[serde(skip)]
    test: Option<Difference>,
    /// 1 if paired, where tasks are what is counted.
    #[serde(skip)]
    pub(super) runs_per_unit: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Better,
    Worse,
    Same,
    Inconclusive,
}

/// What a figure measures. More is better for a rate, and worse for the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// 0 or 1 in each run.
    Rate,
    Count,
    Milliseconds,
    Money,
}

impl Scale {
    /// The least change in one run that could matter.
    pub(super) fn step(self) -> f64 {
        if self == Self::Money { 1e-6 } else { 1.0 }
    }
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

impl Metric {
    pub(super) fn new(
        name: &str,
        scale: Scale,
        [baseline, candidate]: [Option<f64>; 2],
        test: Option<Difference>,
        margins: Margins,
    ) -> Self {
        // No interval fits in 5% of nothing, so what neither version ever did is held to a rate's margin.
        let never = scale == Scale::Count && baseline == Some(0.0) && candidate == Some(0.0);
        let margin = |baseline: f64| {
            if scale == Scale::Rate || never { margins.rate_margin } else { margins.mean_margin * baseline }
        };
        let interval = test.and_then(|test| test.interval);
        Self {
            name: name.into(),
            baseline,
            candidate,
            difference: test.map(|test| test.estimate),
            ci_low: interval.map(|interval| interval.low),
            ci_high: interval.map(|interval| interval.high),
            p_value: test.map(|test| test.p_value),
            verdict: Verdict::Inconclusive,
            p_corrected: test.map(|test| test.p_value),
            margin: baseline.map(margin),
            tasks_needed: None,
            missing_runs: MissingRuns::default(),
            reason: None,
            is_primary: [PASS_RATE, TASK_COVERAGE].contains(&name),
            leeway: Leeway::default(),
            scale,
            test,
            runs_per_unit: 1.0,
        }
    }

    pub(super) fn allow_for(&mut self, missing_runs: MissingRuns, leeway: Leeway) {
        (self.missing_runs, self.leeway) = (missing_runs, leeway);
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
        let is_better = (test.estimate > 0.0) == (self.scale == Scale::Rate);
        let verdict = match (test.is_within(margin), is_clear, is_better) {
            (true, ..) => Verdict::Same,
            (false, true, true) => Verdict::Better,
            (false, true, false) => Verdict::Worse,
            (false, false, _) => Verdict::Inconclusive,
        };
        if self.missing_runs_could_change(verdict, test, margin) {
            self.reason = Some(format!("unknown in {}, which could change the verdict", self.missing_runs));
        } else if verdict == Verdict::Inconclusive {
            let units = test.units_to_settle(margin, alpha);
            self.tasks_needed = units.map(|units| (units as f64 * self.runs_per_unit).round() as u64);
        } else {
            self.verdict = verdict;
        }
    }

    /// A verdict must hold at the far end of its interval, moved by all that the missing runs could add or take.
    fn missing_runs_could_change(&self, verdict: Verdict, test: Difference, margin: f64) -> bool {
        let Leeway { down, up, one_sidedness } = self.leeway;
        let (low, high) = test.interval.map_or((test.estimate, test.estimate), |ends| (ends.low, ends.high));
        let (to_zero, towards_zero) = if test.estimate > 0.0 { (low, down) } else { (-high, up) };
        match verdict {
            Verdict::Same => low - down <= -margin || high + up >= margin,
            Verdict::Better => towards_zero > to_zero.max(0.0),
            // Gaps that both sides have alike, as when only a sample is evaluated, must not excuse harm.
            Verdict::Worse => towards_zero * one_sidedness > to_zero.max(0.0),
            // More runs like these would not settle it.
            Verdict::Inconclusive => down.max(up) > margin.max(test.estimate.abs()),
        }
    }
}

/// Corrects the secondary metrics as one family, and gives each metric its verdict.
pub(super) fn judge(metrics: &mut [Metric]) {
    let (primary, mut family): (Vec<&mut Metric>, Vec<&mut Metric>) =
        metrics.iter_mut().filter(|metric| metric.test.is_some()).partition(|metric| metric.is_primary);
    primary.into_iter().for_each(|metric| metric.decide(ALPHA));
    let corrected = stats::holm(&family.iter().filter_map(|metric| metric.p_value).collect::<Vec<_>>());
    let undecided = corrected.iter().filter(|&&p_value| p_value >= ALPHA).count().max(1);
    for (metric, p_value) in family.iter_mut().zip(corrected) {
        metric.p_corrected = Some(p_value);
        metric.decide(ALPHA / undecided as f64);
    }
}
