//! What a span says that its model calls cost, in billionths of a US dollar.

use super::attributes::AttributeLookup;
use crate::json::Json;

/// More than this for one span is taken for garbage, so that sums cannot overflow.
const MAX_USD: f64 = 1e6;

pub fn reported(attributes: &AttributeLookup) -> Option<u64> {
    let under = |key| nano_usd(&attributes.json(&[key])?);
    let sum = |input, output| Some(under(input)? + under(output)?);
    under("gen_ai.usage.cost")
        .or_else(|| under("gen_ai.usage.cost_usd"))
        // OpenRouter
        .or_else(|| under("gen_ai.usage.total_cost"))
        .or_else(|| sum("gen_ai.usage.input_cost", "gen_ai.usage.output_cost"))
        // OpenInference
        .or_else(|| under("llm.cost.total"))
        .or_else(|| sum("llm.cost.prompt", "llm.cost.completion"))
        // Pydantic AI and Logfire
        .or_else(|| under("operation.cost"))
        // LiteLLM
        .or_else(|| under("gen_ai.cost.total_cost"))
        .or_else(|| under("litellm.cost.total"))
        .or_else(|| of_langfuse(&attributes.json(&["langfuse.observation.cost_details"])?.decoded()))
}

/// Without a total, each detail is a separate part of the cost.
fn of_langfuse(details: &Json) -> Option<u64> {
    match details.get("total") {
        Some(total) => nano_usd(total),
        None => details.fields().iter().filter_map(|(_, part)| nano_usd(part)).reduce(u64::saturating_add),
    }
}

/// Libraries report 0 for a model whose price they lack, so 0 is unknown.
pub fn nano_usd(dollars: &Json) -> Option<u64> {
    let dollars = dollars.as_number().filter(|dollars| *dollars > 0.0 && *dollars <= MAX_USD)?;
    Some(((dollars * 1e9).round() as u64).max(1))
}
