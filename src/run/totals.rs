//! Counts a run's calls and tokens. A count is 0 only when the traces show that nothing happened.

use super::call::Call;
use super::frame::Frame;
use super::{ModelUse, StepKind, ToolUse, Totals};
use crate::dialect::{Facts, Role};

pub fn count(totals: &mut Totals, frame: &Frame, calls: &[Call], all_calls_seen: bool) {
    let of_kind = |kind| calls.iter().filter(|call| call.step.kind == kind).collect::<Vec<_>>();
    let (mut models, mut tools) = (of_kind(StepKind::Model), of_kind(StepKind::Tool));

    // With no model span, it is far likelier that the model is not traced than that it was not called.
    totals.llm_calls = (!models.is_empty()).then_some(models.len() as u32);
    totals.input_tokens =
        run_tokens(frame, &models, |call| call.step.input_tokens, |facts| facts.input_tokens);
    totals.output_tokens =
        run_tokens(frame, &models, |call| call.step.output_tokens, |facts| facts.output_tokens);
    totals.peak_input_tokens = models.iter().filter_map(|call| call.step.input_tokens).max();
    totals.system.instructions = models.iter().find_map(|call| call.model.instructions);
    totals.system.tool_schemas = models.iter().find_map(|call| call.model.tool_schemas);

    // Without its span or its result, a call does not show whether it failed.
    let endings_show =
        tools.is_empty() || tools.iter().any(|call| call.step.span_id.is_some() || !call.is_blind());
    totals.tool_calls = all_calls_seen.then_some(tools.len() as u32);
    totals.tool_errors = (all_calls_seen && endings_show).then(|| failures(&tools));

    let telemetry = &mut totals.telemetry;
    let main = tools.first().or(models.first()).map(|call| call.origin);
    telemetry.origin = main.or_else(|| Some(frame.nodes().next()?.labels().origin)).unwrap_or_default();
    let shown = |calls: &[&Call], shows: fn(&Call) -> bool| {
        calls.iter().filter(|call| !call.has_failed()).map(|call| shows(call)).reduce(|a, b| a || b)
    };
    telemetry.shows_content = match tools.as_slice() {
        [] => shown(&models, |call| call.model.requests.is_some()),
        tools => shown(tools, |call| call.step.result.is_some()),
    };
    // A failure that its span tells of gets no shape.
    telemetry.has_text_error =
        tools.iter().any(|call| call.has_failed() && call.step.outcome.shape.is_some());
    telemetry.lacks_tokens = models.iter().any(|call| !call.has_failed() && call.step.input_tokens.is_none());

    models.sort_by(|a, b| a.step.name.cmp(&b.step.name));
    tools.sort_by(|a, b| a.step.name.cmp(&b.step.name));
    totals.models = by_name(&models, model_use);
    totals.tools = by_name(&tools, tool_use);
}

/// The model spans' own counts. An agent span's total repeats them, so it only stands in where they have gaps.
fn run_tokens(
    frame: &Frame,
    models: &[&Call],
    of_call: fn(&Call) -> Option<u64>,
    of_agent: fn(&Facts) -> Option<u64>,
) -> Option<u64> {
    tokens(models, of_call).or_else(|| {
        let agents = frame.nodes().filter(|node| matches!(node.role(), Role::Agent | Role::Workflow));
        let stated =
            agents.map(|node| of_agent(node.facts())).reduce(|a, b| Some(a?.saturating_add(b?)))??;
        let known = models.iter().filter_map(|call| of_call(call)).fold(0, u64::saturating_add);
        // A total leaves out the agents that were called as tools.
        let is_whole = models.iter().all(|call| frame.tree.nodes[call.node].host.is_none());
        (stated > known && is_whole).then_some(stated)
    })
}

/// Unknown if any call that replied does not say: a part of the sum would pass for a saving.
fn tokens(models: &[&Call], of_call: fn(&Call) -> Option<u64>) -> Option<u64> {
    let replied = models.iter().filter(|call| !call.has_failed() || of_call(call).is_some());
    replied.map(|call| of_call(call)).reduce(|a, b| Some(a?.saturating_add(b?)))?
}

fn failures(calls: &[&Call]) -> u32 {
    calls.iter().filter(|call| call.has_failed()).count() as u32
}

/// Exactly as long as it needs to be, since a million runs keep theirs.
fn by_name<T>(sorted: &[&Call], sum: fn(&[&Call]) -> T) -> Vec<T> {
    let groups = || sorted.chunk_by(|a, b| a.step.name == b.step.name);
    let mut sums = Vec::with_capacity(groups().count());
    sums.extend(groups().map(sum));
    sums
}

fn model_use(calls: &[&Call]) -> ModelUse {
    ModelUse {
        model: calls[0].step.name.clone(),
        calls: calls.len() as u32,
        input_tokens: tokens(calls, |call| call.step.input_tokens),
        cached_tokens: calls.iter().filter_map(|call| call.model.cached_tokens).reduce(u64::saturating_add),
        output_tokens: tokens(calls, |call| call.step.output_tokens),
    }
}

fn tool_use(calls: &[&Call]) -> ToolUse {
    ToolUse {
        tool: calls[0].step.name.clone().unwrap_or_default(),
        calls: calls.len() as u32,
        errors: failures(calls),
        duration_ms: calls.iter().map(|call| call.step.duration_ms).sum::<Option<f64>>().map(|ms| ms as f32),
    }
}
