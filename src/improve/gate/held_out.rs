//! Both versions' runs on the held-out tasks, and the statistical comparison of them.

use anyhow::Result;

use super::occurrences::{FindingByTask, OccurrenceCounter};
use super::runs::RunsById;
use super::target::TargetFinding;
use crate::analysis::compare::{CompareSettings, Comparison, MetricChange, compare_figure, compare_runs};
use crate::config::{Config, Margins};
use crate::detect::Detectors;
use crate::improve::exec::Execution;
use crate::improve::harness::GateRule;
use crate::query::Field;
use crate::tables::Summary;
use crate::tables::kind_column;
use crate::tables::metric::Scale;

pub struct HeldOutRuns<'a> {
    pub target: &'a TargetFinding,
    pub rule: &'a GateRule,
    pub baseline_executions: Vec<&'a Execution>,
    pub candidate_executions: Vec<&'a Execution>,
    pub detectors: Detectors,
    /// As `tracemend compare` would give it, but with the gate's margin for rates.
    pub comparison: Comparison,
    pub counter: OccurrenceCounter,
    baseline: Vec<Summary>,
    candidate: Vec<Summary>,
}

impl<'a> HeldOutRuns<'a> {
    pub fn compare(
        target: &'a TargetFinding,
        rule: &'a GateRule,
        baseline_executions: Vec<&'a Execution>,
        candidate_executions: Vec<&'a Execution>,
        stored: &RunsById,
        config: &Config,
    ) -> Result<Self> {
        let baseline = stored.runs_of(baseline_executions.iter().copied(), &target.agent);
        let candidate = stored.runs_of(candidate_executions.iter().copied(), &target.agent);
        let detectors = Detectors::new(config)?;
        let margins = Margins { rate_margin: rule.max_pass_rate_drop, ..config.compare };
        let target_metric = kind_column(&target.kind);
        let settings = CompareSettings {
            detectors: &detectors,
            margins,
            by: &Field::VERSION,
            mutes: &[],
            target_metric: Some(&target_metric),
        };
        let comparison = compare_runs(&baseline, &candidate, settings)?;
        let counter = OccurrenceCounter::new(target, &detectors, &baseline, &candidate)?;
        Ok(Self {
            target,
            rule,
            baseline_executions,
            candidate_executions,
            detectors,
            comparison,
            counter,
            baseline,
            candidate,
        })
    }

    pub fn finding_by_task(&self) -> FindingByTask {
        self.counter.by_task(&self.candidate)
    }

    /// Compares the mean of a count that `comparison` does not have. `count` gives `None` where it is unknown.
    pub fn compare_count(&self, count: impl Fn(&Summary) -> Option<f64>) -> Result<MetricChange> {
        compare_figure(&self.baseline, &self.candidate, Scale::Count, count)
    }

    /// Compares the share of runs for which `holds` is true.
    pub fn compare_share(&self, holds: impl Fn(&Summary) -> bool) -> Result<MetricChange> {
        compare_figure(&self.baseline, &self.candidate, Scale::Rate, |run| Some(holds(run).into()))
    }
}
