//! Bytes to spans and log records: protobuf and JSON.
//!
//! Ids are not judged here. One that cannot be read comes out with a wrong length, so that it costs
//! only its own span.

mod error;
pub mod json;
pub mod pieces;
pub mod protobuf;
mod schema;
#[cfg(test)]
mod tests;
mod types;
pub mod wire;

pub use self::error::Error;
pub use self::types::{
    AnyValue, Export, InstrumentationScope, KeyValue, LogRecord, Resource, ResourceSpans, Signal, Span,
    any_value,
};
