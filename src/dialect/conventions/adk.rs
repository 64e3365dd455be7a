//! Google's Agent Development Kit: GenAI spans with attributes of its own, and in older releases `call_llm`.

use super::genai;
use crate::dialect::control::Control;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::origin::{Convention, Framework};
use crate::dialect::usage::ReportedUsage;
use crate::json::Json;

const REQUEST: &str = "gcp.vertex.agent.llm_request";
const ARGUMENTS: &str = "gcp.vertex.agent.tool_call_args";
const RESULT: &str = "gcp.vertex.agent.tool_response";

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let name = view.span.name.as_str();
    let has_own_content = attributes.has(REQUEST) || attributes.has(ARGUMENTS);
    if view.framework != Framework::Adk && !has_own_content && !attributes.has("gcp.vertex.agent.event_id") {
        return None;
    }
    // How the first releases name an agent's span.
    let agent_in_name = name.strip_prefix("agent_run [").and_then(|rest| rest.strip_suffix(']'));
    let role = match name {
        // It repeats the results of parallel calls.
        _ if attributes.text("gen_ai.tool.name") == Some("(merged tools)") => Role::Chain,
        "call_llm" => Role::Model,
        _ if name.starts_with("invocation") => Role::Workflow,
        _ if agent_in_name.is_some() => Role::Agent,
        _ => genai::role(view)?,
    };
    let mut fields = SpanFields::new(if has_own_content { Convention::Adk } else { Convention::GenAi }, role);
    fields.agent = agent_in_name.map(Into::into);
    fields.conversation_id = attributes.name(&["gen_ai.conversation.id", "gcp.vertex.agent.session_id"]);
    match role {
        Role::Model => read_model_call(view, &mut fields),
        Role::Tool => read_tool_call(view, &mut fields),
        _ => {}
    }
    Some(fields)
}

/// With content turned off, ADK writes `{}` everywhere.
fn shown<'a>(view: &SpanView<'a>, key: &str) -> Option<Json<'a>> {
    view.attributes.json(&[key]).filter(|content| content.as_str() != Some("{}"))
}

fn read_model_call<'a>(view: &SpanView<'a>, fields: &mut SpanFields<'a>) {
    fields.outlasts_reply = view.span.name == "call_llm";
    fields.input = shown(view, REQUEST).map(Json::decoded);
    fields.output = shown(view, "gcp.vertex.agent.llm_response").map(Json::decoded);
    let setting = |key| Some(fields.input.as_ref()?.at(&["config", key])?.clone());
    fields.instructions = setting("system_instruction");
    fields.tool_schemas = setting("tools");
    // Older releases leave Gemini's thoughts out of their own attributes.
    let usage = fields.output.as_ref().and_then(|response| response.get("usage_metadata"));
    fields.usage = usage.map(ReportedUsage::of_provider).unwrap_or_default();
}

fn read_tool_call<'a>(view: &SpanView<'a>, fields: &mut SpanFields<'a>) {
    fields.output = shown(view, RESULT);
    // `{}` is also what a call without arguments has.
    fields.input =
        if fields.output.is_some() { view.attributes.json(&[ARGUMENTS]) } else { shown(view, ARGUMENTS) };
    let result = view.attributes.text(RESULT).or_else(|| view.attributes.text("gen_ai.tool.call.result"));
    if view.attributes.text("gen_ai.tool.name") == Some("transfer_to_agent") {
        fields.control = Some(Control::Handoff);
    } else if result
        .is_some_and(|text| text.starts_with(r#"{"error": "This tool call requires confirmation"#))
    {
        fields.control = Some(Control::Pause);
    }
}
