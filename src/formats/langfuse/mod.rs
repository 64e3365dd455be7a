//! Langfuse's traces and observations, as the spans that its SDKs send.
//!
//! The page's download, the API and each kind of export give the same records, with more or fewer fields.
//!
//! A trace's own record holds the user, the session, the release and often the request, and may lie in another file than
//! its observations, or in none. So it becomes a span beside them, and no observation needs it as a parent.

mod metadata;
pub mod scores;

use anyhow::Result;
use opentelemetry_proto::tonic::trace::v1::Status;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use serde_json::{Map, Value};

use self::metadata::Metadata;
use super::attributes::{Attributes, may_name_an_agent};
use super::ids;
use super::reading::Reading;
use super::record::Record;
use crate::otlp::Span;

/// The id of the span that holds a trace's own record.
pub const TRACE_SPAN_ID: [u8; 8] = *b"langfuse";

/// The types of observation that make a trace a run.
const RUN_TYPES: [&str; 4] = ["generation", "tool", "retriever", "agent"];

pub fn read_trace(record: &Record, reading: &mut Reading) -> Result<()> {
    let trace = record.required("id")?;
    let start_ns = record.required_time("timestamp")?;
    let Metadata { own, origin, .. } = Metadata::of(record);
    let name = record.text("name").unwrap_or_default();

    let mut attributes = shared_attributes(record, "trace", true);
    // A service's name is a better one for the agent, and the observations have that.
    if !origin.resource.has("service.name") && !name.is_empty() && may_name_an_agent(&name) {
        attributes.add("gen_ai.agent.name", &*name);
    }
    attributes.add_metadata("langfuse.trace.metadata.", own);
    let span = Span {
        trace_id: ids::trace_id(&trace).into(),
        span_id: TRACE_SPAN_ID.into(),
        name: name.into_owned(),
        start_time_unix_nano: start_ns,
        // It stands for no work. The run's times are those of its observations.
        end_time_unix_nano: start_ns,
        attributes: attributes.0,
        ..Span::default()
    };
    reading.add_span(origin, span);
    reading.seen.platform_records += 1;
    scores::read_columns(record, &trace, None, reading);
    Ok(())
}

pub fn read_observation(record: &Record, reading: &mut Reading) -> Result<()> {
    let id = record.required("id")?;
    let trace = record.required("traceId")?;
    let kind = record.required("type")?.to_lowercase();
    let start_ns = record.required_time("startTime")?;
    let end_ns = record.time("endTime")?.unwrap_or(if kind == "event" { start_ns } else { 0 });
    // Where Langfuse keeps only observations, an older trace's own record is one with this id.
    let id_of_trace = format!("t-{trace}");
    let parent = record.text("parentObservationId").filter(|parent| *parent != id_of_trace);
    let name = record.text("name").unwrap_or_default();
    let makes_a_run = RUN_TYPES.contains(&kind.as_str());
    let Metadata { own, mut origin, sent } = Metadata::of(record);

    let mut attributes = shared_attributes(record, &kind, parent.is_none());
    let model = record.text("model").or_else(|| record.text("providedModelName"));
    attributes.add("langfuse.observation.model.name", model);
    attributes.add_flat("langfuse.observation.usage_details", usage(record).as_ref());
    attributes.add_flat("langfuse.observation.cost_details", cost(record).as_ref());
    let level = record.text("level").map(|level| level.to_uppercase());
    let has_failed = level.as_deref() == Some("ERROR");
    let message = record.text("statusMessage");
    attributes.add("langfuse.observation.level", level.filter(|level| level != "DEFAULT"));
    attributes.add("langfuse.observation.status_message", message.as_deref());
    attributes.add_metadata("langfuse.observation.metadata.", own);
    attributes.0.extend(sent.0);
    // On any other span, a run's id would make a run of a trace that is none.
    if makes_a_run && !attributes.has("harness.run.id") {
        attributes.add("harness.run.id", ids::run_name(&trace));
    }
    if !origin.resource.has("service.name") {
        let as_root = (parent.is_none() && !makes_a_run && !name.is_empty()).then(|| name.clone());
        let service = record.text("traceName").or(as_root);
        origin.resource.add("service.name", service.filter(|service| may_name_an_agent(service)));
    }

    let span = Span {
        trace_id: ids::trace_id(&trace).into(),
        span_id: if id == id_of_trace { TRACE_SPAN_ID } else { ids::span_id(&id) }.into(),
        parent_span_id: parent.map(|parent| ids::span_id(&parent).into()).unwrap_or_default(),
        name: name.into_owned(),
        start_time_unix_nano: start_ns,
        end_time_unix_nano: end_ns,
        status: has_failed.then(|| Status {
            code: StatusCode::Error.into(),
            message: message.unwrap_or_default().into_owned(),
        }),
        attributes: attributes.0,
        ..Span::default()
    };
    reading.add_span(origin, span);
    reading.seen.platform_records += 1;
    reading.seen.steps += u64::from(makes_a_run);
    scores::read_columns(record, &trace, Some(&id), reading);
    Ok(())
}

/// What a trace has, and an observation may repeat.
fn shared_attributes(record: &Record, kind: &str, is_outermost: bool) -> Attributes {
    let mut attributes = Attributes::default();
    attributes.add("langfuse.observation.type", kind);
    // One export gives content as JSON and another as text, which must be the same span.
    attributes.add_flat("langfuse.observation.input", record.decoded("input").as_deref());
    attributes.add_flat("langfuse.observation.output", record.decoded("output").as_deref());
    attributes.add("user.id", record.text("userId"));
    attributes.add("session.id", record.text("sessionId"));
    attributes.add("langfuse.environment", record.text("environment"));
    attributes.add("langfuse.version", record.text("version"));
    // An inner observation's version is that of one component.
    let version = record.text("release").or_else(|| record.text("version").filter(|_| is_outermost));
    attributes.add("langfuse.release", version);
    let tags = record.decoded("tags").filter(|tags| tags.as_array().is_some_and(|tags| !tags.is_empty()));
    attributes.add_flat("langfuse.trace.tags", tags.as_deref());
    attributes
}

/// `usageDetails` has the cache and reasoning too. Older records have only sums.
fn usage(record: &Record) -> Option<Value> {
    let older = record.object("usage");
    let unit = older.text("unit").or_else(|| record.text("unit"));
    let is_of_tokens = unit.is_none_or(|unit| unit == "TOKENS");
    let sums = [
        (&older, ["input", "output", "total"]),
        (record, ["inputUsage", "outputUsage", "totalUsage"]),
        (record, ["promptTokens", "completionTokens", "totalTokens"]),
    ];
    let from_sums = || sums.into_iter().find_map(|(holder, names)| known(sides(holder, names)));
    known(record.object("usageDetails")).or_else(|| from_sums().filter(|_| is_of_tokens))
}

fn cost(record: &Record) -> Option<Value> {
    let sums = [
        ["calculatedInputCost", "calculatedOutputCost", "calculatedTotalCost"],
        ["inputCost", "outputCost", "totalCost"],
    ];
    known(record.object("costDetails"))
        .or_else(|| sums.into_iter().find_map(|names| known(sides(record, names))))
}

fn sides(record: &Record, names: [&str; 3]) -> Record {
    let named = ["input", "output", "total"].into_iter().zip(names);
    Record(named.filter_map(|(side, name)| Some((side.to_owned(), record.get(name)?.clone()))).collect())
}

/// Langfuse writes zeros where it was told nothing. ClickHouse quotes its numbers.
fn known(details: Record) -> Option<Value> {
    let mut numbers = Map::new();
    for (key, value) in details.0 {
        let unquoted = value.as_str().and_then(|text| text.trim().parse().ok()).map(Value::Number);
        numbers.insert(key, unquoted.unwrap_or(value));
    }
    numbers.sort_keys();
    let says_something =
        |value: &Value| value.is_object() || value.as_f64().is_some_and(|number| number > 0.0);
    numbers.values().any(says_something).then_some(Value::Object(numbers))
}
