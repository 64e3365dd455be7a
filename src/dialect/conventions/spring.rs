//! Spring AI. Its model calls speak GenAI, and its other spans have a kind of their own.

use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let role = match attributes.text("spring.ai.kind")? {
        "chat_client" => Role::Workflow,
        "tool_call" => Role::Tool,
        // Its spans never show what a search found.
        "vector_store" => Role::Other,
        "advisor" => Role::Chain,
        _ => return None,
    };
    // In version 1 the model's client runs the tools, and each of its spans reports the sum so far.
    let is_version_1 = attributes.text("gen_ai.operation.name") == Some("framework");
    Some(SpanFields {
        conversation_id: attributes.name(&["spring.ai.chat.client.conversation.id"]),
        tool: attributes.name(&["spring.ai.tool.definition.name"]),
        call_id: attributes.name(&["spring.ai.tool.call.id"]),
        input: attributes.json(&["spring.ai.tool.call.arguments"]),
        output: attributes.json(&["spring.ai.tool.call.result"]),
        carries_usage_over: is_version_1,
        ..SpanFields::new(Convention::SpringAi, role)
    })
}
