//! `--content none`. What stays is listed, so an attribute that nobody foresaw is dropped.

use crate::dialect::KeptKeys;
use crate::otlp::any_value::Value;
use crate::otlp::{KeyValue, LogRecord, Resource, Span};

/// Attributes that name a part of the system or of the run.
const NAMES: &[&str] = &[
    "harness.version",
    "harness.run.id",
    "harness.task.id",
    "harness.task.trial",
    "harness.task.passed",
    "test.case.name",
    "test.case.result.status",
    "service.version",
    "langfuse.release",
    "vcs.ref.head.revision",
    "session.id",
    "gen_ai.operation.name",
    "gen_ai.provider.name",
    "gen_ai.system",
    "gen_ai.request.model",
    "gen_ai.response.model",
    "gen_ai.response.finish_reasons",
    "gen_ai.agent.name",
    "gen_ai.agent.version",
    "gen_ai.conversation.id",
    "gen_ai.tool.name",
    "gen_ai.tool.type",
    "gen_ai.evaluation.name",
    "gen_ai.evaluation.score.value",
    "openinference.span.kind",
    "llm.model_name",
    "llm.provider",
    "tool.name",
    "traceloop.span.kind",
    "langfuse.observation.type",
    "langsmith.span.kind",
    "ai.operationId",
    "ai.toolCall.name",
    "error.type",
    "exception.type",
    "event.name",
    "http.request.method",
    "http.route",
    "http.response.status_code",
    "db.system.name",
];

/// Under these, numbers are counts or settings.
const NUMBER_PREFIXES: [&str; 5] =
    ["gen_ai.usage.", "gen_ai.request.", "llm.token_count.", "llm.usage.", "ai.usage."];

const MAX_NAME_BYTES: usize = 128;
const DROPPED: &str = "[dropped]";

/// Leaves only what cannot be content. Called after the facts were derived.
pub fn drop_span_content(span: &mut Span, kept: KeptKeys) {
    keep_listed(&mut span.attributes, kept);
    drop_free_text_name(&mut span.name, &span.attributes);
    span.trace_state.clear();
    if let Some(status) = &mut span.status {
        status.message.clear();
    }
    for event in &mut span.events {
        keep_listed(&mut event.attributes, kept);
        drop_message(&mut event.name);
    }
    for link in &mut span.links {
        link.attributes.clear();
        link.trace_state.clear();
    }
}

pub fn drop_log_content(log: &mut LogRecord, kept: KeptKeys) {
    keep_listed(&mut log.attributes, kept);
    drop_message(&mut log.event_name);
    log.severity_text.clear();
    log.body = None;
}

pub fn drop_resource_content(resource: &mut Resource, kept: KeptKeys) {
    resource.attributes.retain(|attribute| attribute.key == "service.name" || is_listed(attribute, kept));
}

/// An agent may get its question as an argument. This is dropped first, so that not even a checksum holds it.
pub fn drop_command_line(resource: &mut Resource) {
    resource
        .attributes
        .retain(|attribute| !matches!(&*attribute.key, "process.command_line" | "process.command_args"));
}

/// Where no attribute names the tool, the span's name stands in for it. That may be the user's query itself, as in
/// `search cheap flights to Oslo`.
pub fn tool_name_may_be_content(span: &Span, tool: &str) -> bool {
    let mut names = span.attributes.iter().filter(|attribute| attribute.key.ends_with("name"));
    span.name.ends_with(tool) && tool.contains(char::is_whitespace) && !names.any(|name| holds(name, tool))
}

fn keep_listed(attributes: &mut Vec<KeyValue>, kept: KeptKeys) {
    attributes.retain(|attribute| is_listed(attribute, kept));
}

fn is_listed(attribute: &KeyValue, kept: KeptKeys) -> bool {
    match value(attribute) {
        Some(Value::StringValue(_) | Value::IntValue(_) | Value::DoubleValue(_) | Value::BoolValue(_))
            if kept.has_in_span(&attribute.key) =>
        {
            true
        }
        Some(value) if NAMES.contains(&&*attribute.key) => is_name(value),
        Some(Value::IntValue(_) | Value::DoubleValue(_)) => {
            NUMBER_PREFIXES.iter().any(|prefix| attribute.key.starts_with(prefix))
        }
        _ => false,
    }
}

fn value(attribute: &KeyValue) -> Option<&Value> {
    attribute.value.as_ref()?.value.as_ref()
}

fn holds(attribute: &KeyValue, wanted: &str) -> bool {
    matches!(value(attribute), Some(Value::StringValue(text)) if text == wanted)
}

/// Senders put whole messages even in `error.type`.
fn is_name(value: &Value) -> bool {
    match value {
        Value::StringValue(text) => is_one_word(text),
        Value::ArrayValue(array) => array.values.iter().all(|item| item.value.as_ref().is_some_and(is_name)),
        Value::IntValue(_) | Value::DoubleValue(_) | Value::BoolValue(_) => true,
        _ => false,
    }
}

fn is_one_word(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:/{}".contains(&byte))
}

/// Some frameworks name a span after its task. A name stays if it is one word, followed by nothing
/// but values that stay anyway, as in `execute_tool search`.
fn drop_free_text_name(name: &mut String, kept: &[KeyValue]) {
    let is_kept = |word| kept.iter().any(|attribute| holds(attribute, word));
    let mut words = name.split(' ');
    if !(words.next().is_some_and(is_one_word) && words.all(is_kept)) {
        *name = DROPPED.into();
    }
}

/// Loggers use an event's name for their message, so only the conventions' own names stay.
fn drop_message(name: &mut String) {
    if !(name.is_empty() || name == "exception" || (name.starts_with("gen_ai.") && is_one_word(name))) {
        *name = DROPPED.into();
    }
}
