//! What `to_json` gives in OpenTelemetry's Python SDK, which its console exporters print and file exporters save.
//!
//! It leaves out the instrumentation scope, and times have only microseconds.

mod scope;

use anyhow::Result;

use super::attributes::any_value;
use super::fields;
use super::reading::{Origin, Reading};
use super::record::Record;
use crate::otlp::{LogRecord, Span};

pub fn read_span(record: &Record, reading: &mut Reading) -> Result<()> {
    let context = record.object("context");
    let events = record.objects("events");
    let links = record.objects("links");
    let span = Span {
        trace_id: fields::id(&context, "trace_id"),
        span_id: fields::id(&context, "span_id"),
        parent_span_id: fields::id(record, "parent_id"),
        name: fields::text(record, "name"),
        kind: fields::kind(record),
        start_time_unix_nano: record.required_time("start_time")?,
        end_time_unix_nano: record.time("end_time")?.unwrap_or(0),
        status: Some(fields::status(&record.object("status"), "status_code", "description")),
        attributes: fields::attributes(record)?,
        events: events.iter().map(|event| fields::event(event, "timestamp")).collect::<Result<_>>()?,
        links: links.iter().map(|link| fields::link(link, &link.object("context"))).collect::<Result<_>>()?,
        ..Span::default()
    };
    fields::check_ids(&span)?;
    let mut origin = Origin::of(record);
    if origin.scope.name.is_empty() {
        origin.scope.name = scope::guess(&span.name, &record.object("attributes")).unwrap_or_default().into();
    }
    reading.add_span(origin, span);
    Ok(())
}

pub fn read_log(record: &Record, reading: &mut Reading) -> Result<()> {
    // Older releases print `<SeverityNumber.INFO: 9>`.
    let severity = fields::text(record, "severity_number");
    let log = LogRecord {
        trace_id: fields::id(record, "trace_id"),
        span_id: fields::id(record, "span_id"),
        time_unix_nano: record.time("timestamp")?.unwrap_or(0),
        observed_time_unix_nano: record.time("observed_timestamp")?.unwrap_or(0),
        severity_number: severity.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().unwrap_or(0),
        severity_text: fields::text(record, "severity_text"),
        event_name: fields::text(record, "event_name"),
        body: record.get("body").cloned().map(any_value),
        attributes: fields::attributes(record)?,
        dropped_attributes_count: fields::count(record, "dropped_attributes"),
        flags: fields::count(record, "trace_flags"),
    };
    reading.add_log(Origin::of(record), log);
    Ok(())
}
