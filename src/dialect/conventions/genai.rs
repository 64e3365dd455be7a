//! OpenTelemetry's GenAI conventions.

use crate::dialect::attributes::{AttributeLookup, letters_of};
use crate::dialect::cost;
use crate::dialect::fields::{SpanFields, SpanView, fill};
use crate::dialect::finish::FinishReason;
use crate::dialect::labels::Role;
use crate::dialect::origin::{Convention, Framework};
use crate::dialect::usage::ReportedUsage;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let is_legacy = attributes.has("gen_ai.system") && !attributes.has("gen_ai.provider.name");
    Some(SpanFields::new(if is_legacy { Convention::GenAiLegacy } else { Convention::GenAi }, role(view)?))
}

pub fn role(view: &SpanView) -> Option<Role> {
    // LiteLLM sends the standard key only when it captures content.
    let operation =
        view.attributes.text("gen_ai.operation.name").or_else(|| view.attributes.text("llm.request.type"));
    let Some(operation) = operation else {
        return role_without_operation(view);
    };
    let operation = letters_of(operation.split('.').next()?);
    // LiteLLM's asynchronous calls start with an `a`, as in `acompletion`.
    let is_model_call = MODEL_OPERATIONS.contains(&operation.as_str())
        || operation.strip_prefix('a').is_some_and(|rest| MODEL_OPERATIONS.contains(&rest));
    Some(match operation.as_str() {
        _ if is_model_call => Role::Model,
        "executetool" => Role::Tool,
        "invokeagent" => Role::Agent,
        "invokeworkflow" => Role::Workflow,
        "retrieval" | "vectordbretrieve" => Role::Retrieval,
        "createagent" => Role::Other,
        _ if operation.contains("embed") || operation.contains("rerank") => Role::Other,
        _ if view.attributes.name(MODEL).is_some() && usage(&view.attributes).output.is_some() => Role::Model,
        _ => Role::Chain,
    })
}

const MODEL: &[&str] = &["gen_ai.request.model", "gen_ai.response.model"];
/// The operations that are model calls. An unknown operation is one only if it reports output tokens, which a
/// failed call does not.
const MODEL_OPERATIONS: &[&str] = &[
    "anthropicmessages",
    "chat",
    "chatcompletion",
    "chatcompletions",
    "completion",
    "generatecontent",
    "generatecontentstream",
    "response",
    "responses",
    "textcompletion",
];

/// Instrumentation from before `gen_ai.operation.name` was required.
fn role_without_operation(view: &SpanView) -> Option<Role> {
    let has = |key| view.attributes.has(key);
    if has("gen_ai.tool.name") || is_mcp_call(view) {
        Some(Role::Tool)
    } else if view.framework == Framework::PydanticAi && has("agent_name") {
        Some(Role::Agent)
    } else {
        let is_a_call = MODEL.iter().any(|key| has(key))
            && (usage(&view.attributes).output.is_some() || has("gen_ai.system"));
        is_a_call.then_some(Role::Model)
    }
}

pub fn is_mcp_call(view: &SpanView) -> bool {
    view.attributes.text("mcp.method.name") == Some("tools/call")
}

/// These attributes are the same on a span and on the event that holds a call's details.
pub fn complete_messages<'a>(attributes: &AttributeLookup<'a>, fields: &mut SpanFields<'a>) {
    fill(&mut fields.model, || attributes.name(MODEL));
    fill(&mut fields.response_id, || attributes.name(&["gen_ai.response.id"]));
    fill(&mut fields.finish, || FinishReason::of(&attributes.json(&["gen_ai.response.finish_reasons"])?));
    // OpenAI's refusal comes with the finish reason `stop`.
    if attributes
        .name(&["gen_ai.completion.0.refusal"])
        .is_some_and(|words| !["None", "null"].contains(&&*words))
    {
        fields.finish = Some(FinishReason::Refused);
    }
    fill(&mut fields.input, || attributes.json(&["gen_ai.input.messages", "gen_ai.prompt"]));
    fill(&mut fields.output, || attributes.json(&["gen_ai.output.messages", "gen_ai.completion"]));
    fill(&mut fields.instructions, || attributes.json(&["gen_ai.system_instructions"]));
    fill(&mut fields.tool_schemas, || attributes.json(&["gen_ai.tool.definitions"]));
    fields.usage = fields.usage.or(usage(attributes));
    fill(&mut fields.usage.nano_usd, || cost::reported(attributes));
}

fn usage(attributes: &AttributeLookup) -> ReportedUsage {
    ReportedUsage {
        input: attributes.count(&["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"]),
        output: attributes.count(&["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"]),
        total: attributes.count(&["gen_ai.usage.total_tokens", "llm.usage.total_tokens"]),
        cache_read: attributes.count(&[
            "gen_ai.usage.cache_read.input_tokens",
            "gen_ai.usage.cache_read_input_tokens",
            "gen_ai.usage.cache_read_tokens",
            "gen_ai.usage.cached_input_tokens",
            "gen_ai.usage.cached_tokens",
            "gen_ai.usage.input_tokens.cached",
            "gen_ai.usage.input_tokens.cache_read",
            "gen_ai.usage.cacheReadInputTokens",
            "gen_ai.usage.details.cache_read_tokens",
        ]),
        cache_write: attributes.count(&[
            "gen_ai.usage.cache_write.input_tokens",
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_write_input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
            "gen_ai.usage.cache_write_tokens",
            "gen_ai.usage.cache_creation_tokens",
            "gen_ai.usage.input_tokens.cache_write",
            "gen_ai.usage.cacheWriteInputTokens",
            "gen_ai.usage.details.cache_write_tokens",
        ]),
        reasoning: attributes.count(&[
            "gen_ai.usage.reasoning.output_tokens",
            "gen_ai.usage.reasoning_tokens",
            "gen_ai.usage.output_tokens.reasoning",
            "gen_ai.usage.details.reasoning_tokens",
            "gen_ai.usage.details.thoughts_tokens",
            "llm.usage.reasoning_tokens",
        ]),
        ..ReportedUsage::default()
    }
}
