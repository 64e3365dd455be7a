//! One stored span or log record, as readers get it.

use std::fmt;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::dialect::Facts;

#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub trace_id: TraceId,
    /// For a log record, a hash of its content.
    pub span_id: SpanId,
    /// For a log record, the span that it was written in.
    pub parent_id: Option<SpanId>,
    pub start_ns: u64,
    pub end_ns: u64,
    /// When `serve` got it, in Unix seconds; `None` when it was imported.
    pub received_s: Option<u32>,
    /// Equal in equal copies, and all but never in copies that differ.
    pub digest: u32,
    pub is_log: bool,
    /// It came in under `--content none`, so its facts are all there is.
    pub content_dropped: bool,
    pub facts: Facts,
    /// Present only when the reader asked for it.
    pub whole: Option<Box<Whole>>,
}

/// The span or log record as it was sent, after masking, still encoded.
#[derive(Debug, Clone, PartialEq)]
pub struct Whole {
    pub(super) origin: Bytes,
    pub(super) body: Bytes,
}

/// A [`Whole`], decoded.
pub struct Sent {
    pub resource: crate::otlp::Resource,
    pub scope: crate::otlp::InstrumentationScope,
    pub body: Body,
}

pub enum Body {
    Span(Box<crate::otlp::Span>),
    Log(Box<crate::otlp::LogRecord>),
}

impl Record {
    /// The span or log record as it was sent; `None` when it was not read.
    pub fn sent(&self) -> Option<Sent> {
        use prost::Message;
        let whole = self.whole.as_ref()?;
        let origin = super::proto::Origin::decode(whole.origin.clone()).ok()?;
        let body = if self.is_log {
            Body::Log(Box::new(Message::decode(&whole.body[..]).ok()?))
        } else {
            Body::Span(Box::new(crate::otlp::Span {
                trace_id: self.trace_id.0.to_vec(),
                span_id: self.span_id.0.to_be_bytes().to_vec(),
                parent_span_id: self.parent_id.map(|id| id.0.to_be_bytes().to_vec()).unwrap_or_default(),
                start_time_unix_nano: self.start_ns,
                end_time_unix_nano: self.end_ns,
                ..Message::decode(&whole.body[..]).ok()?
            }))
        };
        let (resource, scope) = (Message::decode(origin.resource).ok()?, Message::decode(origin.scope).ok()?);
        Some(Sent { resource, scope, body })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TraceId(pub [u8; 16]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SpanId(pub u64);

/// An even spread of trace ids, which some senders fill with times or counters.
/// Segments are sorted by it, so it can never change. It has 63 bits, to sort alike as a signed column.
pub type TraceKey = u64;

impl TraceId {
    pub fn key(&self) -> TraceKey {
        SipHasher13::new().hash(&self.0) >> 1
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        hex::FromHex::from_hex(text).ok().map(Self)
    }
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Display for SpanId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}
