//! Saved files to spans, log records and scores: OTLP's own files, and those of other tools.
//!
//! | file | its job |
//! | --- | --- |
//! | `file` | tells a file's layout, and cuts it into parts that decode alone |
//! | `document`, `shape`, `kind` | find the records in a part, and tell whose they are by their keys |
//! | `jaeger`, `python`, `cloudwatch`, `langfuse`, `langsmith` | one tool's records to OTLP |
//! | `record`, `fields`, `ids`, `attributes`, `reading` | what those share |
//!
//! A record becomes the span that its tool's OpenTelemetry export would have sent, so `dialect` needs to know no file.
//! It does so without its neighbours, so neither the order of files nor where they were cut changes a span. Only
//! LangSmith sends a run in halves, which [`RunJoiner`] puts together.

mod attributes;
mod cloudwatch;
mod document;
mod fields;
pub mod file;
mod ids;
mod jaeger;
mod kind;
mod langfuse;
mod langsmith;
mod python;
mod reading;
mod record;
mod shape;

pub use self::langfuse::TRACE_SPAN_ID;
pub use self::langsmith::RunJoiner;
pub use self::reading::{FoundScore, Position, Reading, Seen, UnreadablePart};
