//! The gate's conditions, each judged on the held-out runs and told in plain words.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::cost::cost_held;
use super::coverage::{is_untraced_as_declared, traces_held};
use super::harm::{blind_rules, judge_harm};
use super::held_out::{HeldOutRuns, RulesEdition, before_and_after, is_significant};
use super::phrases::{amount, listed, percent, points};
use super::sample::{ROUNDING, Sample};
use super::sizes::Sizes;
use super::status::{ConditionStatus, Judgement};
use super::target::TargetFinding;
use super::terms::GateTerms;
use crate::analysis::compare::MetricChange;
use crate::improve::exec::failed_tasks;
use crate::stats::{self, FEWEST_UNITS};
use crate::tables::metric::PASS_RATE;

/// These kinds are calls made in vain, so a real fix must save calls or pass more tasks.
const REPEATED_CALL_KINDS: [&str; 2] = ["repeated-empty-retrieval", "call-loop"];

#[derive(Debug, Clone, Serialize)]
pub struct Condition {
    pub name: &'static str,
    #[serde(rename = "standing")]
    pub status: ConditionStatus,
    pub text: String,
}

pub fn judge_conditions(runs: &HeldOutRuns, edition: RulesEdition) -> Result<Vec<Condition>> {
    let condition = |name, (status, text)| Condition { name, status, text };
    let mut conditions = vec![
        condition("finding", finding_fell(runs)?),
        condition("pass_rate", pass_rate_held(runs)),
        condition("must_pass", must_pass_passed(runs)),
        condition("cost", cost_held(runs, edition)?),
        condition("traces", traces_held(runs, edition)?),
    ];
    if edition == RulesEdition::Current {
        conditions.push(condition("harm", no_harm_done(runs)));
    }
    Ok(conditions)
}

fn finding_fell(runs: &HeldOutRuns) -> Result<Judgement> {
    let metric = runs.compare_count(|run| Some(runs.counter.occurrences(run)))?;
    let kind = &runs.terms.target.kind;
    let affected = runs.counter.affected_tasks();
    let (before, after) = before_and_after(&metric);
    let change = format!("from {} to {} occurrences a run", amount(before), amount(after));
    Ok(if after < before && is_significant(&metric) {
        judge_clear_fall(runs, &change)?
    } else if affected < FEWEST_UNITS && !is_significant(&metric) {
        let text = format!(
            "The baseline shows {kind} on {affected} of the held-out tasks, and it takes {FEWEST_UNITS} to show a \
             fall. Add tasks that provoke it."
        );
        (ConditionStatus::Unclear, text)
    } else if after < before {
        let advice = advise_more_tasks(metric.tasks_needed);
        (ConditionStatus::Unclear, format!("{kind} fell {change}, but that could be chance.{advice}"))
    } else {
        (ConditionStatus::Broken, format!("{kind} did not fall on the held-out tasks: it went {change}."))
    })
}

/// Repeated calls can vanish from the findings and still be made. If an edit rewords an empty result as "Nothing
/// yet", the detector no longer sees it as empty, but the agent searches as often as before.
fn judge_clear_fall(runs: &HeldOutRuns, change: &str) -> Result<Judgement> {
    let TargetFinding { kind, subject, .. } = runs.terms.target;
    let real_difference = |metric: Option<&MetricChange>| {
        metric.filter(|metric| runs.is_real(metric)).and_then(|metric| metric.difference).unwrap_or(0.0)
    };
    let saves_calls = real_difference(runs.comparison.metric("tool_calls")) < -ROUNDING;
    let gains_tasks = real_difference(runs.comparison.metric(PASS_RATE)) > ROUNDING;
    let fell = format!("{kind} clearly fell, {change}.");
    if !REPEATED_CALL_KINDS.contains(&kind.as_str()) || saves_calls || gains_tasks {
        return Ok((ConditionStatus::Met, fell));
    }
    let calls_of_its_tool = runs.compare_count(|run| {
        let used = run.totals.tools.iter().find(|used| Some(&used.tool) == subject.as_ref());
        Some(used.map_or(0, |used| used.calls).into())
    })?;
    Ok(if real_difference(Some(&calls_of_its_tool)) < -ROUNDING {
        (ConditionStatus::Met, format!("{fell} Its tool is called less, though other tools took its place."))
    } else {
        let doubt =
            "But no call was saved and no task was gained, so the same calls may only look different.";
        (ConditionStatus::Unclear, format!("{fell} {doubt}"))
    })
}

fn pass_rate_held(runs: &HeldOutRuns) -> Judgement {
    let Some(metric) = runs.comparison.metric(PASS_RATE) else {
        return (ConditionStatus::Unclear, "The pass rate is unknown.".into());
    };
    let margin = runs.terms.rule.max_pass_rate_drop;
    let (before, after) = before_and_after(metric);
    let figures = format!("from {} to {}", percent(before), percent(after));
    let change = if percent(before) == percent(after) {
        format!("The pass rate stayed at {}.", percent(before))
    } else {
        format!("The pass rate went {figures}.")
    };
    let largest_plausible_drop = -metric.ci_low.unwrap_or(-1.0);
    let at_worst = format!(
        "On other tasks like these it could drop by up to {} points, and the gate allows {}.",
        points(largest_plausible_drop),
        points(margin)
    );
    if before == 0.0 && after == 0.0 {
        let text = "Neither version passes any held-out task, so no drop could show. Check what the tasks expect, \
            and the gate's `check`.";
        (ConditionStatus::Unclear, text.into())
    } else if largest_plausible_drop < 0.0 {
        (ConditionStatus::Met, format!("The pass rate rose {figures}."))
    } else if largest_plausible_drop < margin {
        (ConditionStatus::Met, format!("{change} {at_worst}"))
    } else if before - after > margin && is_significant(metric) {
        let allowed = format!("The gate allows a drop of {} points.", points(margin));
        (ConditionStatus::Broken, format!("The pass rate clearly fell, {figures}. {allowed}"))
    } else {
        (
            ConditionStatus::Unclear,
            format!("{change} {at_worst}{}", advise_on_pass_rate(runs, before - after)),
        )
    }
}

/// A sentence to append, with its leading space; empty when no number is known.
fn advise_on_pass_rate(runs: &HeldOutRuns, drop: f64) -> String {
    let GateTerms { rule, noise, .. } = runs.terms;
    let tasks = &runs.comparison.tasks;
    let common = tasks.common as usize;
    let sizes = Sizes { tasks: common, trials: runs.baseline.runs.len() / common.max(1) };
    if noise.flaky_tasks > 0 {
        // One trial says little about the true drop, so the advice is then to run more. Where the trials should have
        // sufficed, the drop is taken as real, and the advice plans for what it leaves of the margin.
        let margin = rule.max_pass_rate_drop;
        let advised = match sizes.trials {
            1 => Sizes { trials: 2, ..sizes }.enough(&noise, margin),
            _ => sizes.advice(&noise, margin).or_else(|| sizes.advice(&noise, margin - drop)),
        };
        let advice = |advised: Sizes| format!(" The agent varies, so try {}.", advised.describe(sizes));
        return advised.map(advice).unwrap_or_default();
    }
    let (gained, lost) = (tasks.better.len() as u64, tasks.worse.len() as u64);
    let needed = stats::tasks_to_rule_out_drop(gained, lost, tasks.common, rule.max_pass_rate_drop);
    advise_more_tasks(needed.filter(|needed| *needed > tasks.common))
}

fn must_pass_passed(runs: &HeldOutRuns) -> Judgement {
    let [baseline, candidate] = [&runs.baseline, &runs.candidate]
        .map(|sample| sample.executions.iter().copied().filter(|execution| execution.must_pass));
    let failed = failed_tasks(candidate.clone());
    if failed.is_empty() {
        let tasks: BTreeSet<_> = candidate.map(|execution| &execution.task_id).collect();
        let text = match tasks.len() {
            0 => "No held-out task is marked must_pass.".into(),
            1 => "The one must_pass task passes.".into(),
            all => format!("All {all} must_pass tasks pass."),
        };
        return (ConditionStatus::Met, text);
    }
    let mut text =
        format!("The candidate fails must_pass tasks: {}.", with_failures(&failed, &runs.candidate));
    let failed_by_both: BTreeSet<&str> = failed.intersection(&failed_tasks(baseline)).copied().collect();
    if !failed_by_both.is_empty() {
        let tasks = with_failures(&failed_by_both, &runs.baseline);
        text += &format!(" The baseline fails {tasks} too: mend the harness or the task first.");
    }
    (ConditionStatus::Broken, text)
}

/// Such as "t1 (1 of 2 trials), t7 (2 of 2 trials)", or "t1, t7" when each task ran once.
fn with_failures(tasks: &BTreeSet<&str>, sample: &Sample) -> String {
    let by_task = sample.by_task();
    listed(tasks.iter().map(|task| {
        let trials = &by_task[task];
        let failed = trials.iter().filter(|trial| !trial.execution.passed).count();
        if trials.len() > 1 {
            format!("{task} ({failed} of {} trials)", trials.len())
        } else {
            task.to_string()
        }
    }))
}

fn no_harm_done(runs: &HeldOutRuns) -> Judgement {
    let GateTerms { target, rule, detectors, .. } = runs.terms;
    if !is_untraced_as_declared(&runs.baseline, rule) {
        return judge_harm(&runs.harms, blind_rules(&runs.candidate.runs, &target.agent, rule, detectors));
    }
    match judge_harm(&runs.harms, None) {
        (ConditionStatus::Met, _) => {
            (ConditionStatus::Met, "Without traces, other failures could not be looked for.".into())
        }
        judgement => judgement,
    }
}

/// A sentence to append, with its leading space; empty when no number is known.
fn advise_more_tasks(tasks_needed: Option<u64>) -> String {
    match tasks_needed {
        Some(tasks) => format!(" About {tasks} held-out tasks would settle it."),
        None => String::new(),
    }
}
