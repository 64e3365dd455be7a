//! The parts of a span that Python's SDK and CloudWatch both write as plain JSON, each under its own names.

use anyhow::{Result, ensure};
use opentelemetry_proto::tonic::trace::v1::Status;
use opentelemetry_proto::tonic::trace::v1::span::{Event, Link, SpanKind};
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;

use super::attributes::Attributes;
use super::record::Record;
use crate::otlp::json::lenient::Scalar;
use crate::otlp::{KeyValue, Span};

/// Empty if it is absent. One that cannot be read gets a wrong length, as in OTLP/JSON.
pub fn id(record: &Record, name: &str) -> Vec<u8> {
    scalar(record, name).into_id()
}

/// Records are stored many at a time, so only here can one with a bad id still be named.
pub fn check_ids(span: &Span) -> Result<()> {
    for (name, id, bytes) in [("trace id", &span.trace_id, 16), ("span id", &span.span_id, 8)] {
        ensure!(id.len() == bytes, "its {name} is not {} hex digits", 2 * bytes);
        ensure!(id.iter().any(|byte| *byte != 0), "its {name} is all zeros");
    }
    Ok(())
}

pub fn text(record: &Record, name: &str) -> String {
    scalar(record, name).into_text()
}

pub fn count(record: &Record, name: &str) -> u32 {
    scalar(record, name).into_count()
}

pub fn attributes(record: &Record) -> Result<Vec<KeyValue>> {
    let is_readable = record.decoded("attributes").is_none_or(|attributes| attributes.is_object());
    ensure!(is_readable, "its attributes are not an object of names and values");
    Ok(Attributes::of(record.object("attributes")).0)
}

/// From `2`, `SERVER` or `SpanKind.SERVER`.
pub fn kind(span: &Record) -> i32 {
    let name = text(span, "kind").trim_start_matches("SpanKind.").to_owned();
    Scalar::Text(name).variant("SPAN_KIND_", SpanKind::from_str_name)
}

pub fn status(status: &Record, code: &str, message: &str) -> Status {
    let code = scalar(status, code).variant("STATUS_CODE_", StatusCode::from_str_name);
    Status { code, message: text(status, message) }
}

pub fn event(event: &Record, time: &str) -> Result<Event> {
    Ok(Event {
        time_unix_nano: event.time(time)?.unwrap_or(0),
        name: text(event, "name"),
        attributes: attributes(event)?,
        ..Event::default()
    })
}

/// `context` holds the ids of the span that is linked to.
pub fn link(link: &Record, context: &Record) -> Result<Link> {
    Ok(Link {
        trace_id: id(context, "trace_id"),
        span_id: id(context, "span_id"),
        attributes: attributes(link)?,
        ..Link::default()
    })
}

fn scalar(record: &Record, name: &str) -> Scalar {
    record.text(name).map_or(Scalar::Null, |text| Scalar::Text(text.into_owned()))
}
