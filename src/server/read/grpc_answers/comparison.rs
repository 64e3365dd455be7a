//! A comparison.

use super::values::{each, json_name, rfc3339};
use crate::analysis::compare::{MetricChange, Side, TextDiff};
use crate::server::proto;
use crate::service::Comparison;

impl From<Comparison> for proto::Comparison {
    fn from(comparison: Comparison) -> Self {
        Self {
            by: comparison.by,
            costs: Some(comparison.costs.into()),
            design: json_name(comparison.design),
            baseline: Some(comparison.baseline.into()),
            candidate: Some(comparison.candidate.into()),
            warnings: comparison.warnings,
            metrics: each(comparison.metrics),
            diffs: each(comparison.diffs),
            tasks: Some(proto::TaskChanges {
                better: each(comparison.tasks.better),
                worse: each(comparison.tasks.worse),
                common: comparison.tasks.common,
            }),
        }
    }
}

impl From<TextDiff> for proto::TextDiff {
    fn from(diff: TextDiff) -> Self {
        Self { what: diff.what.into(), changed: diff.changed, note: diff.note, patch: diff.patch }
    }
}

impl From<Side> for proto::Side {
    fn from(side: Side) -> Self {
        Self {
            value: side.value.into(),
            harness_version: side.harness_version.map(Into::into),
            agent: side.agent.into(),
            runs: side.runs,
            compared_runs: side.compared_runs,
            since: side.since.map(rfc3339),
            until: side.until.map(rfc3339),
        }
    }
}

impl From<MetricChange> for proto::Metric {
    fn from(metric: MetricChange) -> Self {
        Self {
            name: metric.name,
            baseline: metric.baseline,
            candidate: metric.candidate,
            difference: metric.difference,
            ci_low: metric.ci_low,
            ci_high: metric.ci_high,
            p_value: metric.p_value,
            verdict: metric.verdict.map(json_name).unwrap_or_default(),
            p_corrected: metric.p_corrected,
            margin: metric.margin,
            tasks_needed: metric.tasks_needed,
            missing_runs: Some(proto::MissingRuns {
                baseline: metric.missing_runs.baseline,
                candidate: metric.missing_runs.candidate,
            }),
            reason: metric.reason,
            scored_runs: metric
                .scored_runs
                .map(|runs| proto::ScoredRuns { baseline: runs.baseline, candidate: runs.candidate }),
        }
    }
}
