//! One stored span or log record, as readers get it.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::block::BodyBlock;
use super::excerpt::Excerpt;
use super::long_body::{Content, LongBody};
use super::proto::Origin;
use crate::dialect::{Facts, Normaliser};
use crate::otlp::{InstrumentationScope, LogRecord, Resource, Span};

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
    /// A checksum of the content, which tells a span that was sent again from one that was sent with changes.
    pub digest: u32,
    pub is_log: bool,
    /// It came in under `--content none`, so its facts are all there is.
    pub content_dropped: bool,
    pub facts: Facts,
    /// Absent from a segment's records under [`Projection::Facts`].
    pub otlp: Option<Box<EncodedOtlp>>,
    /// Only on the copies that `run/cut` makes, whose trace id, parent and times are no longer the stored ones.
    pub cut_from: Option<Box<CutFrom>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CutFrom {
    pub stored_in: TraceId,
    /// Its sender gave it that trace id, and it is part of the run's work.
    pub names_its_trace: bool,
    /// The stored trace from which its new trace id comes.
    pub home: TraceKey,
    /// In a trace of several requests, the time during which its request was the latest.
    pub latest_ns: Option<Range<u64>>,
}

/// Which of a segment's columns to read.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Projection {
    /// Ids, times and facts: all that analysis needs.
    Facts,
    /// Also each span or log record as it was sent.
    FactsAndOtlp,
}

/// The span or log record as it was sent, after masking, still encoded.
#[derive(Debug, Clone, PartialEq)]
pub struct EncodedOtlp {
    /// Its resource and scope.
    pub(super) origin: Bytes,
    pub(super) body: StoredBody,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum StoredBody {
    Plain(Bytes),
    /// As a log holds it: a block, and its position there.
    Packed(Arc<BodyBlock>, u32),
    Long(Arc<LongBody>),
}

impl StoredBody {
    /// `None` when its block is damaged.
    fn bytes(&self) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Plain(bytes) => Some(Cow::Borrowed(bytes)),
            Self::Packed(block, item) => Some(Cow::Borrowed(block.body(*item).ok()?)),
            Self::Long(long) => long.body.bytes(),
        }
    }

    /// Makes it a long body with this excerpt.
    pub fn set_excerpt(&mut self, excerpt: Option<Vec<u8>>) {
        let body = match &*self {
            Self::Long(long) => long.body.clone(),
            Self::Plain(bytes) => Content::Whole(bytes.clone()),
            Self::Packed(block, item) => {
                let Ok(bytes) = block.body(*item) else { return };
                Content::Whole(bytes.clone())
            }
        };
        let excerpt = excerpt.map(|encoded| Content::Whole(encoded.into()));
        *self = Self::Long(Arc::new(LongBody { body, excerpt }));
    }
}

/// An [`EncodedOtlp`], decoded.
pub struct DecodedOtlp {
    pub resource: Resource,
    pub scope: InstrumentationScope,
    pub body: SpanOrLog,
}

impl DecodedOtlp {
    pub(super) fn excerpt(&self, normaliser: &Normaliser) -> Excerpt {
        let sender = normaliser.sender(&self.resource, &self.scope);
        match &self.body {
            SpanOrLog::Span(span) => Excerpt::of_span(&sender, span),
            SpanOrLog::Log(log) => Excerpt::of_log(&sender, log),
        }
    }
}

pub enum SpanOrLog {
    Span(Box<Span>),
    Log(Box<LogRecord>),
}

impl EncodedOtlp {
    /// Encodes who sent some records.
    pub fn origin(resource: &Resource, scope: &InstrumentationScope) -> Bytes {
        let origin =
            Origin { resource: resource.encode_to_vec().into(), scope: scope.encode_to_vec().into() };
        origin.encode_to_vec().into()
    }
}

impl Record {
    /// Sorts records as a segment holds them, and of equal copies keeps the one received last.
    pub(super) fn sort_and_dedup(records: &mut Vec<Self>) {
        let identity = |record: &Self| (record.trace_id, record.start_ns, record.span_id, record.digest);
        records.sort_by_cached_key(|record| {
            (record.trace_id.key(), identity(record), Reverse(record.received_s))
        });
        records.dedup_by_key(|record| identity(record));
    }

    pub fn stored_trace(&self) -> TraceId {
        self.cut_from.as_ref().map_or(self.trace_id, |cut| cut.stored_in)
    }

    /// A copy that does not keep its whole page or block of the segment in memory.
    pub fn detached(&self) -> Self {
        let mut copy = self.clone();
        copy.facts.exchange = Bytes::copy_from_slice(&self.facts.exchange);
        copy.facts.ids = Bytes::copy_from_slice(&self.facts.ids);
        if let Some(StoredBody::Plain(body)) = copy.otlp.as_mut().map(|otlp| &mut otlp.body) {
            *body = Bytes::copy_from_slice(body);
        }
        copy
    }

    /// The protobuf of the span or log record; `None` when it was not read, or its block is damaged.
    /// A long one is put together on each call.
    pub fn encoded_body(&self) -> Option<Cow<'_, [u8]>> {
        self.otlp.as_ref()?.body.bytes()
    }

    /// About the size of [`Self::encoded_body`], without putting a long one together.
    pub fn body_bytes(&self) -> Option<usize> {
        match self.long_body() {
            Some(long) => Some(long.body.estimated_bytes()),
            None => Some(self.encoded_body()?.len()),
        }
    }

    pub(super) fn is_long(&self) -> bool {
        self.long_body().is_some()
    }

    fn long_body(&self) -> Option<&LongBody> {
        match &self.otlp.as_ref()?.body {
            StoredBody::Long(long) => Some(long),
            StoredBody::Plain(_) | StoredBody::Packed(..) => None,
        }
    }

    /// Whether [`Self::excerpt`] is far cheaper than [`Self::encoded_body`].
    pub fn has_stored_excerpt(&self) -> bool {
        self.long_body().is_some_and(|long| long.excerpt.is_some())
    }

    /// What people are shown of it; `None` when it was not read.
    pub fn excerpt(&self, normaliser: &Normaliser) -> Option<Excerpt> {
        let stored = self.long_body().and_then(|long| Excerpt::decode(&long.excerpt.as_ref()?.bytes()?));
        stored.or_else(|| Some(self.decode_otlp()?.excerpt(normaliser)))
    }

    /// Splits sorted records by trace key.
    pub(super) fn traces(records: &[Self]) -> impl Iterator<Item = &[Self]> {
        // Comparing the ids first saves hashing them.
        records.chunk_by(|a, b| a.trace_id == b.trace_id || a.trace_id.key() == b.trace_id.key())
    }

    /// The span or log record as it was sent; `None` when it was not read.
    pub fn decode_otlp(&self) -> Option<DecodedOtlp> {
        let otlp = self.otlp.as_ref()?;
        let origin = Origin::decode(otlp.origin.clone()).ok()?;
        let encoded = &*otlp.body.bytes()?;
        let body = if self.is_log {
            SpanOrLog::Log(Box::new(Message::decode(encoded).ok()?))
        } else {
            SpanOrLog::Span(Box::new(Span {
                trace_id: self.trace_id.0.to_vec(),
                span_id: self.span_id.0.to_be_bytes().to_vec(),
                parent_span_id: self.parent_id.map(|id| id.0.to_be_bytes().to_vec()).unwrap_or_default(),
                start_time_unix_nano: self.start_ns,
                end_time_unix_nano: self.end_ns,
                ..Message::decode(encoded).ok()?
            }))
        };
        let resource = Resource::decode(origin.resource).ok()?;
        let scope = InstrumentationScope::decode(origin.scope).ok()?;
        Some(DecodedOtlp { resource, scope, body })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TraceId(pub [u8; 16]);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SpanId(pub u64);

/// A hash of a trace id. Keys spread evenly, while some senders fill their ids with times or counters.
/// Segments are sorted by it, so the hash function can never change.
pub type TraceKey = u64;

/// Which of `slices` equal ranges of keys holds `key`.
pub fn slice_of(key: TraceKey, slices: u64) -> u64 {
    ((u128::from(key) * u128::from(slices)) >> 64) as u64
}

impl TraceId {
    pub fn key(&self) -> TraceKey {
        SipHasher13::new().hash(&self.0)
    }

    /// The id of a part of this trace, which `mark` tells from the others. It ends in this trace's key, by which a reader
    /// finds the records. Scores name runs by it, so it cannot change.
    pub fn part(&self, mark: u64) -> Self {
        let own = SipHasher13::new_with_keys(self.key(), 0).hash(&mark.to_be_bytes());
        Self((u128::from(own) << 64 | u128::from(self.key())).to_be_bytes())
    }

    /// If this is the id of a [part](Self::part), the key of the whole.
    pub fn last_bytes(&self) -> u64 {
        u128::from_be_bytes(self.0) as u64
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
