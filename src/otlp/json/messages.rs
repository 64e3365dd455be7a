//! OTLP's messages as JSON spells them. Any field may be absent or null.

use opentelemetry_proto::tonic::common::v1 as common;
use opentelemetry_proto::tonic::{logs::v1 as logs, resource::v1 as resource, trace::v1 as trace};
use serde::Deserialize;

use super::lenient::{List, Scalar, Time};
use super::values::{AnyValue, Attributes};

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with a resource and its spans")]
pub struct SpanGroup {
    resource: Option<Resource>,
    #[serde(alias = "scopeSpans")]
    scope_spans: List<ScopeSpans, trace::ScopeSpans>,
    /// Their name before OTLP 0.15, which Grafana still writes.
    #[serde(alias = "instrumentationLibrarySpans")]
    instrumentation_library_spans: List<ScopeSpans, trace::ScopeSpans>,
    #[serde(alias = "schemaUrl")]
    schema_url: Scalar,
}

impl From<SpanGroup> for trace::ResourceSpans {
    fn from(json: SpanGroup) -> Self {
        let current = json.scope_spans.items;
        let old = json.instrumentation_library_spans.items;
        Self {
            resource: json.resource.map(Into::into),
            scope_spans: if current.is_empty() { old } else { current },
            schema_url: json.schema_url.into_text(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with a scope and its spans")]
struct ScopeSpans {
    #[serde(alias = "instrumentationLibrary", alias = "instrumentation_library")]
    scope: Option<Scope>,
    spans: List<Span, trace::Span>,
    #[serde(alias = "schemaUrl")]
    schema_url: Scalar,
}

impl From<ScopeSpans> for trace::ScopeSpans {
    fn from(json: ScopeSpans) -> Self {
        Self {
            scope: json.scope.map(Into::into),
            spans: json.spans.items,
            schema_url: json.schema_url.into_text(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a span")]
struct Span {
    #[serde(alias = "traceId", alias = "traceID")]
    trace_id: Scalar,
    #[serde(alias = "spanId", alias = "spanID")]
    span_id: Scalar,
    #[serde(alias = "parentSpanId", alias = "parentSpanID")]
    parent_span_id: Scalar,
    #[serde(alias = "traceState")]
    trace_state: Scalar,
    flags: Scalar,
    name: Scalar,
    kind: Scalar,
    #[serde(alias = "startTimeUnixNano")]
    start_time_unix_nano: Time,
    #[serde(alias = "endTimeUnixNano")]
    end_time_unix_nano: Time,
    attributes: Attributes,
    #[serde(alias = "droppedAttributesCount")]
    dropped_attributes_count: Scalar,
    events: List<Event, trace::span::Event>,
    #[serde(alias = "droppedEventsCount")]
    dropped_events_count: Scalar,
    links: List<Link, trace::span::Link>,
    #[serde(alias = "droppedLinksCount")]
    dropped_links_count: Scalar,
    status: Option<Status>,
}

impl From<Span> for trace::Span {
    fn from(json: Span) -> Self {
        Self {
            trace_id: json.trace_id.into_id(),
            span_id: json.span_id.into_id(),
            parent_span_id: json.parent_span_id.into_id(),
            trace_state: json.trace_state.into_text(),
            flags: json.flags.into_count(),
            name: json.name.into_text(),
            kind: json.kind.variant("SPAN_KIND_", trace::span::SpanKind::from_str_name),
            start_time_unix_nano: json.start_time_unix_nano.0,
            end_time_unix_nano: json.end_time_unix_nano.0,
            attributes: json.attributes.items,
            dropped_attributes_count: json.dropped_attributes_count.into_count(),
            events: json.events.items,
            dropped_events_count: json.dropped_events_count.into_count(),
            links: json.links.items,
            dropped_links_count: json.dropped_links_count.into_count(),
            status: json.status.map(|status| trace::Status {
                message: status.message.into_text(),
                code: status.code.variant("STATUS_CODE_", trace::status::StatusCode::from_str_name),
            }),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a status with a code")]
struct Status {
    message: Scalar,
    code: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an event")]
struct Event {
    #[serde(alias = "timeUnixNano")]
    time_unix_nano: Time,
    name: Scalar,
    attributes: Attributes,
    #[serde(alias = "droppedAttributesCount")]
    dropped_attributes_count: Scalar,
}

impl From<Event> for trace::span::Event {
    fn from(json: Event) -> Self {
        Self {
            time_unix_nano: json.time_unix_nano.0,
            name: json.name.into_text(),
            attributes: json.attributes.items,
            dropped_attributes_count: json.dropped_attributes_count.into_count(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a link")]
struct Link {
    #[serde(alias = "traceId")]
    trace_id: Scalar,
    #[serde(alias = "spanId")]
    span_id: Scalar,
    #[serde(alias = "traceState")]
    trace_state: Scalar,
    attributes: Attributes,
    #[serde(alias = "droppedAttributesCount")]
    dropped_attributes_count: Scalar,
    flags: Scalar,
}

impl From<Link> for trace::span::Link {
    fn from(json: Link) -> Self {
        Self {
            trace_id: json.trace_id.into_id(),
            span_id: json.span_id.into_id(),
            trace_state: json.trace_state.into_text(),
            attributes: json.attributes.items,
            dropped_attributes_count: json.dropped_attributes_count.into_count(),
            flags: json.flags.into_count(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with a resource and its log records")]
pub struct LogGroup {
    resource: Option<Resource>,
    #[serde(alias = "scopeLogs", alias = "instrumentationLibraryLogs")]
    scope_logs: List<ScopeLogs, logs::ScopeLogs>,
    #[serde(alias = "schemaUrl")]
    schema_url: Scalar,
}

impl From<LogGroup> for logs::ResourceLogs {
    fn from(json: LogGroup) -> Self {
        Self {
            resource: json.resource.map(Into::into),
            scope_logs: json.scope_logs.items,
            schema_url: json.schema_url.into_text(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with a scope and its log records")]
struct ScopeLogs {
    #[serde(alias = "instrumentationLibrary")]
    scope: Option<Scope>,
    #[serde(alias = "logRecords")]
    log_records: List<LogRecord, logs::LogRecord>,
    #[serde(alias = "schemaUrl")]
    schema_url: Scalar,
}

impl From<ScopeLogs> for logs::ScopeLogs {
    fn from(json: ScopeLogs) -> Self {
        Self {
            scope: json.scope.map(Into::into),
            log_records: json.log_records.items,
            schema_url: json.schema_url.into_text(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a log record")]
struct LogRecord {
    #[serde(alias = "timeUnixNano")]
    time_unix_nano: Time,
    #[serde(alias = "observedTimeUnixNano")]
    observed_time_unix_nano: Time,
    #[serde(alias = "severityNumber")]
    severity_number: Scalar,
    #[serde(alias = "severityText")]
    severity_text: Scalar,
    body: Option<AnyValue>,
    attributes: Attributes,
    #[serde(alias = "droppedAttributesCount")]
    dropped_attributes_count: Scalar,
    flags: Scalar,
    #[serde(alias = "traceId")]
    trace_id: Scalar,
    #[serde(alias = "spanId")]
    span_id: Scalar,
    #[serde(alias = "eventName")]
    event_name: Scalar,
}

impl From<LogRecord> for logs::LogRecord {
    fn from(json: LogRecord) -> Self {
        Self {
            time_unix_nano: json.time_unix_nano.0,
            observed_time_unix_nano: json.observed_time_unix_nano.0,
            severity_number: json
                .severity_number
                .variant("SEVERITY_NUMBER_", logs::SeverityNumber::from_str_name),
            severity_text: json.severity_text.into_text(),
            body: json.body.map(Into::into),
            attributes: json.attributes.items,
            dropped_attributes_count: json.dropped_attributes_count.into_count(),
            flags: json.flags.into_count(),
            trace_id: json.trace_id.into_id(),
            span_id: json.span_id.into_id(),
            event_name: json.event_name.into_text(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a resource")]
struct Resource {
    attributes: Attributes,
    #[serde(alias = "droppedAttributesCount")]
    dropped_attributes_count: Scalar,
}

impl From<Resource> for resource::Resource {
    fn from(json: Resource) -> Self {
        Self {
            attributes: json.attributes.items,
            dropped_attributes_count: json.dropped_attributes_count.into_count(),
            entity_refs: Vec::new(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a scope")]
struct Scope {
    name: Scalar,
    version: Scalar,
    attributes: Attributes,
    #[serde(alias = "droppedAttributesCount")]
    dropped_attributes_count: Scalar,
}

impl From<Scope> for common::InstrumentationScope {
    fn from(json: Scope) -> Self {
        Self {
            name: json.name.into_text(),
            version: json.version.into_text(),
            attributes: json.attributes.items,
            dropped_attributes_count: json.dropped_attributes_count.into_count(),
        }
    }
}
