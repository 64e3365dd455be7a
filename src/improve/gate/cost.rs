//! The condition `cost`: calls, tokens, money and time stay within the gate's margin.

use anyhow::Result;

use super::held_out::{HeldOutRuns, RulesEdition};
use super::phrases::{amount, percent};
use super::sample::{Paired, Trial};
use super::status::{ConditionStatus, Judgement, worst_of};
use crate::analysis::compare::MetricChange;
use crate::service::wording;
use crate::tables::metric::{COST, DURATION};

/// A rise in duration of up to this much is always allowed: a process takes about this much longer to start with
/// one more import, or on a busier machine.
const ALLOWED_DURATION_RISE_MS: f64 = 25.0;
/// A rise in cost that is not statistically clear passes only up to the margin plus this share of the baseline.
/// With a margin of 10%, 100 to 135 tokens can pass; 100 to 136 is at best unclear.
const MAX_UNPROVEN_EXCESS: f64 = 0.25;
/// The same for durations, which vary more.
const MAX_UNPROVEN_DURATION_EXCESS: f64 = 1.0;

/// One cost that the gate limits.
struct CostLimit<'a> {
    /// What it is a measure of.
    resource: &'static str,
    /// Begins a sentence.
    label: String,
    metric: Option<&'a MetricChange>,
    /// A rise of up to this much, in the metric's unit, is allowed even where it is past the gate's margin.
    always_allowed_rise: f64,
    max_unproven_excess: f64,
    /// A baseline below this counts as this much, so that one call in many runs is not held to be a great rise.
    least_baseline: f64,
}

pub fn cost_held(runs: &HeldOutRuns, edition: RulesEdition) -> Result<Judgement> {
    let all_tokens =
        runs.compare_count(|run| Some(run.totals.input_tokens? as f64 + run.totals.output_tokens? as f64))?;
    let limit = |resource, label: &str, metric| CostLimit {
        resource,
        label: label.into(),
        metric,
        always_allowed_rise: 0.0,
        max_unproven_excess: MAX_UNPROVEN_EXCESS,
        least_baseline: 1.0,
    };
    let mut limits = vec![
        limit("calls", "Model calls a run", runs.comparison.metric("llm_calls")),
        limit("calls", "Tool calls a run", runs.comparison.metric("tool_calls")),
        limit("tokens", "Input tokens a run", runs.comparison.metric("input_tokens")),
        limit("tokens", "Input and output tokens a run", Some(&all_tokens)),
        CostLimit {
            always_allowed_rise: ALLOWED_DURATION_RISE_MS,
            max_unproven_excess: MAX_UNPROVEN_DURATION_EXCESS,
            ..limit("time", "A run's duration in ms", runs.comparison.metric(DURATION))
        },
    ];
    let mut parts = Vec::new();
    if edition == RulesEdition::Current {
        let currency = runs.terms.detectors.currency.as_ref().map(|currency| format!(" in {currency}"));
        let label = format!("A run's cost{}", currency.unwrap_or_default());
        limits
            .push(CostLimit { least_baseline: 0.0, ..limit("money", &label, runs.comparison.metric(COST)) });
        parts.extend(lost_prices(runs));
    }
    let margin = runs.terms.rule.max_cost_increase;
    parts.extend(limits.iter().filter_map(|limit| judge_rise(limit, margin)));
    Ok(worst_of(parts).unwrap_or_else(|| {
        let known = limits.iter().filter(|limit| limit.metric.is_some_and(|metric| metric.ci_low.is_some()));
        let mut resources: Vec<&str> = known.map(|limit| limit.resource).collect();
        resources.dedup();
        let text = format!(
            "The cost in {} did not clearly rise by more than {}.",
            wording::listed(resources),
            percent(margin)
        );
        (ConditionStatus::Met, text)
    }))
}

/// `None` when the cost is unknown or within its limit.
fn judge_rise(limit: &CostLimit, margin: f64) -> Option<Judgement> {
    let metric = limit.metric?;
    let before = metric.baseline?;
    let after = metric.candidate?;
    let smallest_plausible_rise = metric.ci_low?;
    let allowed_rise = (margin * before).max(limit.always_allowed_rise);
    let rise = format!("{} rose from {} to {}", limit.label, amount(before), amount(after));
    let allowed = format!("the {} that the gate allows", percent(margin));
    if smallest_plausible_rise > allowed_rise {
        Some((ConditionStatus::Broken, format!("{rise}, which is clearly more than {allowed}.")))
    } else if after - before > allowed_rise + limit.max_unproven_excess * before.max(limit.least_baseline) {
        // A few very costly runs widen the interval, and must not pass for that reason.
        let doubt = "The rise differs too much from task to task to be clear.";
        Some((ConditionStatus::Unclear, format!("{rise}, far more than {allowed}. {doubt}")))
    } else {
        None
    }
}

/// An edit that turns to a model without a price must not pass for one that costs nothing.
fn lost_prices(runs: &HeldOutRuns) -> Option<Judgement> {
    let unpriced = Paired::of(&runs.baseline, &runs.candidate, |Trial { run, .. }| {
        run.totals.input_tokens.map(|_| run.totals.cost.is_none().into())
    });
    let is_real = if runs.terms.noise.varies() { unpriced.clearly_rose() } else { unpriced.rose() };
    is_real.then(|| {
        let text = format!(
            "The cost in money is unknown in {} of the candidate's runs, and in {} of the baseline's. Give its models \
             a price under [prices].",
            percent(unpriced.after()),
            percent(unpriced.before())
        );
        (ConditionStatus::Unclear, text)
    })
}
