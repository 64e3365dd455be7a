//! Arize's OpenInference, and the quirks of its instrumentation for each framework.

use super::{haystack, langchain};
use crate::dialect::control::Control;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::finish::FinishReason;
use crate::dialect::labels::Role;
use crate::dialect::origin::{Convention, Framework};
use crate::dialect::usage::ReportedUsage;
use crate::json::Json;
use crate::text::Name;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let role = role(view)?;
    let mut fields = SpanFields {
        input: attributes.json(&["input.value"]),
        output: attributes.json(&["output.value"]),
        agent: attributes.name(&["agent.name"]),
        conversation_id: attributes.name(&["session.id"]),
        usage: ReportedUsage {
            input: attributes.count(&["llm.token_count.prompt"]),
            output: attributes.count(&["llm.token_count.completion"]),
            total: attributes.count(&["llm.token_count.total"]),
            cache_read: attributes.count(&["llm.token_count.prompt_details.cache_read"]),
            cache_write: attributes.count(&["llm.token_count.prompt_details.cache_write"]),
            reasoning: attributes.count(&["llm.token_count.completion_details.reasoning"]),
            ..ReportedUsage::default()
        },
        ..SpanFields::new(Convention::OpenInference, role)
    };
    if let Some(metadata) = attributes.json(&["metadata"]).map(Json::decoded) {
        langchain::apply(&mut fields, &view.span.name, |key| metadata.get(key)?.as_name());
    }
    match fields.role {
        Role::Model => read_model_call(view, &mut fields),
        Role::Tool => read_tool_call(view, &mut fields),
        Role::Retrieval => read_retrieval(view, &mut fields),
        _ if view.framework == Framework::LlamaIndex => {
            // Its input and output are printed workflow events, not anybody's words.
            fields.input = None;
            fields.output = None;
            fields.agent = current_agent(view);
        }
        Role::Agent if view.framework == Framework::Haystack => {
            let messages = |printed: Option<Json>| haystack::printed_messages(&printed?.decoded());
            fields.input = messages(fields.input);
            fields.output = messages(fields.output);
        }
        Role::Agent if fields.agent.is_none() => fields.agent = agent_name(view),
        _ => {}
    }
    Some(fields)
}

fn role(view: &SpanView) -> Option<Role> {
    let attributes = &view.attributes;
    let Some(kind) = attributes.text("openinference.span.kind") else {
        // The SDK's limit on attributes can drop the kind too.
        let was_a_call =
            view.span.dropped_attributes_count > 0 && attributes.has_under("llm.input_messages.");
        let has_usage = attributes.has("llm.model_name") && attributes.has("llm.token_count.completion");
        return (was_a_call || has_usage).then_some(Role::Model);
    };
    let kind = kind.trim().to_ascii_uppercase();
    let (class, method) = view.span.name.rsplit_once('.').unwrap_or_default();
    Some(match (kind.as_str(), view.framework) {
        // Every method of a model's class is marked, also those that only prepare the request.
        ("LLM", Framework::LlamaIndex) if method.starts_with("_prepare") || method.starts_with("_get") => {
            Role::Chain
        }
        ("LLM", _) => Role::Model,
        ("TOOL", _)
            if attributes
                .name(&["tool.name", "gen_ai.tool.name"])
                .is_some_and(|tool| tool == "(merged tools)") =>
        {
            Role::Chain
        }
        ("TOOL", _) => Role::Tool,
        ("RETRIEVER", _) => Role::Retrieval,
        // The SDK's trace, around all its agents.
        ("AGENT", Framework::OpenAiAgents)
            if !attributes.has("graph.node.id") && !attributes.has("agent.name") =>
        {
            Role::Workflow
        }
        ("AGENT", _) => Role::Agent,
        ("CHAIN", Framework::LlamaIndex | Framework::Haystack)
            if class.contains("Agent") && matches!(method, "run" | "run_async") =>
        {
            Role::Agent
        }
        ("CHAIN", _) if method.starts_with("kickoff") || class.ends_with("Pipeline") => Role::Workflow,
        ("CHAIN", _) => Role::Chain,
        _ => Role::Other,
    })
}

fn agent_name(view: &SpanView) -> Option<Name> {
    let name = view.span.name.as_str();
    // Agno's node ids are hashes, and come with a name.
    let stated = view.attributes.name(&["gen_ai.agent.name", "graph.node.name", "graph.node.id"]);
    let bracketed = name.strip_suffix(']').and_then(|rest| Some(rest.split_once(" [")?.1));
    let before_method =
        [".run", ".arun", ".run_async", "._execute_core"].iter().find_map(|end| name.strip_suffix(end));
    let spelled = bracketed.or(before_method).unwrap_or(name);
    stated.or_else(|| (!matches!(spelled, "" | "Agent")).then(|| spelled.into()))
}

/// LlamaIndex names the agent only inside the printed event that starts a step.
fn current_agent(view: &SpanView) -> Option<Name> {
    let (_, rest) = view.attributes.text("input.value")?.rsplit_once("current_agent_name='")?;
    Some(rest.split_once('\'')?.0.into())
}

fn read_model_call<'a>(view: &SpanView<'a>, fields: &mut SpanFields<'a>) {
    let attributes = &view.attributes;
    let response = fields.output.take().map(Json::decoded);
    fields.model = attributes.name(&["llm.model_name"]);
    fields.response_id = response.as_ref().and_then(|response| {
        let own = response.get("id").or_else(|| response.at(&["raw", "id"])).and_then(Json::as_name);
        own.or_else(|| langchain::response_id(response))
    });
    let stated = attributes.json(&["llm.finish_reason"]).as_ref().and_then(FinishReason::of);
    fields.finish = FinishReason::worse_of(stated, response.as_ref().and_then(FinishReason::inside));
    fields.tool_schemas = attributes.under("llm.tools.");
    fields.output = attributes.under("llm.output_messages.").or(response);

    // Only the raw input has Haystack's results. It is also whole where the SDK's limit on the number
    // of attributes has dropped some of a long history.
    let raw = fields.input.take();
    let flat = || attributes.under("llm.input_messages.");
    fields.input = if view.framework == Framework::Haystack {
        raw.and_then(|raw| haystack::printed_messages(&raw.decoded())).or_else(flat)
    } else if view.span.dropped_attributes_count > 0 {
        raw.or_else(flat)
    } else {
        flat().or(raw)
    };
}

fn read_tool_call<'a>(view: &SpanView<'a>, fields: &mut SpanFields<'a>) {
    fields.tool = view.attributes.name(&["tool.name"]);
    fields.call_id = view.attributes.name(&["tool.id", "tool_call.id"]).or(fields.call_id.take());
    let hands_off = match view.framework {
        Framework::OpenAiAgents => fields.tool.is_none() && view.span.name.starts_with("handoff"),
        Framework::LlamaIndex => fields.tool.as_deref() == Some("handoff"),
        _ => false,
    };
    fields.control = hands_off.then_some(Control::Handoff);
}

fn read_retrieval<'a>(view: &SpanView<'a>, fields: &mut SpanFields<'a>) {
    let attributes = &view.attributes;
    let listed = attributes.json(&["retrieval.documents"]).map(Json::decoded);
    fields.found = match &listed {
        Some(Json::List(documents)) => Some(!documents.is_empty()),
        _ => attributes.has_under("retrieval.documents.").then_some(true),
    };
    if fields.output.is_none() {
        fields.output = attributes.under("retrieval.documents.").or(listed);
    }
}
