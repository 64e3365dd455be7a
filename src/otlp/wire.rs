//! Walks encoded protobuf without decoding it, knowing which of OTLP's fields are text or messages.

use opentelemetry_proto::tonic::common::v1::EntityRef;
use opentelemetry_proto::tonic::trace::v1::{ScopeSpans, span};
use prost::encoding::{WireType, decode_key, decode_varint};

use super::{AnyValue, KeyValue, LogRecord, ResourceSpans, Span};

pub struct Field<'a> {
    pub number: u32,
    pub wire_type: WireType,
    /// The content of a length-delimited field.
    pub content: &'a [u8],
    /// The whole field, with its key.
    pub encoded: &'a [u8],
}

/// The fields of a message, up to the first fault.
pub struct Fields<'a> {
    /// What has not been read.
    pub rest: &'a [u8],
}

pub fn fields(message: &[u8]) -> Fields<'_> {
    Fields { rest: message }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Field<'a>;

    /// Nearly every field has a one-byte key and under 16 kB of content.
    #[inline]
    fn next(&mut self) -> Option<Field<'a>> {
        let (key, start, length) = match *self.rest {
            [] => return None,
            [key @ 8..0x80, length @ ..0x80, ..] if key & 7 == 2 => (key, 2, usize::from(length)),
            [key @ 8..0x80, low, high @ ..0x80, ..] if key & 7 == 2 => {
                (key, 3, usize::from(low & 0x7f) | usize::from(high) << 7)
            }
            _ => return self.any_field(),
        };
        let encoded;
        (encoded, self.rest) = self.rest.split_at_checked(start + length)?;
        let (number, content) = (u32::from(key >> 3), &encoded[start..]);
        Some(Field { number, wire_type: WireType::LengthDelimited, content, encoded })
    }
}

impl<'a> Fields<'a> {
    fn any_field(&mut self) -> Option<Field<'a>> {
        let mut bytes = self.rest;
        let (number, wire_type) = decode_key(&mut bytes).ok()?;
        let length = match wire_type {
            WireType::Varint => decode_varint(&mut bytes).map(|_| 0).ok()?,
            WireType::SixtyFourBit => 8,
            WireType::ThirtyTwoBit => 4,
            WireType::LengthDelimited => usize::try_from(decode_varint(&mut bytes).ok()?).ok()?,
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        let (content, rest) = bytes.split_at_checked(length)?;
        let encoded = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        Some(Field { number, wire_type, content, encoded })
    }
}

/// What a length-delimited field holds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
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

impl Shape {
    /// `None` for numbers, raw bytes and unknown fields.
    #[inline]
    pub fn of(self, field: &Field) -> Option<Self> {
        use Shape::*;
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
    pub fn size(self, parent: Self) -> usize {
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
