//! Both versions' runs on the held-out tasks, and the statistical comparison of them.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::harm::{Harm, find_harm_in_both_sets, watched_metrics};
use super::occurrences::{FindingByTask, OccurrenceCounter};
use super::sample::Sample;
use super::terms::GateTerms;
use crate::analysis::compare::{CompareSettings, Comparison, MetricChange, compare_figure, compare_runs};
use crate::config::Margins;
use crate::query::Field;
use crate::stats::ALPHA;
use crate::tables::Summary;
use crate::tables::kind_column;
use crate::tables::metric::Scale;

/// Which conditions a decision was made under. `verify` holds a record to the ones of its day.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum RulesEdition {
    /// Without `harm`, money, and the demand for traces. A record that names no edition has this one.
    #[default]
    #[serde(rename = "0.1")]
    First,
    #[serde(rename = "0.2")]
    Current,
}

pub struct HeldOutRuns<'a> {
    pub terms: GateTerms<'a>,
    pub baseline: Sample<'a>,
    pub candidate: Sample<'a>,
    /// As `tracemend compare` would give it, but with the gate's margin for rates, and with no correction of what the
    /// conditions test.
    pub comparison: Comparison,
    pub counter: OccurrenceCounter,
    pub harms: Vec<Harm>,
}

impl<'a> HeldOutRuns<'a> {
    /// Of each pair of samples, the baseline's is first. The visible ones count only toward harm.
    pub fn compare(
        terms: GateTerms<'a>,
        [baseline, candidate]: [Sample<'a>; 2],
        visible: &[Sample<'a>; 2],
        margins: Margins,
    ) -> Result<Self> {
        let GateTerms { target, rule, detectors, .. } = terms;
        let mut primary_metrics = watched_metrics(target, detectors);
        primary_metrics.push(kind_column(&target.kind));
        let settings = CompareSettings {
            detectors,
            margins: Margins { rate_margin: rule.max_pass_rate_drop, ..margins },
            by: &Field::VERSION,
            mutes: &[],
            primary_metrics: &primary_metrics,
        };
        Ok(Self {
            terms,
            comparison: compare_runs(&baseline.runs, &candidate.runs, settings)?,
            counter: OccurrenceCounter::new(target, detectors, &baseline.runs, &candidate.runs)?,
            harms: find_harm_in_both_sets([&baseline, &candidate], visible.each_ref(), terms),
            baseline,
            candidate,
        })
    }

    pub fn finding_by_task(&self) -> FindingByTask {
        self.counter.by_task(&self.candidate.runs)
    }

    /// Compares the mean of a count that `comparison` does not have. `count` gives `None` where it is unknown.
    pub fn compare_count(&self, count: impl Fn(&Summary) -> Option<f64>) -> Result<MetricChange> {
        compare_figure(&self.baseline.runs, &self.candidate.runs, Scale::Count, count)
    }

    /// Compares the share of runs for which `holds` is true.
    pub fn compare_share(&self, holds: impl Fn(&Summary) -> bool) -> Result<MetricChange> {
        compare_figure(&self.baseline.runs, &self.candidate.runs, Scale::Rate, |run| Some(holds(run).into()))
    }

    /// Whether a difference is the edit's doing. With an agent that always does the same, any difference is.
    pub fn is_real(&self, metric: &MetricChange) -> bool {
        !self.terms.noise.varies() || is_significant(metric)
    }
}

pub fn before_and_after(metric: &MetricChange) -> (f64, f64) {
    (metric.baseline.unwrap_or_default(), metric.candidate.unwrap_or_default())
}

pub fn is_significant(metric: &MetricChange) -> bool {
    metric.p_value.is_some_and(|p_value| p_value < ALPHA)
}
