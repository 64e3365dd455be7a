//! The condition `traces`: the gate does not accept what it could not see.

use anyhow::Result;

use super::held_out::{HeldOutRuns, RulesEdition, before_and_after, is_significant};
use super::phrases::{amount, percent};
use super::runs::is_traced;
use super::sample::{Paired, ROUNDING, Sample, Trial, mean};
use super::status::{ConditionStatus, Judgement};
use crate::analysis::compare::MetricChange;
use crate::improve::harness::GateRule;
use crate::stats;
use crate::tables::Summary;

/// Of each version's answers, this share may lack traces. One lost export in hundreds is no reason to start again.
const MAX_UNTRACED_SHARE: f64 = 0.05;
/// A gap is taken to last when an agent within that limit would show it this seldom.
const CHANCE_OF_A_PASSING_GAP: f64 = 0.001;
/// An agent is taken to call its model once for each tool call and each answer, if this share of its runs does.
const USUAL_SHARE: f64 = 0.9;

/// Too many of a version's answers came without traces.
pub struct TraceGap {
    untraced: usize,
    answers: usize,
}

/// `None` when the traces suffice, or are not expected. A crash is left out: it loses its traces, and fails its task.
pub fn trace_gap(sample: &Sample, rule: &GateRule) -> Option<TraceGap> {
    let answers: Vec<Trial> = sample.trials().filter(|trial| trial.execution.error.is_none()).collect();
    let untraced = answers.iter().filter(|trial| !is_traced(trial.run)).count();
    let is_too_many = untraced as f64 > MAX_UNTRACED_SHARE * answers.len() as f64;
    (is_too_many && !is_untraced_as_declared(sample, rule))
        .then_some(TraceGap { untraced, answers: answers.len() })
}

impl TraceGap {
    /// Whether more executions are all but sure to have it too.
    pub fn will_last(&self) -> bool {
        let chance = stats::chance_of_at_least(self.untraced, self.answers, MAX_UNTRACED_SHARE);
        self.untraced == self.answers || chance < CHANCE_OF_A_PASSING_GAP
    }

    /// `version` is "baseline" or "candidate".
    pub fn describe(&self, version: &str) -> String {
        let Self { untraced, answers } = self;
        let gap = format!(
            "{untraced} of the {version}'s {answers} answers came with no trace of a model call, a tool call or an \
             agent, so the gate cannot see what it did."
        );
        let remedy = "Have the agent export to OTEL_EXPORTER_OTLP_ENDPOINT, without sampling, and flush before it exits.";
        if untraced == answers {
            format!("{gap} {remedy} If it has no traces to send, put `untraced = true` in the gate file.")
        } else {
            format!("{gap} At most {} may lack one. {remedy}", percent(MAX_UNTRACED_SHARE))
        }
    }
}

/// The declaration excuses only an agent that really sends nothing. One that does send traces is judged by them.
pub fn is_untraced_as_declared(sample: &Sample, rule: &GateRule) -> bool {
    rule.untraced && !sample.runs.iter().any(is_traced)
}

/// The tool calls a run that the models' messages show and the spans do not.
pub fn unrecorded_calls<'a>(baseline: &'a Sample, candidate: &'a Sample) -> Paired<'a> {
    // Where only the model is traced, no tool call has a span, and the messages are the ordinary record.
    let has_tool_span = |run: &Summary| {
        run.totals.tool_calls.is_some_and(|calls| calls > run.totals.telemetry.calls_without_span)
    };
    let expects_spans = baseline.runs.iter().any(has_tool_span);
    Paired::of(baseline, candidate, |Trial { run, execution }| {
        let telemetry = run.totals.telemetry;
        let without_span = if expects_spans { telemetry.calls_without_span } else { 0 };
        // A crash in the middle of a call loses that call's span.
        execution.error.is_none().then(|| (telemetry.calls_without_step + without_span).into())
    })
}

pub fn traces_held(runs: &HeldOutRuns, edition: RulesEdition) -> Result<Judgement> {
    let loss = judge_loss(runs)?;
    if edition == RulesEdition::First {
        return Ok(
            loss.unwrap_or((ConditionStatus::Met, "The detector can judge as many runs as before.".into()))
        );
    }
    let mut faults = Vec::from_iter(loss);
    faults.extend(judge_unrecorded_calls(runs));
    faults.extend(judge_spare_model_calls(runs));
    for (sample, version) in [(&runs.baseline, "baseline"), (&runs.candidate, "candidate")] {
        let gap = trace_gap(sample, runs.terms.rule);
        faults.extend(gap.map(|gap| (ConditionStatus::Unclear, gap.describe(version))));
    }
    // They mostly have one cause, so the first of the worst says enough.
    if let Some(fault) = faults.into_iter().min_by_key(|(status, _)| *status) {
        return Ok(fault);
    }
    if is_untraced_as_declared(&runs.baseline, runs.terms.rule) {
        let text = "The gate file says that the agent sends no traces, so only its answers and their duration were judged.";
        return Ok((ConditionStatus::Met, text.into()));
    }
    let all = || runs.baseline.runs.iter().chain(&runs.candidate.runs);
    let text = format!(
        "{} of {} executions sent traces. The candidate's traces did not clearly lose any detail.",
        all().filter(|run| is_traced(run)).count(),
        all().count()
    );
    Ok((ConditionStatus::Met, text))
}

fn judge_unrecorded_calls(runs: &HeldOutRuns) -> Option<Judgement> {
    let unrecorded = unrecorded_calls(&runs.baseline, &runs.candidate);
    let status = if unrecorded.clearly_rose() {
        ConditionStatus::Broken
    } else if unrecorded.rose() && !runs.terms.noise.varies() {
        ConditionStatus::Unclear
    } else {
        return None;
    };
    let text = format!(
        "The model's messages show tool calls that have no span: {} a run, up from {}. Going silent is no fix. If the \
         harness refuses a call, give that call a span too.",
        amount(unrecorded.after()),
        amount(unrecorded.before())
    );
    Some((status, text))
}

/// A model call is spare if no tool call or answer accounts for it. An edit that drops a tool's span leaves one behind,
/// which shows even in traces without messages.
fn judge_spare_model_calls(runs: &HeldOutRuns) -> Option<Judgement> {
    let model_calls = |trial: Trial| trial.run.totals.llm_calls.filter(|_| trial.execution.error.is_none());
    let spare_calls = |trial: Trial| {
        let answers = trial.execution.run_ids().count() as f64;
        Some(f64::from(model_calls(trial)?) - f64::from(trial.run.totals.tool_calls?) - answers)
    };
    let share_without_spare =
        mean(runs.baseline.trials().filter_map(spare_calls).map(|spare| (spare == 0.0).into()))?;
    let spare = Paired::of(&runs.baseline, &runs.candidate, spare_calls);
    let all = Paired::of(&runs.baseline, &runs.candidate, |trial| model_calls(trial).map(f64::from));
    let rise = spare.after() - spare.before();
    // An edit that really adds or saves steps changes the number of model calls.
    let kept_its_model_calls = (all.after() - all.before()).abs() < rise / 2.0;
    (share_without_spare >= USUAL_SHARE && spare.clearly_rose() && kept_its_model_calls).then(|| {
        let text = format!(
            "The baseline calls its model once for each tool call and once for each answer. The candidate calls it \
             about as often, but {} calls a run lead to neither. Its tool calls may only have lost their spans.",
            amount(spare.after())
        );
        (ConditionStatus::Unclear, text)
    })
}

/// The target's detector must see as much as before, and so must the measures of cost. For the detector, any loss
/// counts that is not chance. For the rest, only a significant one does.
fn judge_loss(runs: &HeldOutRuns) -> Result<Option<Judgement>> {
    let eligible = runs.compare_share(|run| run.eligible.contains(runs.counter.kind))?;
    let detector_loss = describe_loss(&format!("what {} needs", runs.terms.target.kind), &eligible);
    if let Some(loss) = &detector_loss
        && is_significant(&eligible)
    {
        return Ok(Some((ConditionStatus::Broken, loss.clone())));
    }

    // `call-loop` can judge exactly those runs that have the arguments and the result of every call.
    let call_loop = runs.terms.detectors.kind_named("call-loop");
    let has_content = |run: &Summary| call_loop.is_some_and(|kind| run.eligible.contains(kind));
    let needed_for_cost = [
        ("the model calls", runs.compare_share(|run| run.totals.llm_calls.is_some())?),
        ("the input tokens", runs.compare_share(|run| run.totals.input_tokens.is_some())?),
        ("the tool calls", runs.compare_share(|run| run.totals.tool_calls.is_some())?),
        ("every tool call's arguments and result", runs.compare_share(has_content)?),
    ];
    for (what, metric) in &needed_for_cost {
        if let Some(loss) = describe_loss(what, metric)
            && is_significant(metric)
        {
            return Ok(Some((ConditionStatus::Broken, loss)));
        }
    }
    Ok(detector_loss.filter(|_| runs.is_real(&eligible)).map(|loss| (ConditionStatus::Unclear, loss)))
}

/// `None` unless the share of runs whose traces show `what` went down.
fn describe_loss(what: &str, share: &MetricChange) -> Option<String> {
    let (before, after) = before_and_after(share);
    (after < before - ROUNDING).then(|| {
        format!(
            "The traces show {what} in {} of runs, down from {}. Going silent is no fix.",
            percent(after),
            percent(before)
        )
    })
}
