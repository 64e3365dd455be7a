//! Google's Agent Development Kit: GenAI spans with attributes of its own, and in older releases `call_llm`.

use super::genai;
use crate::dialect::json::Json;
use crate::dialect::reading::{Reading, View};
use crate::dialect::usage::Usage;
use crate::dialect::{Control, Convention, Framework, Role};

const REQUEST: &str = "gcp.vertex.agent.llm_request";
const ARGUMENTS: &str = "gcp.vertex.agent.tool_call_args";
const RESULT: &str = "gcp.vertex.agent.tool_response";

pub fn read<'a>(view: &View<'a>) -> Option<Reading<'a>> {
    let (attributes, name) = (&view.attributes, view.span.name.as_str());
    let has_own_content = attributes.has(REQUEST) || attributes.has(ARGUMENTS);
    if view.framework != Framework::Adk && !has_own_content && !attributes.has("gcp.vertex.agent.event_id") {
        return None;
    }
    let first_agent_name = name.strip_prefix("agent_run [").and_then(|rest| rest.strip_suffix(']'));
    let role = match name {
        // It repeats the results of parallel calls.
        _ if attributes.text("gen_ai.tool.name") == Some("(merged tools)") => Role::Chain,
        "call_llm" => Role::Model,
        _ if name.starts_with("invocation") => Role::Workflow,
        _ if first_agent_name.is_some() => Role::Agent,
        _ => genai::role(view)?,
    };
    let mut reading = Reading::new(if has_own_content { Convention::Adk } else { Convention::GenAi }, role);
    reading.agent = first_agent_name.map(Into::into);
    reading.conversation_id = attributes.name(&["gen_ai.conversation.id", "gcp.vertex.agent.session_id"]);
    match role {
        Role::Model => read_model_call(view, &mut reading),
        Role::Tool => read_tool_call(view, &mut reading),
        _ => {}
    }
    Some(reading)
}

/// With content turned off, ADK writes `{}` everywhere.
fn shown<'a>(view: &View<'a>, key: &str) -> Option<Json<'a>> {
    view.attributes.json(&[key]).filter(|content| content.as_str() != Some("{}"))
}

fn read_model_call<'a>(view: &View<'a>, reading: &mut Reading<'a>) {
    reading.outlasts_reply = view.span.name == "call_llm";
    reading.input = shown(view, REQUEST).map(Json::decoded);
    reading.output = shown(view, "gcp.vertex.agent.llm_response").map(Json::decoded);
    let setting = |key| Some(reading.input.as_ref()?.at(&["config", key])?.clone());
    (reading.instructions, reading.tool_schemas) = (setting("system_instruction"), setting("tools"));
    // Older releases leave Gemini's thoughts out of their own attributes.
    let usage = reading.output.as_ref().and_then(|response| response.get("usage_metadata"));
    reading.usage = usage.map(Usage::of_provider).unwrap_or_default();
}

fn read_tool_call<'a>(view: &View<'a>, reading: &mut Reading<'a>) {
    reading.output = shown(view, RESULT);
    // `{}` is also what a call without arguments has.
    reading.input =
        if reading.output.is_some() { view.attributes.json(&[ARGUMENTS]) } else { shown(view, ARGUMENTS) };
    let result = view.attributes.text(RESULT).or_else(|| view.attributes.text("gen_ai.tool.call.result"));
    if view.attributes.text("gen_ai.tool.name") == Some("transfer_to_agent") {
        reading.control = Some(Control::Handoff);
    } else if result
        .is_some_and(|text| text.starts_with(r#"{"error": "This tool call requires confirmation"#))
    {
        reading.control = Some(Control::Pause);
    }
}
