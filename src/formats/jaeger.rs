//! Jaeger's JSON, turned back into the OTLP that it was made from.

use std::collections::BTreeMap;

use opentelemetry_proto::tonic::trace::v1 as trace;
use opentelemetry_proto::tonic::trace::v1::span::SpanKind;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use serde::Deserialize;

use crate::otlp::any_value::Value;
use crate::otlp::json::lenient::{List, Scalar, Time};
use crate::otlp::json::objects;
use crate::otlp::json::values::{bytes_value, double_value, plain_value};
use crate::otlp::{AnyValue, Error, Export, InstrumentationScope, KeyValue, Resource};

/// Decodes one trace.
pub fn decode(json: &[u8]) -> Result<Export, Error> {
    let traces = objects::<Trace>(json)?.into_iter();
    let spans = traces.flat_map(|trace| convert(trace.spans.items, &trace.processes)).collect();
    Ok(Export { spans, logs: Vec::new() })
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a Jaeger trace")]
struct Trace {
    spans: List<Span>,
    processes: Processes,
}

type Processes = Option<BTreeMap<String, Process>>;

/// Groups one trace's spans by their process and scope.
fn convert(spans: Vec<Span>, processes: &Processes) -> Vec<trace::ResourceSpans> {
    let mut groups = Vec::new();
    let mut by_process = BTreeMap::<String, Vec<Span>>::new();
    for mut span in spans {
        match span.process.take() {
            Some(own) => groups.push(group(Some(&own), vec![span])),
            None => {
                by_process.entry(std::mem::take(&mut span.process_id).into_text()).or_default().push(span)
            }
        }
    }
    let process = |id: &str| processes.as_ref()?.get(id);
    groups.extend(by_process.into_iter().map(|(id, spans)| group(process(&id), spans)));
    groups
}

fn group(process: Option<&Process>, spans: Vec<Span>) -> trace::ResourceSpans {
    let mut by_scope = BTreeMap::<_, Vec<_>>::new();
    for mut span in spans {
        let name = take_scope_tag(&mut span.tags.items, "name");
        let version = take_scope_tag(&mut span.tags.items, "version");
        by_scope.entry((name, version)).or_default().push(span.into());
    }
    let scopes = by_scope.into_iter().map(|((name, version), spans)| trace::ScopeSpans {
        scope: Some(InstrumentationScope { name, version, ..Default::default() }),
        spans,
        ..Default::default()
    });
    trace::ResourceSpans {
        resource: process.map(Into::into),
        scope_spans: scopes.collect(),
        ..Default::default()
    }
}

/// Removes both spellings of the tag, and prefers the newer.
fn take_scope_tag(tags: &mut Vec<KeyValue>, field: &str) -> String {
    let old = take(tags, &format!("otel.library.{field}"));
    let new = take(tags, &format!("otel.scope.{field}"));
    new.or(old).unwrap_or_default()
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a Jaeger process")]
struct Process {
    #[serde(alias = "serviceName")]
    service_name: Scalar,
    tags: Tags,
}

impl From<&Process> for Resource {
    fn from(process: &Process) -> Self {
        let name = Tag {
            key: Scalar::Text("service.name".into()),
            value: process.service_name.clone(),
            ..Tag::default()
        };
        let attributes = [name.into()].into_iter().chain(process.tags.items.iter().cloned()).collect();
        Self { attributes, ..Self::default() }
    }
}

/// Times are in microseconds.
#[derive(Deserialize)]
#[serde(expecting = "a Jaeger span")]
struct Span {
    #[serde(rename = "operationName", alias = "operation_name")]
    name: String,
    #[serde(default, alias = "traceID", alias = "traceId")]
    trace_id: Scalar,
    #[serde(default, alias = "spanID", alias = "spanId")]
    span_id: Scalar,
    #[serde(default, alias = "parentSpanID", alias = "parentSpanId")]
    parent_span_id: Scalar,
    #[serde(default)]
    references: List<Reference>,
    #[serde(default, alias = "startTime")]
    start_time: Time,
    #[serde(default)]
    duration: Time,
    #[serde(default)]
    tags: Tags,
    #[serde(default)]
    logs: List<Log, trace::span::Event>,
    #[serde(default, alias = "processID", alias = "processId")]
    process_id: Scalar,
    #[serde(default)]
    process: Option<Process>,
}

impl From<Span> for trace::Span {
    fn from(span: Span) -> Self {
        let mut attributes = span.tags.items;
        let trace_id = id(span.trace_id, 16);
        let mut parent_span_id = id(span.parent_span_id, 8);
        if parent_span_id == [0; 8] {
            parent_span_id.clear();
        }
        let mut links = Vec::new();
        for reference in span.references.items {
            let is_parent = reference.ref_type.into_text() != "FOLLOWS_FROM";
            let linked_trace = id(reference.trace_id, 16);
            let span_id = id(reference.span_id, 8);
            let in_this_trace = linked_trace.is_empty() || linked_trace == trace_id;
            if is_parent && in_this_trace && (parent_span_id.is_empty() || parent_span_id == span_id) {
                parent_span_id = span_id;
            } else {
                links.push(trace::span::Link { trace_id: linked_trace, span_id, ..Default::default() });
            }
        }
        let kind = take(&mut attributes, "span.kind").map_or(Scalar::Null, Scalar::Text);
        Self {
            trace_id,
            span_id: id(span.span_id, 8),
            parent_span_id,
            name: span.name,
            kind: kind.variant("SPAN_KIND_", SpanKind::from_str_name),
            start_time_unix_nano: nanoseconds(span.start_time.0),
            end_time_unix_nano: nanoseconds(span.start_time.0.saturating_add(span.duration.0)),
            status: take_status(&mut attributes),
            trace_state: take(&mut attributes, "w3c.tracestate").unwrap_or_default(),
            events: span.logs.items,
            links,
            attributes,
            ..Self::default()
        }
    }
}

fn take_status(tags: &mut Vec<KeyValue>) -> Option<trace::Status> {
    let flag = tags.iter().position(|tag| tag.key == "error" && text(tag).as_deref() == Some("true"));
    if let Some(index) = flag {
        tags.remove(index);
    }
    let stated = take(tags, "otel.status_code").map_or(Scalar::Null, Scalar::Text);
    let code = if flag.is_some() {
        StatusCode::Error.into()
    } else {
        stated.variant("STATUS_CODE_", StatusCode::from_str_name)
    };
    let message = take(tags, "otel.status_description").unwrap_or_default();
    (code != 0 || !message.is_empty()).then_some(trace::Status { message, code })
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a Jaeger reference")]
struct Reference {
    #[serde(alias = "refType")]
    ref_type: Scalar,
    #[serde(alias = "traceID", alias = "traceId")]
    trace_id: Scalar,
    #[serde(alias = "spanID", alias = "spanId")]
    span_id: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a Jaeger log")]
struct Log {
    timestamp: Time,
    fields: Tags,
}

impl From<Log> for trace::span::Event {
    fn from(log: Log) -> Self {
        let mut attributes = log.fields.items;
        let name = take(&mut attributes, "event").unwrap_or_default();
        Self { time_unix_nano: nanoseconds(log.timestamp.0), name, attributes, ..Self::default() }
    }
}

type Tags = List<Tag, KeyValue>;

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a Jaeger tag")]
struct Tag {
    key: Scalar,
    r#type: Scalar,
    value: Scalar,
}

impl From<Tag> for KeyValue {
    fn from(tag: Tag) -> Self {
        let value = match &*tag.r#type.into_text() {
            "int64" | "bool" => plain_value(tag.value.unquoted()),
            "float64" => double_value(tag.value),
            "binary" => Some(bytes_value(tag.value)),
            _ => plain_value(tag.value),
        };
        Self { key: tag.key.into_text(), value: Some(AnyValue { value }), ..Self::default() }
    }
}

/// Removes a tag that stands for a field of OTLP's own.
fn take(tags: &mut Vec<KeyValue>, key: &str) -> Option<String> {
    let index = tags.iter().position(|tag| tag.key == key)?;
    text(&tags.remove(index))
}

fn text(tag: &KeyValue) -> Option<String> {
    match tag.value.as_ref()?.value.as_ref()? {
        Value::StringValue(text) => Some(text.clone()),
        Value::BoolValue(flag) => Some(flag.to_string()),
        Value::IntValue(number) => Some(number.to_string()),
        _ => None,
    }
}

/// Jaeger leaves out an id's leading zeros.
fn id(scalar: Scalar, length: usize) -> Vec<u8> {
    let text = scalar.into_text();
    let is_hex = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    Scalar::Text(if is_hex { format!("{text:0>0$}", length * 2) } else { text }).into_id()
}

fn nanoseconds(microseconds: u64) -> u64 {
    microseconds.saturating_mul(1000)
}
