//! The gate's conditions, each judged on the held-out runs and told in plain words.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::held_out::HeldOutRuns;
use super::occurrences::ROUNDING;
use super::phrases::{listed, percent, points};
use super::target::TargetFinding;
use crate::analysis::compare::MetricChange;
use crate::improve::exec::failed_tasks;
use crate::stats::{self, ALPHA, FEWEST_UNITS};
use crate::tables::Summary;
use crate::tables::metric::PASS_RATE;

/// A rise in duration of up to this much is always allowed: a process takes about this much longer to start with
/// one more import, or on a busier machine.
const ALLOWED_DURATION_RISE_MS: f64 = 25.0;
/// A rise in cost that is not statistically clear passes only up to the margin plus this share of the baseline.
/// With a margin of 10%, 100 to 135 tokens can pass; 100 to 136 is at best unclear.
const MAX_UNPROVEN_EXCESS: f64 = 0.25;
/// The same for durations, which vary more.
const MAX_UNPROVEN_DURATION_EXCESS: f64 = 1.0;
/// These kinds are calls made in vain, so a real fix must save calls or pass more tasks.
const REPEATED_CALL_KINDS: [&str; 2] = ["repeated-empty-retrieval", "call-loop"];

#[derive(Debug, Clone, Serialize)]
pub struct Condition {
    pub name: &'static str,
    #[serde(rename = "standing")]
    pub status: ConditionStatus,
    pub text: String,
}

/// Ordered from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ConditionStatus {
    Broken,
    Unclear,
    Met,
}

/// A status, and the sentence that explains it.
type Judgement = (ConditionStatus, String);

pub fn judge_conditions(runs: &HeldOutRuns) -> Result<Vec<Condition>> {
    let condition = |name, (status, text)| Condition { name, status, text };
    Ok(vec![
        condition("finding", finding_fell(runs)?),
        condition("pass_rate", pass_rate_held(runs)),
        condition("must_pass", must_pass_passed(runs)),
        condition("cost", cost_held(runs)?),
        condition("traces", traces_held(runs)?),
    ])
}

fn finding_fell(runs: &HeldOutRuns) -> Result<Judgement> {
    let metric = runs.compare_count(|run| Some(runs.counter.occurrences(run)))?;
    let kind = &runs.target.kind;
    let affected = runs.counter.affected_tasks();
    let (before, after) = before_and_after(&metric);
    let change = format!("from {before:.2} to {after:.2} occurrences a run");
    Ok(if after < before && is_significant(&metric) {
        judge_clear_fall(runs, &change)
    } else if affected < FEWEST_UNITS && !is_significant(&metric) {
        let text = format!(
            "The baseline shows {kind} on {affected} of the held-out tasks, too few to tell: it takes at least \
             {FEWEST_UNITS}. Add tasks that provoke it."
        );
        (ConditionStatus::Unclear, text)
    } else if after < before {
        let advice = advise_more_tasks(metric.tasks_needed);
        (ConditionStatus::Unclear, format!("{kind} went {change}, which could be chance.{advice}"))
    } else {
        (ConditionStatus::Broken, format!("{kind} did not fall on the held-out tasks: it went {change}."))
    })
}

/// Repeated calls can vanish from the findings and still be made. If an edit rewords an empty result as "Nothing
/// yet", the detector no longer sees it as empty, but the agent searches as often as before.
fn judge_clear_fall(runs: &HeldOutRuns, change: &str) -> Judgement {
    let TargetFinding { kind, subject, .. } = runs.target;
    let difference = |name| runs.comparison.metric(name).and_then(|metric| metric.difference).unwrap_or(0.0);
    let saves_calls = difference("tool_calls") < -ROUNDING;
    let gains_tasks = difference(PASS_RATE) > ROUNDING;
    if !REPEATED_CALL_KINDS.contains(&kind.as_str()) || saves_calls || gains_tasks {
        return (ConditionStatus::Met, format!("{kind} clearly fell, {change}."));
    }
    let doubt = "but no call was saved and no task gained";
    let its_tool = runs.comparison.tools.iter().find(|used| Some(&used.tool) == subject.as_ref());
    if its_tool.is_some_and(|used| used.candidate.calls < used.baseline.calls) {
        (ConditionStatus::Met, format!("{kind} clearly fell, {change}, {doubt}: other tools took its place."))
    } else {
        let text = format!("{kind} went {change}, {doubt}. The same calls may only look different.");
        (ConditionStatus::Unclear, text)
    }
}

fn pass_rate_held(runs: &HeldOutRuns) -> Judgement {
    let Some(metric) = runs.comparison.metric(PASS_RATE) else {
        return (ConditionStatus::Unclear, "The pass rate is unknown.".into());
    };
    let margin = runs.rule.max_pass_rate_drop;
    let (before, after) = before_and_after(metric);
    let change = if percent(before) == percent(after) {
        format!("stayed at {}", percent(before))
    } else {
        format!("went from {} to {}", percent(before), percent(after))
    };
    let allowed = format!("the {} points that the gate allows", points(margin));
    let largest_plausible_drop = -metric.ci_low.unwrap_or(-1.0);
    if before == 0.0 && after == 0.0 {
        let text = "Neither version passes any held-out task, so no harm could show. Check what the tasks expect, \
            and the gate's `check`.";
        (ConditionStatus::Unclear, text.into())
    } else if largest_plausible_drop < margin {
        (ConditionStatus::Met, format!("The pass rate {change}, and is shown not to drop by {allowed}."))
    } else if before - after > margin && is_significant(metric) {
        (ConditionStatus::Broken, format!("The pass rate clearly fell: it {change}, past {allowed}."))
    } else {
        let tasks = &runs.comparison.tasks;
        let gained = tasks.better.len() as u64;
        let lost = tasks.worse.len() as u64;
        let needed = stats::tasks_to_rule_out_drop(gained, lost, tasks.common, margin);
        let text = format!(
            "The pass rate {change}, but {} tasks are too few to rule out a drop of {} points, past {allowed}.{}",
            tasks.common,
            points(largest_plausible_drop),
            advise_more_tasks(needed.filter(|needed| *needed > tasks.common))
        );
        (ConditionStatus::Unclear, text)
    }
}

fn must_pass_passed(runs: &HeldOutRuns) -> Judgement {
    let baseline = runs.baseline_executions.iter().copied().filter(|execution| execution.must_pass);
    let candidate = runs.candidate_executions.iter().copied().filter(|execution| execution.must_pass);
    let failed = failed_tasks(candidate.clone());
    if failed.is_empty() {
        let tasks: BTreeSet<_> = baseline.chain(candidate).map(|execution| &execution.task_id).collect();
        let text = match tasks.len() {
            0 => "No held-out task is marked must_pass.".into(),
            1 => "The one must_pass task passes.".into(),
            all => format!("All {all} must_pass tasks pass."),
        };
        return (ConditionStatus::Met, text);
    }
    let mut text = format!("The candidate fails must_pass tasks: {}.", listed(&failed));
    let failed_by_both: BTreeSet<&str> = failed.intersection(&failed_tasks(baseline)).copied().collect();
    if !failed_by_both.is_empty() {
        let tasks = listed(&failed_by_both);
        text += &format!(" The baseline fails {tasks} too: mend the harness or the task first.");
    }
    (ConditionStatus::Broken, text)
}

/// One cost that the gate limits.
struct CostLimit<'a> {
    label: &'static str,
    metric: Option<&'a MetricChange>,
    /// A rise of up to this much, in the metric's unit, is allowed even where it is past the gate's margin.
    always_allowed_rise: f64,
    max_unproven_excess: f64,
}

fn cost_held(runs: &HeldOutRuns) -> Result<Judgement> {
    let all_tokens =
        runs.compare_count(|run| Some(run.totals.input_tokens? as f64 + run.totals.output_tokens? as f64))?;
    let count_limit = |label, metric| CostLimit {
        label,
        metric,
        always_allowed_rise: 0.0,
        max_unproven_excess: MAX_UNPROVEN_EXCESS,
    };
    let limits = [
        count_limit("Model calls", runs.comparison.metric("llm_calls")),
        count_limit("Tool calls", runs.comparison.metric("tool_calls")),
        count_limit("Input tokens", runs.comparison.metric("input_tokens")),
        count_limit("Input and output tokens", Some(&all_tokens)),
        CostLimit {
            label: "Milliseconds",
            metric: runs.comparison.metric("duration_ms"),
            always_allowed_rise: ALLOWED_DURATION_RISE_MS,
            max_unproven_excess: MAX_UNPROVEN_DURATION_EXCESS,
        },
    ];
    let margin = runs.rule.max_cost_increase;
    let allowed = format!("the {}% that the gate allows", points(margin));
    let mut rises: Vec<Judgement> =
        limits.iter().filter_map(|limit| judge_rise(limit, margin, &allowed)).collect();
    let Some(worst) = rises.iter().map(|(status, _)| *status).min() else {
        return Ok((ConditionStatus::Met, format!("No cost clearly rose past {allowed}.")));
    };
    rises.retain(|(status, _)| *status == worst);
    let texts: Vec<String> = rises.into_iter().map(|(_, text)| text).collect();
    Ok((worst, texts.join(" ")))
}

/// `None` when the cost is unknown or within its limit. `allowed` is the margin in words.
fn judge_rise(limit: &CostLimit, margin: f64, allowed: &str) -> Option<Judgement> {
    let metric = limit.metric?;
    let before = metric.baseline?;
    let after = metric.candidate?;
    let smallest_plausible_rise = metric.ci_low?;
    let allowed_rise = (margin * before).max(limit.always_allowed_rise);
    let rise = format!("{} a run rose from {before:.1} to {after:.1}", limit.label);
    if smallest_plausible_rise > allowed_rise {
        Some((ConditionStatus::Broken, format!("{rise}, a cost clearly past {allowed}.")))
    } else if after - before > allowed_rise + limit.max_unproven_excess * before.max(1.0) {
        // A few very costly runs widen the interval, and must not pass for that reason.
        Some((ConditionStatus::Unclear, format!("{rise}, a cost that too few tasks account for to tell.")))
    } else {
        None
    }
}

/// The target's detector must see as much as before, and so must the measures of cost. For the detector, any loss
/// counts. For the rest, only a significant one does.
fn traces_held(runs: &HeldOutRuns) -> Result<Judgement> {
    let eligible = runs.compare_share(|run| run.eligible.contains(runs.counter.kind))?;
    let detector_loss = describe_loss(&format!("what {} needs", runs.target.kind), &eligible);

    // `call-loop` can judge exactly those runs that have the arguments and the result of every call.
    let call_loop = runs.detectors.kind_named("call-loop");
    let has_content = |run: &Summary| call_loop.is_some_and(|kind| run.eligible.contains(kind));
    let needed_for_cost = [
        ("the model calls", runs.compare_share(|run| run.totals.llm_calls.is_some())?),
        ("the input tokens", runs.compare_share(|run| run.totals.input_tokens.is_some())?),
        ("the tool calls", runs.compare_share(|run| run.totals.tool_calls.is_some())?),
        ("every tool call's arguments and result", runs.compare_share(has_content)?),
    ];

    if let Some(loss) = &detector_loss
        && is_significant(&eligible)
    {
        return Ok((ConditionStatus::Broken, loss.clone()));
    }
    for (what, metric) in &needed_for_cost {
        if let Some(loss) = describe_loss(what, metric)
            && is_significant(metric)
        {
            return Ok((ConditionStatus::Broken, loss));
        }
    }
    Ok(match detector_loss {
        Some(loss) => (ConditionStatus::Unclear, loss),
        None => (ConditionStatus::Met, "The detector can judge as many runs as before.".into()),
    })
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

fn before_and_after(metric: &MetricChange) -> (f64, f64) {
    (metric.baseline.unwrap_or_default(), metric.candidate.unwrap_or_default())
}

fn is_significant(metric: &MetricChange) -> bool {
    metric.p_value.is_some_and(|p_value| p_value < ALPHA)
}

/// A sentence to append, with its leading space; empty when no number is known.
fn advise_more_tasks(tasks_needed: Option<u64>) -> String {
    match tasks_needed {
        Some(tasks) => format!(" About {tasks} held-out tasks would settle it."),
        None => String::new(),
    }
}
