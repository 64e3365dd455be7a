//! Tells the instrumentation scope that `to_json` left out, where a span shows it.
//!
//! Only those libraries are here whose spans would be misread without it: LlamaIndex's preparations would count as
//! model calls, the version of Strands as the harness's, and a failed call that two libraries traced as two.

use crate::formats::record::Record;

#[rustfmt::skip]
const LLAMA_INDEX_METHODS: &[&str] = &[
    "_prepare_chat_with_tools", "chat", "achat", "stream_chat", "astream_chat", "init_run", "setup_agent",
    "run_agent_step", "parse_agent_output", "call_tool", "aggregate_tool_results",
];
const LLAMA_INDEX_CLASSES: &[&str] = &["AgentWorkflow", "FunctionAgent", "FunctionTool", "ReActAgent"];

pub fn guess(name: &str, attributes: &Record) -> Option<&'static str> {
    let has = |key: &str| attributes.0.contains_key(key);
    let text = |key: &str| attributes.0.get(key).and_then(|value| value.as_str()).unwrap_or_default();
    if [text("gen_ai.system"), text("gen_ai.provider.name")].contains(&"strands-agents") {
        return Some("strands.telemetry.tracer");
    }
    if has("pydantic_ai.all_messages") || (has("agent_name") && has("model_name") && has("logfire.msg")) {
        return Some("pydantic-ai");
    }
    let kind = attributes.0.get("openinference.span.kind")?.as_str()?;
    let (class, method) = name.rsplit_once('.').unwrap_or_default();
    // Haystack's components print their messages.
    let is_haystacks = class.ends_with("ChatGenerator") || text("input.value").contains("ChatMessage(_role=");
    if has("crew_id") {
        Some("openinference.instrumentation.crewai")
    } else if LLAMA_INDEX_METHODS.contains(&method) || LLAMA_INDEX_CLASSES.contains(&class) {
        Some("openinference.instrumentation.llama_index")
    } else if ["\"ls_provider\"", "\"langgraph_node\""].iter().any(|key| text("metadata").contains(key)) {
        Some("openinference.instrumentation.langchain")
    } else if kind == "LLM" && name == "ChatCompletion" {
        Some("openinference.instrumentation.openai")
    } else if is_haystacks {
        Some("openinference.instrumentation.haystack")
    } else if name == "Agent workflow" || (kind == "TOOL" && name.starts_with("handoff to ")) {
        Some("openinference.instrumentation.openai_agents")
    } else {
        None
    }
}
