//! One figure under both versions, and the verdict on it.

use serde::Serialize;

use crate::config::Margins;
use crate::stats::{self, ALPHA, Difference};

/// The primary test, which takes no correction.
pub const PASS_RATE: &str = "pass_rate";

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
    /// What the verdict rests on: Holm's correction, except for the pass rate.
    pub p_corrected: Option<f64>,
    /// In the metric's own units.
    pub margin: Option<f64>,
    /// When inconclusive: about how many tasks, or runs of each version if unpaired, would settle it.
    pub tasks_needed: Option<u64>,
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
            scale,
            test,
            runs_per_unit: 1.0,
        }
    }

    /// Judges it as if it were the only test.
    pub fn decide_alone(&mut self) {
        self.p_corrected = self.p_value;
        self.decide(ALPHA);
    }

    /// `alpha` is the level that its uncorrected p-value would have to reach.
    fn decide(&mut self, alpha: f64) {
        let (Some(test), Some(margin), Some(p_value)) = (self.test, self.margin, self.p_corrected) else {
            return;
        };
        if test.is_within(margin) {
            self.verdict = Verdict::Same;
        } else if p_value < ALPHA && test.estimate != 0.0 {
            let better = (test.estimate > 0.0) == (self.scale == Scale::Rate);
            self.verdict = if better { Verdict::Better } else { Verdict::Worse };
        } else {
            let units = test.units_to_settle(margin, alpha);
            self.tasks_needed = units.map(|units| (units as f64 * self.runs_per_unit).round() as u64);
        }
    }
}

/// Corrects the secondary metrics as one family, and gives each metric its verdict.
pub(super) fn judge(metrics: &mut [Metric]) {
    let (primary, mut family): (Vec<&mut Metric>, Vec<&mut Metric>) = metrics
        .iter_mut()
        .filter(|metric| metric.test.is_some())
        .partition(|metric| metric.name == PASS_RATE);
    primary.into_iter().for_each(|metric| metric.decide(ALPHA));
    let corrected = stats::holm(&family.iter().filter_map(|metric| metric.p_value).collect::<Vec<_>>());
    let undecided = corrected.iter().filter(|&&p_value| p_value >= ALPHA).count().max(1);
    for (metric, p_value) in family.iter_mut().zip(corrected) {
        metric.p_corrected = Some(p_value);
        metric.decide(ALPHA / undecided as f64);
    }
}
