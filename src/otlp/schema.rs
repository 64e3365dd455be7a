//! Which of OTLP's protobuf fields are text or messages, for two jobs that prost cannot do:
//!
//! - [`decoded_size`] tells beforehand how much memory a message will take. An empty span is 2 bytes as sent, and
//!   hundreds once decoded.
//! - [`repair_utf8`] mends text. Some SDKs cut a long attribute in the middle of a character, and prost would then
//!   refuse the whole request, which the sender drops for good. It needs only the few rows for text in a table that
//!   `decoded_size` needs anyway, and it runs only after prost has failed.

use opentelemetry_proto::tonic::common::v1::EntityRef;
use opentelemetry_proto::tonic::trace::v1::{ScopeSpans, span};
use prost::encoding::{WireType, encode_key, encode_varint};

use super::error::Error;
use super::types::{AnyValue, KeyValue, LogRecord, ResourceSpans, Span};
use super::wire::{Field, fields};

/// prost refuses messages nested deeper than this.
const MAX_DEPTH: usize = 100;

pub fn cut_short() -> Error {
    Error::Protobuf("it is cut short or damaged".into())
}

pub fn too_deep() -> Error {
    Error::Protobuf(format!("its messages are nested more than {MAX_DEPTH} deep"))
}

/// The memory that decoding will take, apart from the text. `depth` counts the messages around this one.
pub fn decoded_size(message: &[u8], message_type: FieldType, depth: usize) -> Result<usize, Error> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    let mut total = 0;
    let mut fields = fields(message);
    for field in &mut fields {
        let Some(field_type) = message_type.type_of(&field) else { continue };
        total += field_type.size_in(message_type);
        if field_type != FieldType::Text {
            total += decoded_size(field.content, field_type, depth + 1)?;
        }
    }
    if fields.rest.is_empty() { Ok(total) } else { Err(cut_short()) }
}

/// A field's content with U+FFFD for the invalid UTF-8 in all its text, or `None` if it needs no change.
///
/// A mended text is longer, so each message around it is written again with its new length. All else is copied.
pub fn repair_utf8(content: &[u8], content_type: FieldType, depth: usize) -> Option<Vec<u8>> {
    if content_type == FieldType::Text {
        return match str::from_utf8(content) {
            Ok(_) => None,
            Err(_) => Some(String::from_utf8_lossy(content).into_owned().into_bytes()),
        };
    }
    if depth > MAX_DEPTH {
        return None;
    }
    let mut repaired = Vec::new();
    let mut copied_to = 0;
    let mut field_start = 0;
    for field in fields(content) {
        let field_end = field_start + field.encoded.len();
        if let Some(field_type) = content_type.type_of(&field)
            && let Some(mended) = repair_utf8(field.content, field_type, depth + 1)
        {
            repaired.extend(&content[copied_to..field_start]);
            encode_key(field.number, WireType::LengthDelimited, &mut repaired);
            encode_varint(mended.len() as u64, &mut repaired);
            repaired.extend(mended);
            copied_to = field_end;
        }
        field_start = field_end;
    }
    if repaired.is_empty() {
        return None;
    }
    repaired.extend(&content[copied_to..]);
    Some(repaired)
}

/// What a length-delimited field holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FieldType {
    Text,
    TracesData,
    ResourceSpans,
    ScopeSpans,
    Span,
    Event,
    Link,
    Status,
    LogsData,
    ResourceLogs,
    ScopeLogs,
    LogRecord,
    Resource,
    EntityRef,
    Scope,
    KeyValue,
    AnyValue,
    Array,
    KeyValueList,
}

impl FieldType {
    /// What this message's field holds. `None` for numbers, raw bytes and unknown fields.
    #[inline]
    fn type_of(self, field: &Field) -> Option<Self> {
        use FieldType::*;
        if field.wire_type != WireType::LengthDelimited {
            return None;
        }
        Some(match (self, field.number) {
            (TracesData, 1) => ResourceSpans,
            (ResourceSpans, 2) => ScopeSpans,
            (ScopeSpans, 2) => Span,
            (Span, 11) => Event,
            (Span, 13) => Link,
            (Span, 15) => Status,
            (LogsData, 1) => ResourceLogs,
            (ResourceLogs, 2) => ScopeLogs,
            (ScopeLogs, 2) => LogRecord,
            (ResourceSpans | ResourceLogs, 1) => Resource,
            (ScopeSpans | ScopeLogs, 1) => Scope,
            (Resource, 3) => EntityRef,
            (Span, 9) | (Event | Scope, 3) | (Link, 4) | (LogRecord, 6) | (Resource | KeyValueList, 1) => {
                KeyValue
            }
            (KeyValue, 2) | (LogRecord, 5) | (Array, 1) => AnyValue,
            (AnyValue, 5) => Array,
            (AnyValue, 6) => KeyValueList,
            (KeyValue | AnyValue, 1) | (Scope, 1 | 2) | (Event | Status, 2) | (EntityRef, 1..=4) => Text,
            (ResourceSpans | ScopeSpans | ResourceLogs | ScopeLogs | Link, 3) => Text,
            (Span, 3 | 5) | (LogRecord, 3 | 12) => Text,
            _ => return None,
        })
    }

    /// The memory that one more of these takes in its parent's list.
    #[inline]
    fn size_in(self, parent: Self) -> usize {
        match (parent, self) {
            (_, Self::ResourceSpans | Self::ResourceLogs) => size_of::<ResourceSpans>(),
            (_, Self::ScopeSpans | Self::ScopeLogs) => size_of::<ScopeSpans>(),
            (_, Self::Span) => size_of::<Span>(),
            (_, Self::Event) => size_of::<span::Event>(),
            (_, Self::Link) => size_of::<span::Link>(),
            (_, Self::LogRecord) => size_of::<LogRecord>(),
            (_, Self::EntityRef) => size_of::<EntityRef>(),
            (_, Self::KeyValue) => size_of::<KeyValue>(),
            (Self::Array, _) => size_of::<AnyValue>(),
            (Self::EntityRef, _) => size_of::<String>(),
            _ => 0,
        }
    }
}
