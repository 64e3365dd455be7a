//! A LangSmith run, as the span that its OpenTelemetry export sends.
//!
//! The SDKs, both versions of the API and the command line each have their own place for metadata, tokens and cost.

use std::borrow::Cow;

use anyhow::{Context, Result};
use opentelemetry_proto::tonic::trace::v1::Status;
use opentelemetry_proto::tonic::trace::v1::span::Event;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use serde_json::{Value, json};

use super::feedback;
use crate::formats::attributes::{Attributes, may_name_an_agent};
use crate::formats::ids;
use crate::formats::reading::{HalfRun, Origin, Reading, record_name};
use crate::formats::record::Record;
use crate::otlp::Span;

const STEP_TYPES: [&str; 3] = ["llm", "tool", "retriever"];
const UUID_CHARS: usize = 36;

/// Where a run's outputs may hold the provider's or LangChain's count of tokens.
const USAGE_IN_OUTPUTS: [&str; 7] = [
    "/usage_metadata",
    "/generations/0/0/message/kwargs/usage_metadata",
    "/generations/0/0/message/usage_metadata",
    "/output/usage_metadata",
    "/llm_output/token_usage",
    "/llmOutput/tokenUsage",
    "/usage",
];

/// Reads a run and those nested in it. One that has not ended is left to the joiner, since its patch may yet come.
pub fn read_tree(mut record: Record, is_post: bool, reading: &mut Reading) {
    let children = record.0.shift_remove("child_runs");
    let id = id_of(&record).map(Cow::into_owned);
    let trace = trace_of(&record).map(Cow::into_owned);
    if is_post || record.get("end_time").is_none() {
        add_half(record, false, reading);
    } else {
        read(&record, reading);
    }
    let Some(Value::Array(children)) = children else { return };
    for child in children {
        let mut child = if let Value::Object(fields) = child { Record(fields) } else { Record::default() };
        for (field, of_parent) in [("parent_run_id", &id), ("trace_id", &trace)] {
            if child.get(field).is_none() {
                child.0.insert(field.into(), json!(of_parent));
            }
        }
        read_tree(child, false, reading);
    }
}

pub fn add_half(record: Record, is_patch: bool, reading: &mut Reading) {
    if id_of(&record).is_none() {
        return reading.refuse(record_name("run", None), "it has no id");
    }
    reading.seen.halves += 1;
    reading.halves.push(HalfRun { record, is_patch, position: reading.position });
}

pub fn id_of(record: &Record) -> Option<Cow<'_, str>> {
    record.text("id").or_else(|| record.text("run_id"))
}

/// Reads one run as it stands.
pub fn read(record: &Record, reading: &mut Reading) {
    if let Err(reason) = convert(record, reading) {
        reading.refuse(record_name("run", id_of(record).as_deref()), reason);
    }
}

fn convert(record: &Record, reading: &mut Reading) -> Result<()> {
    let id = id_of(record).context("it has no id")?;
    let trace =
        trace_of(record).context("it has a parent, but no trace_id or dotted_order to tell its trace")?;
    let parent = parent_of(record);
    let kind = record.required("run_type")?.to_lowercase();
    let is_step = STEP_TYPES.contains(&kind.as_str());
    let name = record.text("name").unwrap_or_default();
    let extra = record.object("extra");
    let mut metadata = record.object("metadata");
    metadata.0.append(&mut record.object("custom_metadata").0);
    metadata.0.append(&mut extra.object("metadata").0);

    let mut attributes = Attributes::default();
    attributes.add("langsmith.span.kind", kind.as_str());
    attributes.add_flat("gen_ai.prompt", record.get("inputs"));
    attributes.add_flat("gen_ai.completion", record.get("outputs"));
    attributes.add("gen_ai.conversation.id", record.text("thread_id"));
    attributes.add_flat("langsmith.span.tags", record.get("tags").filter(|tags| **tags != json!([])));
    // The SDKs take it from `LANGSMITH_REVISION_ID`, or else from git.
    attributes.add("vcs.ref.head.revision", metadata.text("revision_id"));
    metadata.0.shift_remove("revision_id");
    match kind.as_str() {
        "llm" => add_model_call(record, &extra, &mut metadata, &mut attributes),
        "tool" => attributes.add("gen_ai.tool.call.id", extra.text("tool_call_id")),
        _ => {}
    }
    attributes.add_metadata("langsmith.metadata.", metadata);
    if !attributes.has("harness.task.id") {
        attributes.add("harness.task.id", record.text("reference_example_id"));
    }
    // On any other span, a run's id would make a run of a trace that is none.
    if is_step && !attributes.has("harness.run.id") {
        attributes.add("harness.run.id", ids::run_name(&trace));
    }

    let (trace_id, span_id) = (ids::trace_id(&trace), ids::span_id(&id));
    let mut span = Span {
        trace_id: trace_id.into(),
        span_id: span_id.into(),
        parent_span_id: parent.as_ref().map(|parent| ids::span_id(parent).into()).unwrap_or_default(),
        name: name.to_string(),
        start_time_unix_nano: record.required_time("start_time")?,
        end_time_unix_nano: record.time("end_time")?.unwrap_or(0),
        attributes: attributes.0,
        ..Span::default()
    };
    add_error(record, &mut span);
    let mut origin = Origin::default();
    origin.scope.name = "langsmith".into();
    if parent.is_none() && !is_step && !name.is_empty() && may_name_an_agent(&name) {
        origin.resource.add("service.name", &*name);
    }
    reading.add_span(origin, span);
    reading.traces_of_runs.push((span_id, trace_id));
    reading.seen.platform_records += 1;
    reading.seen.steps += u64::from(is_step);
    feedback::read_stats(record, trace_id, span_id, reading);
    Ok(())
}

/// The ids from the root down to the run, if it tells them. A `dotted_order` has a time and an id for each.
fn ancestry(record: &Record) -> Vec<&str> {
    if let Some(order) = record.get("dotted_order").and_then(Value::as_str) {
        return order.split('.').filter_map(|part| part.get(part.len().checked_sub(UUID_CHARS)?..)).collect();
    }
    let ancestors = record.get("parent_run_ids").and_then(Value::as_array).into_iter().flatten();
    ancestors.chain(record.get("id")).filter_map(Value::as_str).collect()
}

fn parent_of(record: &Record) -> Option<Cow<'_, str>> {
    record.text("parent_run_id").or_else(|| ancestry(record).into_iter().nth_back(1).map(Cow::Borrowed))
}

/// A trace has the id of its root.
fn trace_of(record: &Record) -> Option<Cow<'_, str>> {
    record.text("trace_id").or_else(|| match ancestry(record)[..] {
        [root, _, ..] => Some(root.into()),
        _ => id_of(record).filter(|_| parent_of(record).is_none()),
    })
}

/// Only a model's run gives tokens and cost. Those of a chain are the sums over its children.
fn add_model_call(record: &Record, extra: &Record, metadata: &mut Record, attributes: &mut Attributes) {
    let parameters = extra.object("invocation_params");
    let inside = |side, path| record.get(side)?.pointer(path)?.as_str().map(Cow::Borrowed);
    let model = metadata
        .text("ls_model_name")
        .or_else(|| parameters.text("model"))
        .or_else(|| parameters.text("model_name"))
        .or_else(|| inside("inputs", "/model"))
        .or_else(|| inside("outputs", "/model"));
    attributes.add("gen_ai.request.model", model);
    attributes.add("gen_ai.provider.name", metadata.text("ls_provider"));
    attributes.add("gen_ai.response.id", inside("outputs", "/id"));
    let tools = parameters.get("tools").or_else(|| record.get("inputs")?.get("tools"));
    attributes.add_flat("gen_ai.tool.definitions", tools);

    let cost = record.number("total_cost").or_else(|| record.object("costs").number("total_cost"));
    attributes.add("gen_ai.usage.total_cost", cost.filter(|cost| *cost > 0.0));
    if let Some(usage) = usage(record, metadata) {
        metadata.0.insert("usage_metadata".into(), usage);
    }
}

/// What the provider reported goes first: the server's counts may be its own estimates, and often lack the details.
fn usage(record: &Record, metadata: &Record) -> Option<Value> {
    let in_outputs = USAGE_IN_OUTPUTS.iter().filter_map(|path| record.get("outputs")?.pointer(path));
    let mut reported = metadata.get("usage_metadata").into_iter().chain(in_outputs).map(Record::of);
    let counts = |counts: &Record, names: [&str; 2]| {
        names.into_iter().any(|name| counts.number(name).is_some_and(|count| count > 0.0))
    };
    let is_in_servers_words = |usage: &Record| counts(usage, ["prompt_tokens", "completion_tokens"]);
    let of_server = |usage: &Record| {
        json!({
            "input_tokens": usage.get("prompt_tokens"),
            "output_tokens": usage.get("completion_tokens"),
            "total_tokens": usage.get("total_tokens"),
            "input_token_details": usage.get("prompt_token_details").or(usage.get("prompt_tokens_details")),
            "output_token_details":
                usage.get("completion_token_details").or(usage.get("completion_tokens_details")),
        })
    };
    match reported
        .find(|usage| is_in_servers_words(usage) || counts(usage, ["input_tokens", "output_tokens"]))
    {
        // LangChain for JavaScript writes `promptTokens`, which no provider does.
        Some(usage) if usage.0.contains_key("promptTokens") => Some(of_server(&usage)),
        Some(usage) => Some(Value::Object(usage.0)),
        None => [record, &record.object("token_usage")]
            .into_iter()
            .find(|it| is_in_servers_words(it))
            .map(of_server),
    }
}

/// LangSmith keeps an exception as one text, with the traceback after the message.
fn add_error(record: &Record, span: &mut Span) {
    let error = record.text("error");
    if error.is_none() && !record.text("status").is_some_and(|status| status.eq_ignore_ascii_case("error")) {
        return;
    }
    let error = error.unwrap_or_default();
    let traceback = ["Traceback (most recent call last)", "\n    at "].iter().find_map(|it| error.find(it));
    let (message, stack) = match traceback {
        // Python's own traceback ends in the message.
        Some(0) => (error.lines().next_back().unwrap_or_default(), &*error),
        Some(start) => error.split_at(start),
        None => (&*error, ""),
    };
    let mut attributes = Attributes::default();
    attributes.add("exception.message", message.trim());
    attributes.add("exception.stacktrace", Some(stack).filter(|stack| !stack.is_empty()));
    span.status = Some(Status { code: StatusCode::Error.into(), message: message.trim().into() });
    span.events.push(Event {
        name: "exception".into(),
        time_unix_nano: span.end_time_unix_nano,
        attributes: attributes.0,
        ..Event::default()
    });
}
