//! LangSmith's OpenTelemetry export.

use compact_str::format_compact;

use super::langchain;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;
use crate::dialect::usage::ReportedUsage;
use crate::json::Json;
use crate::json::python;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let role = match attributes.text("langsmith.span.kind")?.to_ascii_lowercase().as_str() {
        "llm" => Role::Model,
        "tool" => Role::Tool,
        "retriever" => Role::Retrieval,
        "embedding" => Role::Other,
        _ => Role::Chain,
    };
    let mut fields = SpanFields::new(Convention::LangSmith, role);
    langchain::apply(&mut fields, &view.span.name, |key| {
        attributes.name(&[&format_compact!("langsmith.metadata.{key}")])
    });
    // `{}` stands for what was hidden or never came. A tool's real output is always wrapped.
    let shown = |key| attributes.json(&[key]).filter(|content| content.as_str() != Some("{}"));
    fields.output = shown("gen_ai.completion");
    fields.input =
        if fields.output.is_some() { attributes.json(&["gen_ai.prompt"]) } else { shown("gen_ai.prompt") };
    if role == Role::Model {
        fields.output = fields.output.map(Json::decoded);
        fields.response_id = fields.output.as_ref().and_then(langchain::response_id);
        let usage = attributes.json(&["langsmith.metadata.usage_metadata"]).map(Json::decoded);
        let printed = |key| python::parse(attributes.text(key)?);
        let details = || {
            Json::object([
                ("input_token_details", printed("gen_ai.usage.input_token_details")),
                ("output_token_details", printed("gen_ai.usage.output_token_details")),
            ])
        };
        fields.usage = ReportedUsage::of_provider(&usage.unwrap_or_else(details));
    }
    // The status of a failed span may be OK.
    fields.error = view.event("exception").map(|_| "".into());
    Some(fields)
}
