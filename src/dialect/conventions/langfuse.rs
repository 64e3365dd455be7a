//! Langfuse's SDKs, from version 3 on.

use compact_str::format_compact;

use super::{genai, langchain};
use crate::dialect::json::Json;
use crate::dialect::reading::{Reading, Usage, View};
use crate::dialect::{Control, Convention, Role};

pub fn read<'a>(view: &View<'a>) -> Option<Reading<'a>> {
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
    let mut reading = Reading {
        input: attributes.json(&["langfuse.observation.input"]),
        output: attributes.json(&["langfuse.observation.output"]),
        model: attributes.name(&["langfuse.observation.model.name"]),
        conversation_id: attributes.name(&["session.id", "langfuse.session.id"]),
        ..Reading::new(Convention::Langfuse, role)
    };
    langchain::apply(&mut reading, &view.span.name, |key| {
        attributes.json(&[&format_compact!("langfuse.observation.metadata.{key}")])?.decoded().as_name()
    });
    if reading.role == Role::Agent && !attributes.has("gen_ai.agent.name") {
        reading.agent = view.span_name();
    }
    if let Some(details) = attributes.json(&["langfuse.observation.usage_details"]) {
        reading.usage = usage(&details.decoded());
    }
    let message = attributes.text("langfuse.observation.status_message").unwrap_or_default();
    reading.control = Control::of_exception("", message);
    if attributes.text("langfuse.observation.level") == Some("ERROR") {
        reading.error = Some(message.into());
    }
    Some(reading)
}

/// Langfuse's counts never overlap: `input` leaves out `input_cache_read`, and `output` leaves out
/// `output_reasoning`. It also takes a provider's usage object as it is.
fn usage(details: &Json) -> Usage {
    if details.fields().iter().any(|(key, value)| key == "prompt_tokens" || !value.fields().is_empty()) {
        return Usage::of_provider(details);
    }
    let sum = |words: &[&str]| {
        let named = details.fields().iter().filter(|(key, _)| words.iter().any(|word| key.contains(word)));
        named.filter_map(|(_, count)| count.as_count()).reduce(u64::saturating_add)
    };
    Usage { input: sum(&["input"]), output: sum(&["output"]), cached: sum(&["cache_read", "cached"]) }
}
