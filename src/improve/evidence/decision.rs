//! From a record and its stored runs to the decision. `improve` and `verify` both call this, and it does no I/O.

use anyhow::Result;
use serde::Serialize;

use super::record::{
    Attempt, AttemptStatus, EarlyStop, EvidenceRecord, Setup, TaskTexts, VersionDescription,
};
use crate::analysis::compare::{Comparison, MetricChange, Verdict};
use crate::config::{Config, Margins};
use crate::detect::{Detectors, compares_tasks};
use crate::improve::exec::Execution;
use crate::improve::gate::{
    ChangedTask, Condition, ConditionStatus, FindingByTask, GateTerms, Harm, HeldOutRuns, Noise, RunsById,
    TargetFinding, changed_tasks, judge_conditions,
};
use crate::tables::KIND_PREFIX;

const TEXTS_LEFT_OUT: &str =
    "Inputs and answers are left out, since the settings have [privacy] content = \"none\".";

/// `decision.json`
#[derive(Debug, Clone, Serialize)]
pub struct Decision {
    pub decision: GateOutcome,
    pub reasons: Vec<String>,
    /// `None` when nothing ran.
    pub finding: Option<TargetFinding>,
    pub baseline: VersionDescription,
    pub noise: Option<Noise>,
    pub candidate: Option<VersionDescription>,
    pub holdout: Option<Comparison>,
    pub counts: ExecutionCounts,
    pub conditions: Vec<Condition>,
    pub finding_by_task: FindingByTask,
    pub harm: Vec<Harm>,
    pub changed_tasks: Vec<ChangedTask>,
    /// Why `changed_tasks` has no inputs and answers.
    pub texts_left_out: Option<&'static str>,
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
    let mut harm = Vec::new();
    let mut changed = Vec::new();
    let mut warnings = record.warnings.clone();
    let detectors = Detectors::new(config)?;
    if let Some(runs) = held_out_runs(record, stored, &detectors, config.compare)? {
        conditions = judge_conditions(&runs, record.setup.rules_edition)?;
        finding_by_task = runs.finding_by_task();
        changed = changed_tasks(&runs);
        warnings.extend(runs.harms.iter().map(|harm| harm.text.clone()));
        warnings.extend(side_effects(&runs.comparison, &runs.harms));
        harm = runs.harms;
        holdout = Some(runs.comparison);
    }
    if let Some(texts) = &record.texts {
        add_texts(&mut changed, texts);
    }
    let (decision, reasons) = outcome_and_reasons(record, stored, &conditions);
    let failed = record.executions.iter().filter(|execution| execution.error.is_some()).count();
    Ok(Decision {
        decision,
        reasons,
        finding: record.finding.clone(),
        baseline: record.baseline.clone(),
        noise: record.noise,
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
        harm,
        texts_left_out: (record.texts.is_none() && !changed.is_empty()).then_some(TEXTS_LEFT_OUT),
        changed_tasks: changed,
        warnings,
        owner: record.setup.gate.rule.owner.clone(),
        setup: record.setup.clone(),
        attempts: record.attempts.clone(),
        failures: record.executions.iter().filter(|execution| !execution.passed).cloned().collect(),
    })
}

/// `None` when no candidate ran on the held-out tasks.
pub(super) fn held_out_runs<'a>(
    record: &'a EvidenceRecord,
    stored: &RunsById,
    detectors: &'a Detectors,
    margins: Margins,
) -> Result<Option<HeldOutRuns<'a>>> {
    let (Some(target), Some(candidate)) = (&record.finding, &record.candidate) else { return Ok(None) };
    let samples = |held_out: bool| {
        [&record.baseline, candidate].map(|version| {
            let is_its_own = |execution: &&Execution| {
                execution.held_out == held_out && execution.harness_version == version.harness_version
            };
            stored.sample(record.executions.iter().filter(is_its_own), &target.agent)
        })
    };
    let held_out = samples(true);
    if held_out[1].runs.is_empty() {
        return Ok(None);
    }
    let terms = GateTerms {
        target,
        rule: &record.setup.gate.rule,
        detectors,
        noise: record.noise.unwrap_or_default(),
    };
    Ok(Some(HeldOutRuns::compare(terms, held_out, &samples(false), margins)?))
}

fn add_texts(tasks: &mut [ChangedTask], texts: &TaskTexts) {
    for task in tasks {
        task.input = texts.inputs.get(&task.id).cloned();
        for example in [&mut task.baseline.example, &mut task.candidate.example] {
            example.answer = texts.answers.get(&example.run_id).cloned();
        }
    }
}

/// A metric that no condition covers can get worse in an accepted edit. Whoever adopts the edit should know.
fn side_effects(holdout: &Comparison, harms: &[Harm]) -> Option<String> {
    let is_news = |metric: &&MetricChange| {
        let name = metric.name.strip_prefix(KIND_PREFIX).unwrap_or(&metric.name);
        !compares_tasks(name) && harms.iter().all(|harm| harm.name != name)
    };
    let worse = holdout.with_verdict(Verdict::Worse).filter(is_news);
    let worse: Vec<&str> = worse.map(|metric| metric.name.as_str()).collect();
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
    let (outcome, reason) = match &record.early_stop {
        Some(EarlyStop::CannotDecide(reason)) => {
            return (
                GateOutcome::Inconclusive,
                vec![reason.clone(), "No edit was tried, since none could be accepted.".into()],
            );
        }
        Some(EarlyStop::OutOfExecutions) => (
            GateOutcome::Inconclusive,
            format!(
                "No edit had helped after {} executions, and the gate's max_executions of {} leaves too few to test \
                 another. Raise it.",
                record.executions.len(),
                record.setup.gate.rule.max_executions
            ),
        ),
        _ => (
            GateOutcome::Rejected,
            "No edit helped on the visible tasks, so none was run on the held-out tasks.".into(),
        ),
    };
    let mut reasons = vec![reason];
    for attempt in &record.attempts {
        reasons.push(format!("Edit {}: {}.", attempt.number, attempt.result));
    }
    (outcome, reasons)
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
