//! From a record and its stored runs to the decision. `improve` and `verify` both call this, and it does no I/O.

use anyhow::Result;
use serde::Serialize;

use super::conditions::{Condition, Standing, Trial};
use super::evidence::{Attempt, Execution, Halt, Record, Setup, Status, Target, Version};
use super::measure::{Gauge, Shifts, Stored};
use crate::analysis::compare::{self, Comparison, Settings, compare};
use crate::config::{Config, Margins};
use crate::detect::Detectors;

/// `decision.json`
#[derive(Debug, Clone, Serialize)]
pub struct Decision {
    pub decision: Verdict,
    pub reasons: Vec<String>,
    pub finding: Target,
    pub baseline: Version,
    pub candidate: Option<Version>,
    pub holdout: Option<Comparison>,
    pub counts: Counts,
    pub conditions: Vec<Condition>,
    pub finding_by_task: Shifts,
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
pub enum Verdict {
    Accepted,
    Rejected,
    Inconclusive,
    Invalid,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Counts {
    /// Visible and held out.
    pub n_tasks: usize,
    /// Executions that gave an answer, right or wrong.
    pub done: usize,
    /// Executions that crashed, hung or flooded their output.
    pub failed: usize,
    pub execution_count: usize,
    pub editor_calls: usize,
}

pub fn decide(record: &Record, stored: &Stored, config: &Config) -> Result<Decision> {
    let Examination { holdout, conditions, finding_by_task } = examine(record, stored, config)?;
    let (decision, reasons) = verdict(record, stored, &conditions);
    let failed = record.executions.iter().filter(|execution| execution.error.is_some()).count();
    let warnings = record.warnings.iter().cloned().chain(holdout.as_ref().and_then(side_effects)).collect();
    Ok(Decision {
        decision,
        reasons,
        finding: record.finding.clone(),
        baseline: record.baseline.clone(),
        candidate: record.candidate.clone(),
        holdout,
        counts: Counts {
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

/// The gate holds only its own conditions, and whoever adopts the edit should know of the rest.
fn side_effects(holdout: &Comparison) -> Option<String> {
    let worse = holdout.with_verdict(compare::Verdict::Worse).map(|metric| metric.name.as_str());
    let worse = worse.collect::<Vec<_>>().join(", ");
    (!worse.is_empty()).then(|| format!("On the held-out tasks these clearly got worse: {worse}."))
}

/// Empty when no candidate met the held-out tasks.
#[derive(Default)]
struct Examination {
    holdout: Option<Comparison>,
    conditions: Vec<Condition>,
    finding_by_task: Shifts,
}

fn examine(record: &Record, stored: &Stored, config: &Config) -> Result<Examination> {
    let held_out = |version: &Version| {
        let is_its = |run: &&Execution| run.held_out && run.harness_version == version.harness_version;
        stored.runs(record.executions.iter().filter(is_its), &record.finding.agent)
    };
    let Some(candidate) = record.candidate.as_ref().map(held_out).filter(|runs| !runs.is_empty()) else {
        return Ok(Examination::default());
    };
    let (baseline, candidate) = (&held_out(&record.baseline), &candidate);
    let detectors = &Detectors::new(config)?;
    let margins = Margins { rate_margin: record.setup.gate.rule.max_pass_rate_drop, ..config.compare };
    let aim = format!("finding:{}", record.finding.kind);
    let settings = Settings { detectors, margins, prices: &config.prices, mutes: &[], aim: Some(&aim) };
    let comparison = compare(baseline, candidate, settings);
    let gauge = Gauge::new(&record.finding, detectors, baseline, candidate)?;
    let finding_by_task = gauge.shifts(candidate);
    let conditions =
        Trial { record, detectors, baseline, candidate, comparison: &comparison, gauge }.conditions();
    Ok(Examination { holdout: Some(comparison), conditions, finding_by_task })
}

fn verdict(record: &Record, stored: &Stored, conditions: &[Condition]) -> (Verdict, Vec<String>) {
    if let Some(Halt::Invalid(reason)) = &record.halt {
        return (Verdict::Invalid, vec![reason.clone()]);
    }
    if let Some(execution) = record.executions.iter().find(|execution| stored.contradicts(execution)) {
        let reason = format!(
            "The stored traces contradict the runner's record of task {}: an agent cannot grade itself.",
            execution.task_id
        );
        return (Verdict::Invalid, vec![reason]);
    }
    let Some(worst) = conditions.iter().map(|condition| condition.standing).min() else {
        return without_trial(record);
    };
    let verdict = match worst {
        Standing::Broken => Verdict::Rejected,
        Standing::Unclear => Verdict::Inconclusive,
        Standing::Met => Verdict::Accepted,
    };
    let mut told: Vec<&Condition> = conditions
        .iter()
        .filter(|condition| worst == Standing::Met || condition.standing != Standing::Met)
        .collect();
    told.sort_by_key(|condition| condition.standing);
    (verdict, told.into_iter().map(|condition| condition.text.clone()).collect())
}

fn without_trial(record: &Record) -> (Verdict, Vec<String>) {
    if let Some(Halt::OutOfExecutions) = record.halt {
        let reason = format!(
            "Stopped after {} executions: the gate's max_executions is {}, which leaves too few to try an edit and \
             test it on the held-out tasks. Raise it.",
            record.executions.len(),
            record.setup.gate.rule.max_executions
        );
        return (Verdict::Inconclusive, vec![reason]);
    }
    let attempts =
        record.attempts.iter().map(|attempt| format!("Edit {}: {}.", attempt.number, attempt.result));
    let first = "No edit helped on the visible tasks, so none met the held-out ones.".to_owned();
    (Verdict::Rejected, [first].into_iter().chain(attempts).collect())
}

impl Decision {
    pub fn chosen(&self) -> Option<&Attempt> {
        self.attempts.iter().find(|attempt| attempt.status == Status::Chosen)
    }
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Inconclusive => "inconclusive",
            Self::Invalid => "invalid",
        }
    }
}
