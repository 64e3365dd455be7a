//! Traceloop's OpenLLMetry: GenAI with attributes of its own, and in older releases indexed messages.

use compact_str::format_compact;

use super::{genai, langchain};
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let role = role(view)?;
    let mut fields = SpanFields::new(Convention::OpenLlmetry, role);
    let entity = attributes.name(&["traceloop.entity.name", "gen_ai.agent.name"]);
    langchain::apply(&mut fields, entity.as_deref().unwrap_or_default(), |key| {
        attributes.name(&[&format_compact!("traceloop.association.properties.{key}")])
    });
    if role == Role::Model {
        let indexed = |prefix| attributes.under(prefix).filter(|messages| !messages.items().is_empty());
        fields.input = indexed("gen_ai.prompt.").or_else(|| indexed("llm.prompts."));
        fields.output = indexed("gen_ai.completion.").or_else(|| indexed("llm.completions."));
        fields.tool_schemas = indexed("llm.request.functions.");
        fields.model = attributes.name(&["llm.request.model"]);
        fields.usage.input = attributes.count(&["llm.usage.prompt_tokens"]);
        fields.usage.output = attributes.count(&["llm.usage.completion_tokens"]);
        return Some(fields);
    }
    fields.input = attributes.json(&["gen_ai.tool.call.arguments", "traceloop.entity.input"]);
    fields.output = attributes.json(&["gen_ai.tool.call.result", "traceloop.entity.output"]);
    match fields.role {
        Role::Tool | Role::Retrieval => {
            fields.tool = attributes.name(&["gen_ai.tool.name", "traceloop.entity.name"])
        }
        Role::Agent => fields.agent = attributes.name(&["gen_ai.agent.name"]).or(entity),
        _ => {}
    }
    if attributes.text("gen_ai.task.status") == Some("failure") {
        fields.error = Some("".into());
    }
    Some(fields)
}

fn role(view: &SpanView) -> Option<Role> {
    let attributes = &view.attributes;
    let is_indexed = ["gen_ai.prompt.0.role", "gen_ai.prompt.0.content", "gen_ai.completion.0.role"]
        .iter()
        .any(|key| attributes.has(key));
    let own = match (attributes.text("llm.request.type"), attributes.text("traceloop.span.kind")) {
        (Some("chat" | "completion"), _) => Role::Model,
        (Some("embedding" | "rerank"), _) => return Some(Role::Other),
        (_, Some("tool")) => Role::Tool,
        (_, Some("agent")) => Role::Agent,
        (_, Some("workflow")) => Role::Workflow,
        (_, Some(_)) => Role::Chain,
        _ if is_indexed => Role::Model,
        _ if attributes.has("traceloop.workflow.name") || attributes.has("gen_ai.workflow.nodes") => {
            return genai::role(view);
        }
        _ => return None,
    };
    // A standard operation, where there is one, says more than OpenLLMetry's own kinds.
    if attributes.has("gen_ai.operation.name")
        && let Some(stated) = genai::role(view)
        && stated != Role::Chain
    {
        return Some(stated);
    }
    Some(own)
}
