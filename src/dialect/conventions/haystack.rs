//! Haystack's own tracing, of agents and of pipelines. The span's name gives its kind.

use compact_str::format_compact;

use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;
use crate::dialect::usage::ReportedUsage;
use crate::json::Json;
use crate::json::python;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let name = view.span.name.strip_prefix("haystack.")?;
    let class = attributes.text("haystack.component.type").unwrap_or_default();
    let role = match name {
        "agent.run" => Role::Agent,
        "agent.step.llm" => Role::Model,
        "agent.step.tool" => Role::Tool,
        "pipeline.run" | "async_pipeline.run" => Role::Workflow,
        _ if class.ends_with("Generator") => Role::Model,
        _ if class.ends_with("Retriever") => Role::Retrieval,
        _ => Role::Chain,
    };
    let content =
        |side| attributes.json(&[&format_compact!("haystack.{}.{side}", name.trim_end_matches(".run"))]);
    let mut fields = SpanFields {
        input: content("input"),
        output: content("output"),
        tool: attributes.name(&["haystack.tool.name", "haystack.component.name"]),
        error: attributes.is_true("haystack.tool.error").then(|| "".into()),
        ..SpanFields::new(Convention::Haystack, role)
    };
    if role == Role::Model {
        fields.input = fields.input.map(Json::decoded);
        fields.output = fields.output.map(Json::decoded);
        fields.tool_schemas = fields.input.as_ref().and_then(|input| input.get("tools")).cloned();
        if let Some(meta) = fields.output.as_ref().and_then(|output| output.find(&["meta", "_meta"])) {
            fields.model = meta.find(&["model"]).and_then(Json::as_name);
            fields.usage = meta.find(&["usage"]).map(ReportedUsage::of_provider).unwrap_or_default();
        }
    }
    Some(fields)
}

/// Messages as OpenInference records them: each is a printed `ChatMessage`.
pub fn printed_messages(input: &Json) -> Option<Json<'static>> {
    let message = |printed: &Json| {
        let message = python::parse(printed.as_str()?)?;
        let role = message.str("_role")?.rsplit('\'').nth(1)?.to_owned();
        let Json::List(parts) = message.take("_content")? else { return None };
        let part = |part: Json<'static>| match (part.field("origin"), part.field("tool_name")) {
            (Some(_), _) => Json::object([("tool_call_result", Some(part))]),
            (_, Some(_)) => Json::object([("tool_call", Some(part))]),
            _ => part,
        };
        let content = Json::List(parts.into_iter().map(part).collect());
        Some(Json::object([("role", Some(Json::Text(role.into()))), ("content", Some(content))]))
    };
    let messages: Vec<_> = input.get("messages")?.items().iter().filter_map(message).collect();
    (!messages.is_empty()).then_some(Json::List(messages))
}
