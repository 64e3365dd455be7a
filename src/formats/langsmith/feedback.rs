//! LangSmith's feedback: as records of its own, and as the summary that a run carries.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::formats::ids;
use crate::formats::reading::{Reading, id_of_edition, record_name};
use crate::formats::record::Record;

pub fn read(record: &Record, reading: &mut Reading) -> Result<()> {
    // A category may have a number too. The number can be averaged, so it goes first.
    let label = record.get("value").filter(|value| !value.is_object() && !value.is_array());
    let Some(value) = record.get("score").or(label) else {
        reading.seen.remarks += 1;
        return Ok(());
    };
    let run = record.text("run_id");
    let trace = record.text("trace_id");
    let thread = record.text("feedback_thread_id");
    if run.is_none() && trace.is_none() && thread.is_none() {
        bail!("it names no run and no thread, as when a whole experiment is scored");
    }
    // Feedback on a thread may name one of its runs as well.
    let target = trace.as_ref().or(run.as_ref()).filter(|_| thread.is_none());
    let source = record.object("feedback_source");
    let fields = json!({
        "trace_id": target.map(|target| hex::encode(ids::trace_id(target))),
        "conversation_id": thread,
        "span_id": run.as_ref().map(|run| hex::encode(ids::span_id(run))),
        "id": id_of_edition(record.text("id"), record.time("modified_at")?),
        "name": record.text("key"),
        "value": value,
        "comment": record.text("comment"),
        "source": source_named(&source.text("type").unwrap_or_default()),
        "author": source.text("user_name").or_else(|| source.text("user_id")),
        "at": record.get("modified_at").or(record.get("created_at")),
    });
    let score = reading.add_score(record_name("feedback", record.text("id").as_deref()), fields);
    score.trace_is_assumed = target.is_some() && trace.is_none();
    Ok(())
}

/// `feedback_stats` has, for each key, the mean of its numbers or the count of each label.
///
/// It tells no time. Each score gets the start of its run, so that the feedback's own record comes later.
pub fn read_stats(run: &Record, trace_id: [u8; 16], span_id: [u8; 8], reading: &mut Reading) {
    for (key, stats) in &run.object("feedback_stats").0 {
        let stats = Record::of(stats);
        let labels = stats.object("values").0;
        let commonest = labels.iter().max_by_key(|(label, count)| (count.as_u64(), *label));
        let Some(value) = stats.get("avg").cloned().or(commonest.map(|(label, _)| label.as_str().into()))
        else {
            reading.seen.remarks += 1;
            continue;
        };
        let list = |name| stats.get(name).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        // A source is a word, an object, or an object as JSON text.
        let source_of = |source: &Value| match Record::of(source).text("type") {
            Some(name) => source_named(&name),
            None => source_named(source.as_str().unwrap_or_default()),
        };
        let sources = list("sources").iter().map(source_of);
        let comments = list("comments");
        let fields = json!({
            "trace_id": hex::encode(trace_id),
            "span_id": hex::encode(span_id),
            "id": format!("feedback_stats of {}", hex::encode(span_id)),
            "name": key,
            "value": value,
            "comment": comments.first().filter(|comment| comments.len() == 1 && comment.is_string()),
            "source": sources.reduce(|a, b| if a == b { a } else { "code" }),
            "at": run.get("start_time"),
        });
        reading.add_score(record_name("feedback", Some(key)), fields);
    }
}

/// `app` is LangSmith's own page.
fn source_named(name: &str) -> &'static str {
    match name {
        "app" => "human",
        "model" | "auto_eval" | "evaluator" => "model",
        _ => "code",
    }
}
