//! Spans as OTLP/JSON, a log record, and bytes compressed.

use std::io::Write;

use opentelemetry_proto::tonic::collector::logs::v1::ExportLogsServiceRequest;
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs, ScopeLogs};
use serde_json::{Value, json};

use super::traces::{DAY_NS, MONDAY_NS, Span, attribute};

/// One request, as the protocol spells it.
pub fn json(spans: &[Span]) -> Value {
    let group = |Span { resource, span }: &Span| {
        json!({"resource": {"attributes": attributes(resource)}, "scopeSpans": [{"spans": [{
            "traceId": hex::encode(&span.trace_id),
            "spanId": hex::encode(&span.span_id),
            "parentSpanId": hex::encode(&span.parent_span_id),
            "name": span.name,
            "startTimeUnixNano": span.start_time_unix_nano.to_string(),
            "endTimeUnixNano": span.end_time_unix_nano.to_string(),
            "attributes": attributes(&span.attributes),
            "status": span.status.as_ref().map(|status| json!({"code": status.code, "message": status.message})),
        }]}]})
    };
    json!({"resourceSpans": spans.iter().map(group).collect::<Value>()})
}

fn attributes(list: &[KeyValue]) -> Value {
    let spell = |attribute: &KeyValue| {
        let value = match attribute.value.clone().unwrap().value.unwrap() {
            Any::StringValue(text) => json!({"stringValue": text}),
            Any::IntValue(number) => json!({"intValue": number.to_string()}),
            Any::BoolValue(flag) => json!({"boolValue": flag}),
            other => panic!("no spelling for {other:?}"),
        };
        json!({"key": attribute.key, "value": value})
    };
    list.iter().map(spell).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

/// A `gen_ai.evaluation.result` about the root of the trace with this number.
pub fn evaluation(number: u64, label: &str) -> ExportLogsServiceRequest {
    let log_records = vec![LogRecord {
        time_unix_nano: MONDAY_NS + DAY_NS,
        trace_id: (u128::from(number) + 1).to_be_bytes().into(),
        span_id: 1_u64.to_be_bytes().into(),
        event_name: "gen_ai.evaluation.result".into(),
        attributes: vec![
            attribute("gen_ai.evaluation.name", "correctness"),
            attribute("gen_ai.evaluation.score.label", label),
        ],
        ..Default::default()
    }];
    let scope_logs = vec![ScopeLogs { log_records, ..Default::default() }];
    ExportLogsServiceRequest { resource_logs: vec![ResourceLogs { scope_logs, ..Default::default() }] }
}
