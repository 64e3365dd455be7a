//! Bytes to spans and log records: protobuf, JSON and export files.
//!
//! Ids are not judged here. One that cannot be read comes out with a wrong length, so that it costs
//! only its own span.

pub mod file;
pub mod json;
pub mod protobuf;
pub mod quick;
#[cfg(test)]
mod tests;
pub mod wire;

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

    fn append(&mut self, other: Self) {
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

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("not OTLP protobuf: {0}")]
    Protobuf(String),
    /// `line` counts from 1 within the decoded bytes.
    #[error("not valid OTLP JSON: {reason}")]
    Json { reason: String, line: usize },
    #[error("it holds too many spans or attributes for its size; send smaller batches")]
    TooManyParts,
}

/// The memory that the structures decoded from `length` bytes may take. Without a bound, 64 MiB of
/// empty spans would need 9 GB; a long list of small numbers needs eight times its length.
fn memory_allowance(length: usize) -> usize {
    length.saturating_mul(10).saturating_add(4 << 20)
}
