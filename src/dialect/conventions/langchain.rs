//! The metadata that LangChain and LangGraph attach to each piece of work. Every tracer passes it on
//! in its own way.

use crate::dialect::fields::{SpanFields, fill};
use crate::dialect::labels::Role;
use crate::json::Json;
use crate::text::Name;

/// `name` is LangChain's own name for the piece of work.
pub fn apply(fields: &mut SpanFields, name: &str, metadata: impl Fn(&str) -> Option<Name>) {
    let agent = metadata("lc_agent_name");
    let node = metadata("langgraph_node");
    if matches!(fields.role, Role::Agent | Role::Workflow | Role::Chain) {
        if agent.as_deref() == Some(name) {
            fields.role = Role::Agent;
        } else if let Some(node) = node {
            // Tracers take anything with "agent" in its name for one, even the node that only calls the model.
            if fields.role == Role::Agent && node == name && name != "agent" {
                fields.agent = Some(node);
            }
            fields.role = Role::Chain;
        } else if name == "LangGraph" {
            fields.role = Role::Workflow;
        }
    }
    fill(&mut fields.agent, || agent);
    fill(&mut fields.conversation_id, || {
        ["thread_id", "session_id", "conversation_id"].into_iter().find_map(&metadata)
    });
    if fields.role == Role::Tool {
        fill(&mut fields.call_id, || metadata("lc_tool_call_id").or_else(|| metadata("tool_call_id")));
    }
}

/// The provider's id in LangChain's result of a model call.
pub fn response_id(result: &Json) -> Option<Name> {
    result.at(&["llm_output", "id"]).or_else(|| result.find(&["response_metadata"])?.get("id"))?.as_name()
}
