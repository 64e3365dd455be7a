//! Which keys may be a run's attributes, and under which name.
//!
//! ```text
//! customer.tier                      customer.tier    a team's own key
//! langsmith.metadata.tier            tier             a team's metadata, as a framework passes it on
//! langsmith.metadata.ls_provider     -                the framework's bookkeeping
//! gen_ai.input.messages              -                a convention's key
//! ```

use super::origin::Framework;

/// Frameworks put one of these before each key of a team's metadata.
pub(super) const METADATA_PREFIXES: &[&str] = &[
    "ai.telemetry.metadata.",
    "langfuse.observation.metadata.",
    "langfuse.trace.metadata.",
    "langsmith.metadata.",
    "mastra.metadata.",
    "traceloop.association.properties.",
];
/// These hold all of a team's metadata, as one JSON object.
pub(super) const METADATA_OBJECTS: &[&str] =
    &["metadata", "langfuse.observation.metadata", "langfuse.trace.metadata"];

pub(super) const USER_KEYS: &[&str] =
    &["user.id", "enduser.id", "langfuse.user.id", "gen_ai.user.id", "gen_ai.request.user", "llm.user"];
pub(super) const USER_KEYS_IN_METADATA: &[&str] = &["user_id", "userId", "langfuse_user_id"];

/// `tier` for `langsmith.metadata.tier`.
pub(super) fn key_in_metadata(key: &str) -> Option<&str> {
    METADATA_PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix))
}

/// Whether a convention reads the key, or a framework keeps content or its own records under it.
///
/// A namespace that is a product's name is left out whole, so that a key which a later release adds cannot bring
/// content in. Of a namespace that a team may use too, such as `agent.`, only the known keys are.
pub(super) fn is_reserved(key: &str, framework: Framework) -> bool {
    let Some((namespace, rest)) = key.split_once('.') else { return is_reserved_word(key, framework) };
    let section = rest.split_once('.').map_or(rest, |(section, _)| section);
    match namespace {
        "gen_ai" | "llm" | "openinference" | "traceloop" | "langsmith" | "logfire" | "pydantic_ai"
        | "haystack" | "mastra" | "agno" | "smolagents" | "crewai" | "litellm" | "mlflow" | "braintrust"
        | "agent_framework" | "mcp" | "otel" | "exception" | "tool_call" => true,
        "langfuse" => !matches!(rest, "environment" | "version"),
        "ai" => VERCEL_SECTIONS.contains(&section),
        "harness" => matches!(rest, "version" | "runner" | "run.id" | "task.id" | "task.passed"),
        "service" => matches!(rest, "name" | "version"),
        "user" | "enduser" | "session" => rest == "id",
        "test" => matches!(rest, "case.name" | "case.result.status"),
        "vcs" => rest == "ref.head.revision",
        "error" => matches!(rest, "type" | "message"),
        "input" | "output" => matches!(rest, "value" | "mime_type"),
        "agent" => rest == "name",
        "tool" => matches!(rest, "id" | "name" | "description" | "parameters" | "json_schema"),
        "graph" => section == "node",
        "retrieval" => section == "documents",
        "reranker" => matches!(section, "query" | "input_documents" | "output_documents"),
        "embedding" => matches!(section, "embeddings" | "invocation_parameters"),
        "gcp" => rest.starts_with("vertex.agent."),
        "spring" => section == "ai",
        "microsoft" => rest == "agent-framework",
        "operation" => rest == "cost" || (rest == "name" && framework == Framework::Vercel),
        "resource" => rest == "name" && framework == Framework::Vercel,
        // These may hold the user's question.
        "process" => matches!(rest, "command_line" | "command_args"),
        "db" => matches!(rest, "statement" | "query.text"),
        "http" => matches!(rest, "request.body" | "response.body"),
        _ => false,
    }
}

#[rustfmt::skip]
const VERCEL_SECTIONS: &[&str] = &[
    "documents", "embedding", "embeddings", "model", "operationId", "prompt", "ranking", "request", "response",
    "result", "schema", "settings", "stream", "telemetry", "toolCall", "usage", "value", "values",
];

#[rustfmt::skip]
const CONTENT_WORDS: &[&str] = &[
    "all_messages_events", "completion", "events", "final_result", "input", "messages", "output", "prompt",
    "system_prompt", "tool_arguments", "tool_response",
];

/// For a key without a namespace.
fn is_reserved_word(key: &str, framework: Framework) -> bool {
    let is_frameworks_own = match framework {
        Framework::CrewAi => {
            ["crew_", "flow_", "formatted_", "kickoff_", "task_"].iter().any(|start| key.starts_with(start))
        }
        Framework::PydanticAi => matches!(key, "agent_name" | "model_name"),
        _ => false,
    };
    is_frameworks_own || CONTENT_WORDS.contains(&key)
}

/// Whether a key among a team's metadata is one that a framework added, or one that gives another field of the run.
pub(super) fn is_reserved_in_metadata(key: &str) -> bool {
    const STARTS: &[&str] = &["_", "langfuse_", "langgraph_", "lc_", "ls_", "LANGCHAIN_", "LANGSMITH_"];
    #[rustfmt::skip]
    const KEYS: &[&str] = &[
        "checkpoint_id", "checkpoint_ns", "conversation_id", "is_langchain_root", "runId", "session_id", "sessionId",
        "thread_id", "threadId", "tool_call_id", "usage_metadata",
    ];
    STARTS.iter().any(|start| key.starts_with(start))
        || KEYS.contains(&key)
        || USER_KEYS_IN_METADATA.contains(&key)
        || CONTENT_WORDS.contains(&key)
        || (key.contains('.') && is_reserved(key, Framework::Unknown))
}

/// Whether OpenTelemetry's own libraries set the key, about the machine or the connection.
pub(super) fn is_automatic(key: &str) -> bool {
    #[rustfmt::skip]
    const NAMESPACES: &[&str] = &[
        "asgi", "aws", "azure", "client", "cloud", "code", "container", "db", "faas", "gcp", "host", "http", "k8s",
        "messaging", "net", "network", "os", "process", "rpc", "server", "telemetry", "thread", "url", "user_agent",
    ];
    match key {
        "http.route" => false,
        "service.instance.id" => true,
        _ => key.split_once('.').is_some_and(|(namespace, _)| NAMESPACES.contains(&namespace)),
    }
}

/// The keys whose values may be stored.
#[derive(Clone, Copy)]
pub enum KeptKeys<'a> {
    All,
    /// Under `--content none`. Metadata may be listed with its framework's prefix or without.
    Only(&'a [String]),
}

impl KeptKeys<'_> {
    pub(super) fn has(self, key: &str) -> bool {
        let Self::Only(listed) = self else { return true };
        let name = key_in_metadata(key).unwrap_or(key);
        listed.iter().any(|listed| key_in_metadata(listed).unwrap_or(listed) == name)
    }

    /// Whether a stored span keeps this key. Listing a convention's key for content does not keep that.
    pub fn has_in_span(self, key: &str) -> bool {
        let holds_no_content = || match key_in_metadata(key) {
            Some(name) => USER_KEYS_IN_METADATA.contains(&name) || !is_reserved_in_metadata(name),
            None => {
                USER_KEYS.contains(&key)
                    || !(is_reserved(key, Framework::Unknown) || METADATA_OBJECTS.contains(&key))
            }
        };
        self.has(key) && holds_no_content()
    }
}
