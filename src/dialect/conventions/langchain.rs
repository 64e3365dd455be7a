//! The metadata that LangChain and LangGraph attach to each piece of work. Every tracer passes it on
//! in its own way.

use super::genai::fill;
use crate::dialect::Role;
use crate::dialect::json::Json;
use crate::dialect::reading::Reading;
use crate::text::Name;

/// `name` is LangChain's own name for the piece of work.
pub fn apply(reading: &mut Reading, name: &str, metadata: impl Fn(&str) -> Option<Name>) {
    let (agent, node) = (metadata("lc_agent_name"), metadata("langgraph_node"));
    if matches!(reading.role, Role::Agent | Role::Workflow | Role::Chain) {
        if agent.as_deref() == Some(name) {
            reading.role = Role::Agent;
        } else if let Some(node) = node {
            // Tracers take anything with "agent" in its name for one, even the node that only calls the model.
            if reading.role == Role::Agent && node == name && name != "agent" {
                reading.agent = Some(node);
            }
            reading.role = Role::Chain;
        } else if name == "LangGraph" {
            reading.role = Role::Workflow;
        }
    }
    fill(&mut reading.agent, || agent);
    fill(&mut reading.conversation_id, || {
        ["thread_id", "session_id", "conversation_id"].into_iter().find_map(&metadata)
    });
    if reading.role == Role::Tool {
        fill(&mut reading.call_id, || metadata("lc_tool_call_id").or_else(|| metadata("tool_call_id")));
    }
}

/// The provider's id in LangChain's result of a model call.
pub fn response_id(result: &Json) -> Option<Name> {
    result.at(&["llm_output", "id"]).or_else(|| result.find(&["response_metadata"])?.get("id"))?.as_name()
}
