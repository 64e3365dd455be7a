//! OTLP's messages, and what a decoded request holds.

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

impl Export {
    pub fn is_empty(&self) -> bool {
        let mut spans = self.spans.iter().flat_map(|group| &group.scope_spans);
        let mut logs = self.logs.iter().flat_map(|group| &group.scope_logs);
        spans.all(|scope| scope.spans.is_empty()) && logs.all(|scope| scope.log_records.is_empty())
    }

    pub fn append(&mut self, other: Self) {
        self.spans.extend(other.spans);
        self.logs.extend(other.logs);
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Signal {
    Traces,
    Logs,
    /// Taken and thrown away, since SDKs send them to the same endpoint.
    Metrics,
}
