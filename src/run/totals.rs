//! Counts a run's calls. A count is 0 only when the traces show that nothing happened.

use super::call::RecordedCall;
use super::context::AssemblyContext;
use super::model::{StepKind, ToolUse, Totals};
use super::tokens;
use super::top_spans::TopSpans;
use crate::classify::StepOutcome;
use crate::text::Name;

pub fn count(
    totals: &mut Totals,
    top: &TopSpans,
    calls: &mut [RecordedCall],
    all_calls_seen: bool,
    context: &AssemblyContext,
) {
    for call in calls.iter_mut().filter(|call| call.is_model()) {
        tokens::price(call, &context.pricing);
    }
    let calls = &*calls;
    let of_kind = |kind| {
        let mut chosen = Vec::with_capacity(calls.len());
        chosen.extend(calls.iter().filter(|call| call.step.kind == kind));
        chosen
    };
    let mut models = of_kind(StepKind::Model);
    let mut tools = of_kind(StepKind::Tool);

    // With no model span, it is far likelier that the model is not traced than that it was not called.
    totals.llm_calls = (!models.is_empty()).then_some(models.len() as u32);
    totals.peak_input_tokens = models.iter().filter_map(|call| call.step.input_tokens).max();
    let own_calls = || models.iter().filter(|call| call.is_own_model_call());
    totals.system.instructions = own_calls().find_map(|call| call.model.instructions);
    totals.system.tool_schemas = own_calls().find_map(|call| call.model.tool_schemas);

    // Without its span or its result, a call does not show whether it failed.
    let shows_ending = |call: &&RecordedCall| {
        (call.step.span_id.is_some() && !call.step.outcome.hides_exit_code) || !call.has_unknown_outcome()
    };
    let endings_show = tools.is_empty() || tools.iter().any(shows_ending);
    totals.tool_calls = all_calls_seen.then_some(tools.len() as u32);
    totals.tool_errors = (all_calls_seen && endings_show).then(|| failures(&tools));

    models.sort_by(|a, b| a.step.name.cmp(&b.step.name));
    tokens::count(totals, top, &models, &context.pricing);

    tools.sort_by(|a, b| a.step.name.cmp(&b.step.name));
    let groups = || tools.chunk_by(|a, b| a.step.name == b.step.name);
    // No spare capacity: tens of thousands of runs may wait in memory to become a part.
    totals.tools = Vec::with_capacity(groups().count());
    totals.tools.extend(groups().map(tool_use));
}

/// See [`Totals::errors`].
pub fn error_templates(calls: &[RecordedCall], ending: &StepOutcome) -> Name {
    let outcomes = calls.iter().map(|call| &call.step.outcome).chain([ending]);
    let mut templates: Vec<&str> =
        outcomes.filter_map(|outcome| Some(outcome.failure.as_ref()?.template.as_str())).collect();
    templates.sort_unstable();
    templates.dedup();
    templates.join("\n").into()
}

fn failures(calls: &[&RecordedCall]) -> u32 {
    calls.iter().filter(|call| call.has_failed()).count() as u32
}

fn tool_use(calls: &[&RecordedCall]) -> ToolUse {
    ToolUse {
        tool: calls[0].step.name.clone().unwrap_or_default(),
        calls: calls.len() as u32,
        errors: failures(calls),
        duration_ms: calls.iter().map(|call| call.step.duration_ms).sum::<Option<f64>>().map(|ms| ms as f32),
    }
}
