//! Langfuse's SDKs, from version 3 on.

use compact_str::format_compact;

use super::{genai, langchain};
use crate::dialect::control::Control;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;
use crate::dialect::usage::ReportedUsage;
use crate::json::Json;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let role = match attributes.text("langfuse.observation.type")?.to_ascii_lowercase().as_str() {
        "agent" => Role::Agent,
        "generation" => Role::Model,
        "tool" => Role::Tool,
        "retriever" => Role::Retrieval,
        "chain" => Role::Chain,
        "span" => genai::role(view).unwrap_or(Role::Chain),
        _ => Role::Other,
    };
    let mut fields = SpanFields {
        input: attributes.json(&["langfuse.observation.input"]),
        output: attributes.json(&["langfuse.observation.output"]),
        model: attributes.name(&["langfuse.observation.model.name"]),
        conversation_id: attributes.name(&["session.id", "langfuse.session.id"]),
        ..SpanFields::new(Convention::Langfuse, role)
    };
    langchain::apply(&mut fields, &view.span.name, |key| {
        attributes.json(&[&format_compact!("langfuse.observation.metadata.{key}")])?.decoded().as_name()
    });
    if fields.role == Role::Agent && !attributes.has("gen_ai.agent.name") {
        fields.agent = view.span_name();
    }
    if let Some(details) = attributes.json(&["langfuse.observation.usage_details"]) {
        fields.usage = usage(&details.decoded());
    }
    let message = attributes.text("langfuse.observation.status_message").unwrap_or_default();
    fields.control = Control::of_exception("", message);
    if attributes.text("langfuse.observation.level") == Some("ERROR") {
        fields.error = Some(message.into());
    }
    Some(fields)
}

/// Langfuse takes each detail out of its count: `input` leaves out `input_cache_read`, and `output` leaves out
/// `output_reasoning`. It also takes a provider's usage object as it is.
fn usage(details: &Json) -> ReportedUsage {
    if details.fields().iter().any(|(key, value)| key == "prompt_tokens" || !value.fields().is_empty()) {
        return ReportedUsage::of_provider(details);
    }
    let sum = |wanted: &dyn Fn(&str) -> bool| {
        let named = details.fields().iter().filter(|(key, _)| wanted(key));
        named.filter_map(|(_, count)| count.as_count()).reduce(u64::saturating_add)
    };
    // Writes may come whole, split by lifetime, or both.
    let is_lifetime = |key: &str| key.contains("ephemeral");
    let is_write = |key: &str| key.contains("cache_creation") || key.contains("cache_write");
    let cache_write = sum(&|key| is_write(key) && !is_lifetime(key)).max(sum(&is_lifetime));
    // The priority tier's counts stay inside `input` and `output`.
    let adds_to = |side: &str, key: &str| {
        key.contains(side) && !key.contains("priority") && !is_write(key) && !is_lifetime(key)
    };
    ReportedUsage {
        input: sum(&|key| adds_to("input", key)).map(|input| input + cache_write.unwrap_or(0)),
        output: sum(&|key| adds_to("output", key)),
        total: details.any(&["total", "total_tokens"]).and_then(Json::as_count),
        cache_read: sum(&|key| {
            key.contains("cache_read") || (key.contains("cached") && !key.contains("modality"))
        }),
        cache_write,
        reasoning: sum(&|key| key.contains("reasoning") || key.contains("thoughts")),
        ..ReportedUsage::default()
    }
}
