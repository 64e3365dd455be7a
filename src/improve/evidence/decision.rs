//! From a record and its stored runs to the decision. `improve` and `verify` both call this, and it does no I/O.

use anyhow::Result;
use serde::Serialize;

use super::record::{Attempt, AttemptStatus, EarlyStop, EvidenceRecord, Setup, VersionDescription};
use crate::analysis::compare::{Comparison, Verdict};
use crate::config::Config;
use crate::improve::exec::Execution;
use crate::improve::gate::{
    Condition, ConditionStatus, FindingByTask, HeldOutRuns, RunsById, TargetFinding, judge_conditions,
};

/// `decision.json`
#[derive(Debug, Clone, Serialize)]
pub struct Decision {
    pub decision: GateOutcome,
    pub reasons: Vec<String>,
    pub finding: TargetFinding,
    pub baseline: VersionDescription,
    pub candidate: Option<VersionDescription>,
    pub holdout: Option<Comparison>,
    pub counts: ExecutionCounts,
    pub conditions: Vec<Condition>,
    pub finding_by_task: FindingByTask,
    pub warnings: Vec<String>,
    pub owner: Option<String>,
    #[serde(flatten)]
    pub setup: Setup,
    pub attempts: Vec<Attempt>,
    /// Every execution that did not pass.
    pub failures: Vec<Execution>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GateOutcome {
    Accepted,
    Rejected,
    Inconclusive,
    Invalid,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct ExecutionCounts {
    /// Visible and held out.
    pub n_tasks: usize,
    /// Executions that gave an answer, right or wrong.
    pub done: usize,
    /// Executions that crashed, hung or flooded their output.
    pub failed: usize,
    pub execution_count: usize,
    pub editor_calls: usize,
}

pub fn decide(record: &EvidenceRecord, stored: &RunsById, config: &Config) -> Result<Decision> {
    let mut holdout = None;
    let mut conditions = Vec::new();
    let mut finding_by_task = FindingByTask::default();
    let mut warnings = record.warnings.clone();
    if let Some(runs) = held_out_runs(record, stored, config)? {
        conditions = judge_conditions(&runs)?;
        finding_by_task = runs.finding_by_task();
        warnings.extend(side_effects(&runs.comparison));
        holdout = Some(runs.comparison);
    }
    let (decision, reasons) = outcome_and_reasons(record, stored, &conditions);
    let failed = record.executions.iter().filter(|execution| execution.error.is_some()).count();
    Ok(Decision {
        decision,
        reasons,
        finding: record.finding.clone(),
        baseline: record.baseline.clone(),
        candidate: record.candidate.clone(),
        holdout,
        counts: ExecutionCounts {
            n_tasks: record.setup.visible_tasks.count.saturating_add(record.setup.holdout_tasks.count),
            done: record.executions.len() - failed,
            failed,
            execution_count: record.executions.len(),
            editor_calls: record.attempts.len(),
        },
        conditions,
        finding_by_task,
        warnings,
        owner: record.setup.gate.rule.owner.clone(),
        setup: record.setup.clone(),
        attempts: record.attempts.clone(),
        failures: record.executions.iter().filter(|execution| !execution.passed).cloned().collect(),
    })
}

/// `None` when no candidate ran on the held-out tasks.
fn held_out_runs<'a>(
    record: &'a EvidenceRecord,
    stored: &RunsById,
    config: &Config,
) -> Result<Option<HeldOutRuns<'a>>> {
    let executions_of = |version: &VersionDescription| -> Vec<&'a Execution> {
        let held_out = record.executions.iter().filter(|execution| execution.held_out);
        held_out.filter(|execution| execution.harness_version == version.harness_version).collect()
    };
    let baseline = executions_of(&record.baseline);
    let candidate = record.candidate.as_ref().map(executions_of).unwrap_or_default();
    if candidate.is_empty() {
        return Ok(None);
    }
    let rule = &record.setup.gate.rule;
    Ok(Some(HeldOutRuns::compare(&record.finding, rule, baseline, candidate, stored, config)?))
}

/// A metric that no condition covers can get worse in an accepted edit. Whoever adopts the edit should know.
fn side_effects(holdout: &Comparison) -> Option<String> {
    let worse: Vec<&str> = holdout.with_verdict(Verdict::Worse).map(|metric| metric.name.as_str()).collect();
    if worse.is_empty() {
        return None;
    }
    Some(format!("On the held-out tasks these clearly got worse: {}.", worse.join(", ")))
}

fn outcome_and_reasons(
    record: &EvidenceRecord,
    stored: &RunsById,
    conditions: &[Condition],
) -> (GateOutcome, Vec<String>) {
    if let Some(EarlyStop::Invalid(reason)) = &record.early_stop {
        return (GateOutcome::Invalid, vec![reason.clone()]);
    }
    if let Some(execution) = record.executions.iter().find(|execution| stored.contradicts(execution)) {
        let reason = format!(
            "The stored traces contradict the runner's record of task {}: an agent cannot grade itself.",
            execution.task_id
        );
        return (GateOutcome::Invalid, vec![reason]);
    }
    let outcome = match conditions.iter().map(|condition| condition.status).min() {
        Some(ConditionStatus::Broken) => GateOutcome::Rejected,
        Some(ConditionStatus::Unclear) => GateOutcome::Inconclusive,
        Some(ConditionStatus::Met) => GateOutcome::Accepted,
        None => return outcome_without_held_out_runs(record),
    };
    // An accepted edit lists every condition. Any other lists those that it does not meet, the worst first.
    let mut reasons: Vec<&Condition> = conditions.iter().collect();
    if outcome != GateOutcome::Accepted {
        reasons.retain(|condition| condition.status != ConditionStatus::Met);
        reasons.sort_by_key(|condition| condition.status);
    }
    (outcome, reasons.into_iter().map(|condition| condition.text.clone()).collect())
}

fn outcome_without_held_out_runs(record: &EvidenceRecord) -> (GateOutcome, Vec<String>) {
    if let Some(EarlyStop::OutOfExecutions) = record.early_stop {
        let reason = format!(
            "Stopped after {} executions: the gate's max_executions is {}, which leaves too few to try an edit and \
             test it on the held-out tasks. Raise it.",
            record.executions.len(),
            record.setup.gate.rule.max_executions
        );
        return (GateOutcome::Inconclusive, vec![reason]);
    }
    let mut reasons = vec!["No edit helped on the visible tasks, so none met the held-out ones.".to_owned()];
    for attempt in &record.attempts {
        reasons.push(format!("Edit {}: {}.", attempt.number, attempt.result));
    }
    (GateOutcome::Rejected, reasons)
}

impl Decision {
    pub fn chosen(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.status == AttemptStatus::Chosen)
    }
}

impl GateOutcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Inconclusive => "inconclusive",
            Self::Invalid => "invalid",
        }
    }
}
