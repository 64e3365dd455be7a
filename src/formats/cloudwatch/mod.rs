//! The spans of CloudWatch's log group `aws/spans`, and the log records beside them.
//!
//! They have OTLP's fields, but each stands alone with its resource and scope, and attributes are a plain object. AWS's
//! evaluation tools save them in snake_case, with a span's log records inside it as `span_events`.

mod content;

use anyhow::Result;

use super::attributes::{Attributes, any_value};
use super::fields;
use super::reading::{Origin, Reading};
use super::record::Record;
use crate::otlp::{LogRecord, Span};

pub fn read_span(record: &Record, reading: &mut Reading) -> Result<()> {
    let has_short_names = record.get("startTimeUnixNano").is_none() && record.get("start_time").is_some();
    let (start, end) =
        if has_short_names { ("start_time", "end_time") } else { ("startTimeUnixNano", "endTimeUnixNano") };
    let start_ns = record.required_time(start)?;
    let by_duration = record.number("durationNano").map(|duration| start_ns.saturating_add(duration as u64));
    let events = record.objects("events");
    let mut span = Span {
        trace_id: fields::id(record, "traceId"),
        span_id: fields::id(record, "spanId"),
        parent_span_id: fields::id(record, "parentSpanId"),
        name: fields::text(record, "name"),
        kind: fields::kind(record),
        flags: fields::count(record, "flags"),
        start_time_unix_nano: start_ns,
        end_time_unix_nano: record.time(end)?.or(by_duration).unwrap_or(0),
        status: Some(fields::status(&record.object("status"), "code", "message")),
        attributes: fields::attributes(record)?,
        dropped_attributes_count: fields::count(record, "droppedAttributesCount"),
        events: events.iter().map(|event| fields::event(event, "timeUnixNano")).collect::<Result<_>>()?,
        links: record.objects("links").iter().map(|link| fields::link(link, link)).collect::<Result<_>>()?,
        ..Span::default()
    };
    fields::check_ids(&span)?;
    for inner in record.objects("span_events") {
        if inner.object("body").0.is_empty() {
            let mut event = fields::event(&inner, "timestamp")?;
            if event.name.is_empty() {
                event.name = fields::text(&inner, "event_name");
            }
            span.events.push(event);
        } else {
            let (trace_id, span_id) = (span.trace_id.clone(), span.span_id.clone());
            let log = LogRecord { trace_id, span_id, ..log_record(&inner, "timestamp")? };
            reading.add_log(Origin::of(record), log);
        }
    }
    reading.add_span(Origin::of(record), span);
    Ok(())
}

pub fn read_log(record: &Record, reading: &mut Reading) -> Result<()> {
    reading.add_log(Origin::of(record), log_record(record, "timeUnixNano")?);
    Ok(())
}

fn log_record(record: &Record, time: &str) -> Result<LogRecord> {
    // OTLP writes 0 for a time that is not known.
    let known_time = |name| match record.number(name) {
        Some(0.0) => Ok(0),
        _ => record.time(name).map(Option::unwrap_or_default),
    };
    let mut attributes = Attributes(fields::attributes(record)?);
    let event_name = match content::restore(&record.object("body"), &mut attributes) {
        Some(event_name) => event_name.to_owned(),
        None => fields::text(record, "eventName"),
    };
    Ok(LogRecord {
        trace_id: fields::id(record, "traceId"),
        span_id: fields::id(record, "spanId"),
        time_unix_nano: known_time(time)?,
        observed_time_unix_nano: known_time("observedTimeUnixNano")?,
        severity_number: fields::count(record, "severityNumber") as i32,
        severity_text: fields::text(record, "severityText"),
        flags: fields::count(record, "flags"),
        body: record.get("body").cloned().map(any_value),
        event_name,
        attributes: attributes.0,
        ..LogRecord::default()
    })
}
