//! Scores as Langfuse's SDKs send them.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::given::{Fields, GivenScore};
use crate::value::PlainValue;

/// Langfuse's names, and ours. Its other fields, such as `metadata` and `environment`, are not kept.
const FIELD_NAMES: [(&str, &str); 8] = [
    ("traceId", "trace_id"),
    ("sessionId", "conversation_id"),
    ("observationId", "span_id"),
    ("timestamp", "at"),
    ("id", "id"),
    ("name", "name"),
    ("value", "value"),
    ("comment", "comment"),
];

pub fn score(item: &Value) -> Result<GivenScore> {
    checked(&fields(item)?)
}

/// Before version 5, the SDK wraps each score in an event, which holds its time.
pub fn score_in_event(event: &Value) -> Result<GivenScore> {
    ensure!(
        event["type"] == "score-create",
        "only score-create events are taken here; traces must come as OTLP, as from version 3 of the SDK"
    );
    let mut fields = fields(&event["body"])?;
    fields.entry("at").or_insert_with(|| event["timestamp"].clone());
    checked(&fields)
}

/// In Langfuse a string is always a category or a text, even "1".
fn checked(fields: &Fields) -> Result<GivenScore> {
    let mut score = GivenScore::from_fields(fields)?;
    if let Some(Value::String(label)) = fields.get("value") {
        score.value = Some(PlainValue::Text(label.trim().into()));
    }
    Ok(score)
}

fn fields(item: &Value) -> Result<Fields> {
    let theirs = item.as_object().context("it is not a JSON object")?;
    ensure!(
        !item["traceId"].is_null() || !item["sessionId"].is_null(),
        "it needs a trace_id or a session_id; a dataset run cannot be scored"
    );
    let mut fields = Fields::new();
    for (their_name, name) in FIELD_NAMES {
        if let Some(value) = theirs.get(their_name).filter(|value| !value.is_null()) {
            fields.insert(name.to_owned(), value.clone());
        }
    }
    if item["dataType"] == "BOOLEAN" && !item["value"].is_boolean() {
        let flag = match item["value"].as_f64() {
            Some(0.0) => false,
            Some(1.0) => true,
            _ => bail!("a BOOLEAN score must be 0 or 1"),
        };
        fields.insert("value".to_owned(), flag.into());
    }
    Ok(fields)
}
