//! What JSON text looks like, told without parsing its values.

use std::collections::BTreeMap;

use memchr::memmem;
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::kind::RecordKind;
use super::record::is_same_name;
use crate::otlp::json::REQUEST_KEYS;

/// The keys under which a wrapper holds a record, a list of them, or another wrapper.
#[rustfmt::skip]
pub const HOLDER_KEYS: [&str; 16] = [
    "trace", "result", "run", "data", "traces", "spans", "observations", "scores", "runs", "items", "post", "patch",
    "feedback", "events", "logEvents", "results",
];

/// Text that cannot be parsed is a damaged record if it holds one of these, and otherwise somebody else's.
const RECORD_MARKS: [&str; 11] = [
    CONSOLE_MARK,
    "\"schema_url\"",
    "TimeUnixNano",
    "\"operationName\"",
    "\"dotted_order\"",
    "\"run_type\"",
    "\"feedback_source\"",
    "\"observationId\"",
    "\"observation_id\"",
    "\"parentObservationId\"",
    "\"parent_observation_id\"",
];
pub const CONSOLE_MARK: &str = "\"span_id\": \"0x";

pub type Object<'a> = BTreeMap<String, &'a RawValue>;

pub fn has_mark(text: &[u8]) -> bool {
    RECORD_MARKS.iter().any(|mark| memmem::find(text, mark.as_bytes()).is_some())
}

/// Whether the text is an object whose first key is one of an OTLP request's.
pub fn opens_with_otlp(text: &[u8]) -> bool {
    text.strip_prefix(b"{").is_some_and(|rest| starts_with_key(rest.trim_ascii_start(), &REQUEST_KEYS))
}

/// Whether the text starts with one of the keys, in quotes.
pub fn starts_with_key(text: &[u8], keys: &[&str]) -> bool {
    let Some(rest) = text.strip_prefix(b"\"") else { return false };
    keys.iter().any(|key| rest.strip_prefix(key.as_bytes()).is_some_and(|after| after.starts_with(b"\"")))
}

pub fn object(value: &RawValue) -> Option<Object<'_>> {
    serde_json::from_str(value.get()).ok()
}

pub fn list(value: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(value.get()).unwrap_or_default()
}

/// The object with which the list under `key` starts.
pub fn first_item<'a>(fields: &Object<'a>, key: &str) -> Option<Object<'a>> {
    let items = fields.get(key)?.get().strip_prefix('[')?;
    Deserializer::from_str(items).into_iter().next()?.ok()
}

pub fn first_kind(fields: &Object, key: &str) -> Option<RecordKind> {
    let first = first_item(fields, key)?;
    RecordKind::of(|name| first.keys().any(|key| is_same_name(key, name)))
}

/// Many tools have a list of `spans`. Jaeger's have an operation's name, a process and a start in microseconds.
pub fn is_jaeger_trace(fields: &Object) -> bool {
    first_item(fields, "spans").is_some_and(|span| {
        let has = |name| span.keys().any(|key| is_same_name(key, name));
        let is_like_jaegers = ["tags", "references", "processID", "process", "duration"].into_iter().any(has);
        has("spanID") && has("operationName") && is_like_jaegers
    })
}

pub fn is_insights_cell(fields: &Object) -> bool {
    fields.len() == 2 && fields.contains_key("field") && fields.contains_key("value")
}

/// Logs Insights starts the names of its own fields with `@`, and adds `@ptr` to each row.
pub fn is_insights_row(items: &[&RawValue]) -> bool {
    let mut cells = items.iter().map_while(|item| object(item).filter(is_insights_cell));
    cells.any(|cell| cell["field"].get().starts_with("\"@"))
}

/// The message of a CloudWatch log event, of a row that Logs Insights exported, or of a span that AgentCore's tools saved.
pub fn logged_message<'a>(fields: &Object<'a>) -> Option<&'a RawValue> {
    let is_log_event = fields.contains_key("timestamp")
        && (fields.contains_key("ingestionTime") || fields.keys().eq(["id", "message", "timestamp"]));
    let of_event = || fields.get("message").filter(|_| is_log_event);
    let message = fields.get("@message").or_else(|| fields.get("raw_message")).or_else(of_event);
    message.copied().filter(|message| message.get() != "null")
}
