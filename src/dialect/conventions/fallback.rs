//! Fills what a span's own convention left open from the GenAI attributes and events, which most senders mix in.

use super::{events, genai};
use crate::dialect::control::Control;
use crate::dialect::fields::{SpanFields, SpanView, fill};
use crate::dialect::labels::{Nesting, Role};
use crate::dialect::origin::Framework;
use crate::dialect::usage::{ReportedUsage, counts_thinking_as_output};

pub fn complete<'a>(view: &SpanView<'a>, fields: &mut SpanFields<'a>) {
    let attributes = &view.attributes;
    fill(&mut fields.agent, || attributes.name(&["gen_ai.agent.name"]));
    fill(&mut fields.conversation_id, || attributes.name(&["gen_ai.conversation.id", "session.id"]));
    match fields.role {
        Role::Tool => complete_tool_call(view, fields),
        Role::Retrieval => {
            fill(&mut fields.tool, || attributes.name(&["gen_ai.tool.name", "gen_ai.data_source.id"]));
            fill(&mut fields.tool, || view.span_name());
            fill(&mut fields.input, || attributes.json(&["gen_ai.retrieval.query.text", ARGUMENTS]));
            fill(&mut fields.output, || attributes.json(&["gen_ai.retrieval.documents", RESULT]));
        }
        Role::Model | Role::Agent | Role::Workflow => {
            genai::complete_messages(attributes, fields);
            events::complete_messages(view, fields);
            note_what_counts_lack(view, &mut fields.usage);
        }
        Role::Chain | Role::Runner | Role::Other => {}
    }
    if fields.role == Role::Workflow {
        fill(&mut fields.agent, || attributes.name(&["gen_ai.workflow.name"]));
    }
    if fields.role == Role::Agent && view.framework == Framework::PydanticAi {
        fill(&mut fields.agent, || attributes.name(&["agent_name"]));
        fill(&mut fields.output, || attributes.json(&["final_result"]));
    }
}

const ARGUMENTS: &str = "gen_ai.tool.call.arguments";
const RESULT: &str = "gen_ai.tool.call.result";

fn complete_tool_call<'a>(view: &SpanView<'a>, fields: &mut SpanFields<'a>) {
    let attributes = &view.attributes;
    fill(&mut fields.tool, || attributes.name(&["gen_ai.tool.name"]));
    fill(&mut fields.tool, || {
        Some(view.span_name()?.trim_start_matches("execute_tool ").trim_start_matches("tools/call ").into())
    });
    fill(&mut fields.nesting, || genai::is_mcp_call(view).then_some(Nesting::Mcp));
    fill(&mut fields.call_id, || attributes.name(&["gen_ai.tool.call.id"]));
    // The second names are those of Pydantic AI's older formats.
    fill(&mut fields.input, || attributes.json(&[ARGUMENTS, "tool_arguments"]));
    fill(&mut fields.output, || attributes.json(&[RESULT, "tool_response"]));
    events::complete_tool_call(view, fields);
    if attributes.text("gen_ai.tool.status") == Some("error") {
        fields.error.get_or_insert_default();
    }
    if view.framework == Framework::Strands {
        fields.in_blocks = true;
        if fields.tool.as_deref() == Some("handoff_to_agent") {
            fields.control.get_or_insert(Control::Handoff);
        }
    }
}

/// Marks the senders that pass a provider's counts on unchanged, with no total that would show it.
fn note_what_counts_lack(view: &SpanView, usage: &mut ReportedUsage) {
    let provider = view.attributes.name(&["gen_ai.provider.name", "gen_ai.system"]).unwrap_or_default();
    usage.input_lacks_cache |= view.scope == "opentelemetry.instrumentation.bedrock"
        || view.scope.starts_with("opentelemetry.instrumentation.botocore")
        || (view.framework == Framework::Spring && provider == "anthropic");
    usage.output_holds_reasoning |= usage.total.is_some() && counts_thinking_as_output(&provider);
    usage.output_lacks_reasoning |= view.framework == Framework::Microsoft && provider == "gcp.gemini";
}
