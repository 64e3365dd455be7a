//! Langfuse's scores: as records of their own, and as columns in an export of traces or observations.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use crate::formats::ids;
use crate::formats::reading::{Reading, id_of_edition, record_name};
use crate::formats::record::{Record, decoded, is_same_name};

/// Langfuse's own fields that may hold a list, or text that reads like one.
#[rustfmt::skip]
const OTHER_LISTS: &[&str] = &[
    "comments", "corrections", "input", "metadata", "modelParameters", "name", "observations", "output", "scores",
    "statusMessage", "tags", "toolCallNames", "toolCalls", "toolDefinitions", "traceName", "traceTags",
];

pub fn read(record: &Record, reading: &mut Reading) -> Result<()> {
    let data_type = record.text("dataType").unwrap_or_default().to_uppercase();
    let is_label = matches!(data_type.as_str(), "CATEGORICAL" | "TEXT");
    let value = record.get("value");
    let value = match data_type.as_str() {
        "CORRECTION" => {
            reading.seen.remarks += 1;
            return Ok(());
        }
        "BOOLEAN" => match record.number("value") {
            Some(0.0) => Some(false.into()),
            Some(1.0) => Some(true.into()),
            Some(_) => bail!("a BOOLEAN score must be 0 or 1"),
            None => value.or(record.get("stringValue")).cloned(),
        },
        // Beside a label, `value` is only its number in a list.
        _ if is_label => record.get("stringValue").or(value).cloned(),
        _ if value.is_some() && record.number("value").is_none() && data_type == "NUMERIC" => {
            bail!("its value is not a number such as 0.5")
        }
        _ => value.cloned(),
    };
    let source = match record.text("source").unwrap_or_default().to_uppercase().as_str() {
        "ANNOTATION" => "human",
        "EVAL" => "model",
        _ => "code",
    };

    // From version 3 of the API on, `subject` says what is scored.
    let subject = record.object("subject");
    let subject_id = |kind| subject.text("id").filter(|_| subject.text("kind").as_deref() == Some(kind));
    let trace = record.text("traceId").or_else(|| subject.text("traceId")).or_else(|| subject_id("trace"));
    let session = record.text("sessionId").or_else(|| subject_id("session"));
    let observation = record.text("observationId").or_else(|| subject_id("observation"));
    if trace.is_none() && session.is_none() {
        bail!(
            "it names no trace and no session, as when a dataset run is scored or the API was not asked for `subject`"
        );
    }

    let edited_ns = record.time("updatedAt")?;
    let fields = json!({
        "trace_id": trace.map(|trace| hex::encode(ids::trace_id(&trace))),
        "conversation_id": session,
        "span_id": observation.map(|observation| hex::encode(ids::span_id(&observation))),
        "id": id_of_edition(record.text("id"), edited_ns),
        "name": record.text("name"),
        "value": value.context("it has no value")?,
        "comment": record.text("comment"),
        "source": source,
        "author": record.text("authorUserId"),
        "at": record.get("updatedAt").or(record.get("timestamp")),
    });
    let score = reading.add_score(record_name("score", record.text("id").as_deref()), fields);
    score.is_label = is_label;
    Ok(())
}

/// The page's exports have a column for each name of a score, with the row's values in a list: `"relevance": [0.5]`.
///
/// They tell no source and no time. Each gets the time at which its row began, so that its own record comes later.
pub fn read_columns(row: &Record, trace: &str, observation: Option<&str>, reading: &mut Reading) {
    let start = row.get("startTime").or(row.get("timestamp"));
    for (name, cell) in row.0.iter().filter(|(_, cell)| cell.is_array() || cell.is_string()) {
        if OTHER_LISTS.iter().any(|other| is_same_name(name, other)) {
            continue;
        }
        let Value::Array(values) = &*decoded(cell) else { continue };
        for (number, value) in values.iter().enumerate().filter(|(_, it)| it.is_number() || it.is_string()) {
            let fields = json!({
                "trace_id": hex::encode(ids::trace_id(trace)),
                "span_id": observation.map(|observation| hex::encode(ids::span_id(observation))),
                "id": format!("column {number} of {}", observation.unwrap_or("the trace")),
                "name": name,
                "value": value,
                "at": start,
            });
            reading.add_score(record_name("score", Some(name)), fields);
        }
    }
}
