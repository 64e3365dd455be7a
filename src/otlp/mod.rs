//! Bytes to spans and log records: protobuf, JSON and export files.

pub use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
pub use opentelemetry_proto::tonic::logs::v1::{LogRecord, ResourceLogs};
pub use opentelemetry_proto::tonic::resource::v1::Resource;
pub use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};

/// What one request, or one line of a file, carries.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Export {
    pub spans: Vec<ResourceSpans>,
    pub logs: Vec<ResourceLogs>,
}
