//! The service's answers as the messages of `proto/query.proto`.
//!
//! Each message is written out in full, so a field that is added to the schema or renamed in an answer fails to compile.

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;

use crate::analysis::compare::{MetricChange, Side};
use crate::analysis::findings::{Finding, VersionShare};
use crate::analysis::report::ReportedFinding;
use crate::analysis::versions::Version;
use crate::server::proto;
use crate::service::{
    AgentDiagnosis, Comparison, DetectorCoverage, Diagnosis, FindingDetail, FindingList, RefusalNotice,
    Report, RunDetail, RunHit, RunList, RunRow, RunSpan, RunStep, TraceGap, VersionList,
};

impl From<FindingList> for proto::FindingList {
    fn from(list: FindingList) -> Self {
        Self {
            findings: each(list.found.findings),
            runs: Some(list.found.runs),
            below_min_runs: Some(list.found.below_min_runs),
            left_out: list.left_out.map(|findings| findings as u64),
        }
    }
}

impl From<FindingDetail> for proto::FindingList {
    fn from(detail: FindingDetail) -> Self {
        Self { findings: vec![detail.finding.into()], runs: None, below_min_runs: None, left_out: None }
    }
}

impl From<Finding> for proto::Finding {
    fn from(finding: Finding) -> Self {
        Self {
            id: finding.id.into(),
            kind: finding.kind.into(),
            class: json_name(finding.class),
            agent: finding.agent.into(),
            subject: finding.subject.map(Into::into),
            runs: finding.share.runs,
            eligible_runs: finding.share.eligible_runs,
            occurrences: finding.share.occurrences,
            rate: finding.share.rate.rate,
            ci_low: finding.share.rate.ci_low,
            ci_high: finding.share.rate.ci_high,
            versions: each(finding.versions),
            examples: finding.examples,
            first_seen: rfc3339(finding.first_seen),
            last_seen: rfc3339(finding.last_seen),
            began_in: finding.began_in.into(),
            waste: Some(proto::Waste {
                calls: finding.waste.calls,
                tokens: finding.waste.tokens,
                duration_ms: finding.waste.duration_ms,
                runs_without_tokens: Some(finding.waste.runs_without_tokens),
                runs_without_duration: Some(finding.waste.runs_without_duration),
            }),
            description: finding.description,
            suggested_edit: finding.suggested_edit,
            shown_with: finding.shown_with.map(Into::into),
            muted: finding.muted,
            status: None,
            versions_left_out: (finding.versions_left_out > 0).then_some(finding.versions_left_out),
        }
    }
}

impl From<VersionShare> for proto::VersionShare {
    fn from(version: VersionShare) -> Self {
        Self {
            harness_version: version.harness_version.into(),
            runs: version.share.runs,
            eligible_runs: version.share.eligible_runs,
            occurrences: version.share.occurrences,
            rate: version.share.rate.rate,
            ci_low: version.share.rate.ci_low,
            ci_high: version.share.rate.ci_high,
        }
    }
}

impl From<RunList> for proto::RunList {
    fn from(list: RunList) -> Self {
        Self {
            runs: each(list.runs),
            total: list.total.unwrap_or(0) as u64,
            next_offset: list.next_offset.map(|offset| offset as u32),
        }
    }
}

impl From<RunRow> for proto::Run {
    fn from(run: RunRow) -> Self {
        Self {
            started_at: run.started_at_rfc3339(),
            run_id: run.run_id,
            trace_ids: run.trace_ids,
            conversation_id: run.conversation_id.map(Into::into),
            agent: run.agent.into(),
            harness_version: run.harness_version.into(),
            task_id: run.task_id.map(Into::into),
            passed: run.passed,
            state: run.state.into(),
            spans: run.spans,
            llm_calls: run.llm_calls,
            tool_calls: run.tool_calls,
            tool_errors: run.tool_errors,
            input_tokens: run.input_tokens,
            output_tokens: run.output_tokens,
            duration_ms: run.duration_ms,
            findings: each(run.findings),
            cached_input_tokens: run.cached_input_tokens,
            cache_write_tokens: run.cache_write_tokens,
            reasoning_tokens: run.reasoning_tokens,
        }
    }
}

impl From<RunDetail> for proto::RunDetail {
    fn from(detail: RunDetail) -> Self {
        Self {
            run: Some(detail.run.into()),
            input: detail.input,
            answer: detail.answer,
            error: detail.error,
            hits: each(detail.hits),
            steps: each(detail.steps),
            tree: each(detail.tree),
            first_step: detail.first_step.map(|position| position as u32),
            total_steps: detail.total_steps.map(|steps| steps as u32),
        }
    }
}

impl From<RunHit> for proto::Hit {
    fn from(hit: RunHit) -> Self {
        Self {
            kind: hit.kind.into(),
            class: json_name(hit.class),
            subject: hit.subject.map(Into::into),
            steps: hit.steps,
            waste: Some(proto::Waste {
                calls: hit.waste.calls.into(),
                tokens: hit.waste.tokens,
                duration_ms: hit.waste.duration_ms,
                runs_without_tokens: None,
                runs_without_duration: None,
            }),
        }
    }
}

impl From<RunStep> for proto::Step {
    fn from(step: RunStep) -> Self {
        Self {
            kind: step.kind.into(),
            name: step.name.map(Into::into),
            agent: step.agent.map(Into::into),
            turn: step.turn,
            span_id: step.span_id,
            start_ms: step.start_ms,
            duration_ms: step.duration_ms,
            status: step.status.map(Into::into),
            arguments: step.arguments,
            result: step.result,
            error: step.error,
            input_tokens: step.input_tokens,
            output_tokens: step.output_tokens,
            findings: each(step.findings),
        }
    }
}

impl From<RunSpan> for proto::Span {
    fn from(span: RunSpan) -> Self {
        Self {
            span_id: span.span_id,
            name: span.name,
            depth: span.depth as u32,
            start_ms: span.start_ms,
            duration_ms: span.duration_ms,
            failed: span.failed,
            step: span.step.map(|position| position as u32),
            error: span.error,
        }
    }
}

impl From<VersionList> for proto::VersionList {
    fn from(list: VersionList) -> Self {
        Self { versions: each(list.versions) }
    }
}

impl From<Version> for proto::Version {
    fn from(version: Version) -> Self {
        Self {
            agent: version.agent.into(),
            harness_version: version.harness_version.into(),
            runs: version.runs,
            first_seen: rfc3339(version.first_seen),
            last_seen: rfc3339(version.last_seen),
        }
    }
}

impl From<Comparison> for proto::Comparison {
    fn from(comparison: Comparison) -> Self {
        Self {
            design: json_name(comparison.design),
            baseline: Some(comparison.baseline.into()),
            candidate: Some(comparison.candidate.into()),
            warnings: comparison.warnings,
            metrics: each(comparison.metrics),
            tasks: Some(proto::TaskChanges {
                better: each(comparison.tasks.better),
                worse: each(comparison.tasks.worse),
                common: comparison.tasks.common,
            }),
        }
    }
}

impl From<Side> for proto::Side {
    fn from(side: Side) -> Self {
        Self {
            harness_version: side.harness_version.unwrap_or_default().into(),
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
        }
    }
}

impl From<Report> for proto::Report {
    fn from(report: Report) -> Self {
        Self {
            since: rfc3339(report.since),
            until: rfc3339(report.until),
            runs: report.runs,
            previous_runs: report.previous_runs,
            findings: each(report.findings),
            has_ended: report.has_ended,
        }
    }
}

impl From<ReportedFinding> for proto::Finding {
    fn from(entry: ReportedFinding) -> Self {
        Self { status: Some(json_name(entry.details.status)), ..entry.finding.into() }
    }
}

impl From<Diagnosis> for proto::Diagnosis {
    fn from(diagnosis: Diagnosis) -> Self {
        Self { agents: each(diagnosis.agents), refused: each(diagnosis.refused) }
    }
}

impl From<RefusalNotice> for proto::Refusal {
    fn from(refusal: RefusalNotice) -> Self {
        Self {
            reason: json_name(refusal.reason),
            count: refusal.count,
            first_at: rfc3339(refusal.first_at),
            last_at: rfc3339(refusal.last_at),
            message: refusal.message,
            fix: refusal.fix.into(),
        }
    }
}

impl From<AgentDiagnosis> for proto::Checkup {
    fn from(agent: AgentDiagnosis) -> Self {
        Self {
            agent: agent.agent.into(),
            runs: agent.runs as u64,
            conventions: each(agent.conventions),
            frameworks: each(agent.frameworks),
            harness_versions: each(agent.harness_versions),
            detectors: each(agent.detectors),
            problems: each(agent.problems),
        }
    }
}

impl From<DetectorCoverage> for proto::Detector {
    fn from(detector: DetectorCoverage) -> Self {
        Self {
            kind: detector.kind.into(),
            eligible_runs: detector.eligible_runs as u64,
            fixes: each(detector.fixes),
        }
    }
}

impl From<TraceGap> for proto::Problem {
    fn from(gap: TraceGap) -> Self {
        Self {
            problem: gap.problem.into(),
            runs: gap.runs as u64,
            message: gap.message.into(),
            fixes: each(gap.fixes),
            example: gap.example,
        }
    }
}

/// Converts each item.
fn each<A: Into<B>, B>(items: Vec<A>) -> Vec<B> {
    items.into_iter().map(Into::into).collect()
}

/// As a time is written in JSON.
fn rfc3339(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
}

/// The word that JSON has for an enum's variant, such as `too-early`.
fn json_name(variant: impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(name)) => name,
        _ => String::new(),
    }
}
