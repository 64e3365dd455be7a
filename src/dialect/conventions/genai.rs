//! OpenTelemetry's GenAI conventions. Other conventions borrow from them, so they also fill any gaps.

use super::events;
use crate::dialect::attributes::Attributes;
use crate::dialect::reading::{Reading, Usage, View};
use crate::dialect::{Control, Convention, Finish, Framework, Role};

pub fn read<'a>(view: &View<'a>) -> Option<Reading<'a>> {
    let attributes = &view.attributes;
    let is_legacy = attributes.has("gen_ai.system") && !attributes.has("gen_ai.provider.name");
    Some(Reading::new(if is_legacy { Convention::GenAiLegacy } else { Convention::GenAi }, role(view)?))
}

pub fn role(view: &View) -> Option<Role> {
    let Some(operation) = view.attributes.text("gen_ai.operation.name") else {
        return role_without_operation(view);
    };
    Some(match operation.split('.').next()? {
        "chat" | "generate_content" | "text_completion" | "completion" | "responses" | "response" => {
            Role::Model
        }
        "execute_tool" => Role::Tool,
        "invoke_agent" => Role::Agent,
        "invoke_workflow" => Role::Workflow,
        "retrieval" | "vector_db_retrieve" => Role::Retrieval,
        "embeddings" | "create_agent" => Role::Other,
        _ => Role::Chain,
    })
}

/// Instrumentation from before `gen_ai.operation.name` was required.
fn role_without_operation(view: &View) -> Option<Role> {
    let has = |key| view.attributes.has(key);
    if has("gen_ai.tool.name") {
        Some(Role::Tool)
    } else if view.framework == Framework::PydanticAi && has("agent_name") {
        Some(Role::Agent)
    } else {
        let is_a_call = usage(&view.attributes).output.is_some() || has("gen_ai.system");
        (has("gen_ai.request.model") && is_a_call && !view.span.name.to_lowercase().contains("embed"))
            .then_some(Role::Model)
    }
}

/// Fills what the span's own convention left open.
pub fn complete<'a>(view: &View<'a>, reading: &mut Reading<'a>) {
    let attributes = &view.attributes;
    fill(&mut reading.agent, || attributes.name(&["gen_ai.agent.name"]));
    fill(&mut reading.conversation_id, || attributes.name(&["gen_ai.conversation.id", "session.id"]));
    match reading.role {
        Role::Tool => complete_tool_call(view, reading),
        Role::Retrieval => {
            fill(&mut reading.tool, || attributes.name(&["gen_ai.tool.name", "gen_ai.data_source.id"]));
            fill(&mut reading.tool, || view.span_name());
            fill(&mut reading.input, || attributes.json(&["gen_ai.retrieval.query.text", ARGUMENTS]));
            fill(&mut reading.output, || attributes.json(&["gen_ai.retrieval.documents", RESULT]));
        }
        Role::Model | Role::Agent | Role::Workflow => {
            complete_messages(attributes, reading);
            events::complete_messages(view, reading);
        }
        Role::Chain | Role::Runner | Role::Other => {}
    }
    if reading.role == Role::Workflow {
        fill(&mut reading.agent, || attributes.name(&["gen_ai.workflow.name"]));
    }
    if reading.role == Role::Agent && view.framework == Framework::PydanticAi {
        fill(&mut reading.agent, || attributes.name(&["agent_name"]));
        fill(&mut reading.output, || attributes.json(&["final_result"]));
    }
}

const ARGUMENTS: &str = "gen_ai.tool.call.arguments";
const RESULT: &str = "gen_ai.tool.call.result";

fn complete_tool_call<'a>(view: &View<'a>, reading: &mut Reading<'a>) {
    let attributes = &view.attributes;
    fill(&mut reading.tool, || attributes.name(&["gen_ai.tool.name"]));
    fill(&mut reading.tool, || Some(view.span_name()?.trim_start_matches("execute_tool ").into()));
    fill(&mut reading.call_id, || attributes.name(&["gen_ai.tool.call.id"]));
    // The second names are those of Pydantic AI's older formats.
    fill(&mut reading.input, || attributes.json(&[ARGUMENTS, "tool_arguments"]));
    fill(&mut reading.output, || attributes.json(&[RESULT, "tool_response"]));
    events::complete_tool_call(view, reading);
    if attributes.text("gen_ai.tool.status") == Some("error") {
        reading.error.get_or_insert_default();
    }
    if view.framework == Framework::Strands {
        reading.in_blocks = true;
        fill(&mut reading.control, || {
            (reading.tool.as_ref()? == "handoff_to_agent").then_some(Control::Handoff)
        });
    }
}

/// These attributes are the same on a span and on the event that holds a call's details.
pub fn complete_messages<'a>(attributes: &Attributes<'a>, reading: &mut Reading<'a>) {
    fill(&mut reading.model, || attributes.name(&["gen_ai.request.model", "gen_ai.response.model"]));
    fill(&mut reading.response_id, || attributes.name(&["gen_ai.response.id"]));
    fill(&mut reading.finish, || Finish::of(&attributes.json(&["gen_ai.response.finish_reasons"])?));
    fill(&mut reading.input, || attributes.json(&["gen_ai.input.messages", "gen_ai.prompt"]));
    fill(&mut reading.output, || attributes.json(&["gen_ai.output.messages", "gen_ai.completion"]));
    fill(&mut reading.instructions, || attributes.json(&["gen_ai.system_instructions"]));
    fill(&mut reading.tool_schemas, || attributes.json(&["gen_ai.tool.definitions"]));
    reading.usage = reading.usage.or(usage(attributes));
}

fn usage(attributes: &Attributes) -> Usage {
    Usage::new(
        attributes.count(&["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"]),
        attributes.count(&["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"]),
        attributes.count(&["gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"]),
        attributes.count(&[
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_write_input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
        ]),
    )
}

pub fn fill<T>(gap: &mut Option<T>, with: impl FnOnce() -> Option<T>) {
    if gap.is_none() {
        *gap = with();
    }
}
