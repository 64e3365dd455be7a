//! Mastra: GenAI attributes on spans of its own types.
//!
//! ```text
//! agent_run
//!   model_generation       the whole loop; in older releases it has the only token counts
//!     model_step           one turn
//!       model_inference    in newer releases, the call itself
//!       tool_call
//! ```

use crate::dialect::fields::{SpanFields, SpanView};
use crate::dialect::labels::Role;
use crate::dialect::origin::Convention;

pub fn read<'a>(view: &SpanView<'a>) -> Option<SpanFields<'a>> {
    let attributes = &view.attributes;
    let role = match attributes.text("mastra.span.type")? {
        "agent_run" => Role::Agent,
        "workflow_run" => Role::Workflow,
        "model_generation" | "llm_generation" if attributes.has("gen_ai.request.model") => Role::Model,
        "model_step" | "model_inference" => Role::Model,
        "tool_call" | "mcp_tool_call" | "provider_tool_call" => Role::Tool,
        "rag_embedding" | "model_chunk" => Role::Other,
        _ => Role::Chain,
    };
    let mut fields = SpanFields::new(Convention::Mastra, role);
    fields.conversation_id = attributes.name(&["gen_ai.conversation.id", "mastra.metadata.threadId"]);
    if role == Role::Tool {
        fields.input = attributes.json(&["gen_ai.tool.input"]);
        fields.output = attributes.json(&["gen_ai.tool.output"]);
    }
    Some(fields)
}
