//! The Vercel AI SDK's `ai.*` attributes, up to version 6. Later versions speak GenAI.

use crate::dialect::attributes::AttributeLookup;
use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::finish::FinishReason;
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;
use crate::dialect::usage::ReportedUsage;
use crate::json::Json;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let role = match attributes.text("ai.operationId")? {
        "ai.toolCall" => Role::Tool,
        "ai.generateText" | "ai.streamText" | "ai.generateObject" | "ai.streamObject" => Role::Agent,
        operation if operation.ends_with(".doGenerate") || operation.ends_with(".doStream") => Role::Model,
        _ => Role::Other,
    };
    let shared = SpanFields {
        agent: attributes.name(&["ai.telemetry.functionId"]),
        conversation_id: attributes
            .name(&["ai.telemetry.metadata.sessionId", "ai.telemetry.metadata.threadId"]),
        ..SpanFields::new(Convention::Vercel, role)
    };
    if role == Role::Tool {
        return Some(SpanFields {
            tool: attributes.name(&["ai.toolCall.name"]),
            call_id: attributes.name(&["ai.toolCall.id"]),
            input: attributes.json(&["ai.toolCall.args", "ai.toolCall.input"]),
            output: attributes.json(&["ai.toolCall.result", "ai.toolCall.output"]),
            ..shared
        });
    }
    let words = attributes.json(&["ai.response.text", "ai.response.object", "ai.result.text"]);
    let calls = attributes.json(&["ai.response.toolCalls", "ai.result.toolCalls"]).map(Json::decoded);
    Some(SpanFields {
        model: attributes.name(&["ai.model.id"]),
        response_id: attributes.name(&["ai.response.id"]),
        finish: attributes.json(&["ai.response.finishReason"]).as_ref().and_then(FinishReason::of),
        input: attributes.json(&["ai.prompt.messages", "ai.prompt"]),
        output: (words.is_some() || calls.is_some())
            .then(|| Json::object([("content", words), ("tool_calls", calls)])),
        tool_schemas: attributes.json(&["ai.prompt.tools"]),
        usage: usage(attributes),
        ..shared
    })
}

fn usage(attributes: &AttributeLookup) -> ReportedUsage {
    let usage = ReportedUsage {
        input: attributes.count(&["ai.usage.inputTokens", "ai.usage.promptTokens"]),
        output: attributes.count(&["ai.usage.outputTokens", "ai.usage.completionTokens"]),
        total: attributes.count(&["ai.usage.totalTokens"]),
        cache_read: attributes
            .count(&["ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"]),
        cache_write: attributes.count(&["ai.usage.inputTokenDetails.cacheWriteTokens"]),
        reasoning: attributes
            .count(&["ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"]),
        ..ReportedUsage::default()
    };
    if attributes.has_under("ai.usage.inputTokenDetails.") {
        return usage;
    }
    // Version 5 passes on each provider's own counts, and has the rest of them only in its metadata.
    let metadata = attributes.json(&["ai.response.providerMetadata"]).map(Json::decoded).unwrap_or_default();
    let providers =
        metadata.find(&["usage", "usageMetadata"]).map(ReportedUsage::of_provider).unwrap_or_default();
    let is_bedrock = attributes.text("ai.model.provider") == Some("amazon-bedrock");
    ReportedUsage { input_lacks_cache: is_bedrock, ..usage }.or(providers)
}
