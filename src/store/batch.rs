//! One request's records to the payload of a log frame, and back.
//!
//! A payload is a protobuf `Batch`. Protobuf lets the items of repeated fields come in any order, so records are
//! written as they come, and read back without a copy. Three spans of one sender look like this:
//!
//! ```text
//! received_s, normaliser
//! origin                       the resource and scope of the entries that follow
//! resource attributes          the same for their runs' attributes, whenever those change
//! labels 0, entry, exchange    an entry names its labels by position
//! labels 1, entry, exchange
//!           entry, exchange    this one has labels 0 again
//! body, body, body             or one compressed block in their place; the nth body is the nth entry's
//! ```

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use foldhash::HashMap;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};
use serde::de::DeserializeOwned;

use super::block::{self, BodyBlock};
use super::digests::DigestColumns;
use super::format::FRAME_HEADER_BYTES;
use super::normaliser::{NormaliserStamp, StampedNormaliser};
use super::proto::{Batch, Entry, Packed};
use super::record::{EncodedOtlp, Record, SpanId, StoredBody, TraceId};
use crate::dialect::{Digest, Facts, Labels, RunAttributes, Tokens};
use crate::otlp::wire::fields;

/// The field numbers of `Batch`.
const ORIGINS: u32 = 1;
const LABELS: u32 = 2;
const ENTRIES: u32 = 3;
const EXCHANGES: u32 = 6;
const BODIES: u32 = 7;
const PACKED_BODIES: u32 = 8;
const RESOURCE_ATTRIBUTES: u32 = 9;

/// Bodies are compressed in blocks of about this size.
const BLOCK_BYTES: usize = 1 << 20;
/// Fewer bytes stay plain: they compress better in the segment's column, beside the bodies of other requests.
const MIN_BLOCK_BYTES: usize = 256 << 10;

/// A record's labels are compared with this many of the last written, which is quicker than hashing them.
/// Labels that were written before those are written again.
const RECENT_LABELS: usize = 24;
const MAX_CACHED_RESOURCES: usize = 1024;

/// Encodes one request's records.
pub struct BatchEncoder {
    /// Space for the frame's header, and the payload so far.
    frame: Vec<u8>,
    /// The bodies that are not in `frame` yet, as `BODIES` fields.
    waiting_bodies: Vec<u8>,
    waiting_body_count: u32,
    unpacked_bytes: u64,
    /// The origin of the next record, if it is not in `frame` yet. One without records is never written.
    unwritten_origin: Option<Bytes>,
    written_labels: Vec<Arc<Labels>>,
    /// Those that hold for the next entry.
    resource_attributes: Option<Arc<RunAttributes>>,
}

pub(super) struct EncodedBatch {
    /// Space for the frame's header, and then the payload.
    pub frame: Vec<u8>,
    /// The size of its compressed blocks, once unpacked.
    pub unpacked_bytes: u64,
}

impl BatchEncoder {
    /// For records whose facts this normaliser derived. `request_bytes` is a hint of their size.
    pub fn new(normaliser: &StampedNormaliser, received_s: Option<u32>, request_bytes: usize) -> Self {
        let mut frame = Vec::with_capacity(FRAME_HEADER_BYTES + request_bytes / 3);
        frame.resize(FRAME_HEADER_BYTES, 0);
        Batch { received_s, normaliser: normaliser.stamp.0, ..Default::default() }.encode_raw(&mut frame);
        Self {
            frame,
            waiting_bodies: Vec::with_capacity(request_bytes.min(2 * BLOCK_BYTES)),
            waiting_body_count: 0,
            unpacked_bytes: 0,
            unwritten_origin: None,
            written_labels: Vec::new(),
            resource_attributes: None,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.written_labels.is_empty()
    }

    /// `origin` comes from [`EncodedOtlp::origin`].
    pub fn start_origin(&mut self, origin: Bytes) {
        self.unwritten_origin = Some(origin);
    }

    /// `body` is an encoded span without its ids and times, or a log record.
    pub fn add(&mut self, record: Record, body: &[u8]) {
        if let Some(origin) = self.unwritten_origin.take() {
            put_field(ORIGINS, &origin, &mut self.frame);
        }
        let facts = record.facts;
        let scores = facts.encoded_scores();
        // Comparing addresses is enough: at worst equal attributes are written again.
        if facts.resource_attributes.as_ref().map(Arc::as_ptr)
            != self.resource_attributes.as_ref().map(Arc::as_ptr)
        {
            let json = facts.resource_attributes.as_deref().map(RunAttributes::encode).unwrap_or_default();
            put_field(RESOURCE_ATTRIBUTES, json.as_bytes(), &mut self.frame);
            self.resource_attributes = facts.resource_attributes;
        }
        let digests = DigestColumns::pack(facts.detail);
        let labels = self.position_of(facts.labels);
        let trace_id = u128::from_be_bytes(record.trace_id.0);
        let entry = Entry {
            trace_id_high: (trace_id >> 64) as u64,
            trace_id_low: trace_id as u64,
            span_id: record.span_id.0,
            parent_id: record.parent_id.map_or(0, |id| id.0),
            start_ns: record.start_ns,
            end_ns: record.end_ns,
            digest: record.digest,
            is_log: record.is_log,
            content_dropped: record.content_dropped,
            labels: labels as u32,
            input_tokens: facts.tokens.input,
            output_tokens: facts.tokens.output,
            cached_tokens: facts.tokens.cache_read,
            cache_write_tokens: facts.tokens.cache_write,
            reasoning_tokens: facts.tokens.reasoning,
            call_id: digests.call_id.map(|digest| digest.0),
            arguments: digests.arguments.map(|digest| digest.0),
            result: digests.result.map(|digest| digest.0),
            response_id: facts.response_id,
            run_id: facts.run_id.map(Into::into),
            task_id: facts.task_id.map(Into::into),
            conversation_id: facts.conversation_id.map(Into::into),
            nano_usd: facts.tokens.nano_usd,
            user_id: facts.user_id.map(Into::into),
            attributes: facts.attributes.map(Into::into),
            scores,
            ids: facts.ids,
        };
        prost::encoding::message::encode(ENTRIES, &entry, &mut self.frame);
        put_field(EXCHANGES, &facts.exchange, &mut self.frame);
        put_field(BODIES, body, &mut self.waiting_bodies);
        self.waiting_body_count += 1;
        if self.waiting_bodies.len() >= BLOCK_BYTES {
            self.write_bodies();
        }
    }

    pub(super) fn finish(mut self) -> EncodedBatch {
        self.write_bodies();
        EncodedBatch { frame: self.frame, unpacked_bytes: self.unpacked_bytes }
    }

    /// Writes the labels, unless they are among the recent ones.
    fn position_of(&mut self, labels: Arc<Labels>) -> usize {
        let count = self.written_labels.len();
        for position in (count.saturating_sub(RECENT_LABELS)..count).rev() {
            if self.written_labels[position] == labels {
                return position;
            }
        }
        put_field(LABELS, &serde_json::to_vec(&labels).unwrap_or_default(), &mut self.frame);
        self.written_labels.push(labels);
        count
    }

    fn write_bodies(&mut self) {
        if self.waiting_bodies.len() >= MIN_BLOCK_BYTES
            && let Ok(packed) = block::pack(&self.waiting_bodies, self.waiting_body_count)
        {
            self.unpacked_bytes += packed.bytes;
            prost::encoding::message::encode(PACKED_BODIES, &packed, &mut self.frame);
        } else {
            self.frame.extend_from_slice(&self.waiting_bodies);
        }
        self.waiting_bodies.clear();
        self.waiting_body_count = 0;
    }
}

fn put_field(number: u32, content: &[u8], out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(content.len() as u64, out);
    out.extend_from_slice(content);
}

/// An entry that waits for its body, which comes later in the payload.
struct WaitingEntry<'a> {
    encoded: &'a [u8],
    exchange: &'a [u8],
    origin: Bytes,
    resource_attributes: Option<Arc<RunAttributes>>,
}

/// Adds a payload's records to `records`, and gives the stamp of their facts. They share the payload's memory.
pub fn decode(
    payload: &Bytes,
    cache: &mut LabelsCache,
    records: &mut Vec<Record>,
) -> Result<NormaliserStamp> {
    let mut head = Batch::default();
    let mut origin = Bytes::new();
    let mut resource_attributes = None;
    let mut labels = Vec::new();
    let mut entries = Vec::new();
    let mut bodies = Vec::new();
    let mut fields = fields(payload);
    while let Some(field) = fields.next() {
        match field.number {
            ORIGINS => origin = payload.slice_ref(field.content),
            RESOURCE_ATTRIBUTES if field.content.is_empty() => resource_attributes = None,
            RESOURCE_ATTRIBUTES => resource_attributes = Some(cache.resource_attributes(field.content)?),
            LABELS => labels.push(cache.decode(field.content)?),
            ENTRIES => {
                let exchange = fields.next().filter(|next| next.number == EXCHANGES);
                let exchange = exchange.context("an entry is malformed")?.content;
                entries.push(WaitingEntry {
                    encoded: field.content,
                    exchange,
                    origin: origin.clone(),
                    resource_attributes: resource_attributes.clone(),
                });
            }
            BODIES => bodies.push(StoredBody::Plain(payload.slice_ref(field.content))),
            PACKED_BODIES => {
                let block = Arc::new(BodyBlock::new(Packed::decode(payload.slice_ref(field.content))?));
                ensure!(bodies.len() + block.packed.count as usize <= entries.len(), "a block is malformed");
                bodies.extend((0..block.packed.count).map(|item| StoredBody::Packed(block.clone(), item)));
            }
            _ => head.merge(field.encoded)?,
        }
    }
    ensure!(bodies.len() == entries.len(), "an entry lacks its body");
    for (waiting, body) in entries.into_iter().zip(bodies) {
        let entry = Entry::decode(waiting.encoded)?;
        let labels = labels.get(entry.labels as usize).context("an entry is malformed")?.clone();
        let exchange = payload.slice_ref(waiting.exchange);
        let otlp = EncodedOtlp { origin: waiting.origin, body };
        records.push(record(entry, head.received_s, labels, waiting.resource_attributes, exchange, otlp)?);
    }
    Ok(NormaliserStamp(head.normaliser))
}

fn record(
    entry: Entry,
    received_s: Option<u32>,
    labels: Arc<Labels>,
    resource_attributes: Option<Arc<RunAttributes>>,
    exchange: Bytes,
    otlp: EncodedOtlp,
) -> Result<Record> {
    Ok(Record {
        trace_id: TraceId(
            (u128::from(entry.trace_id_high) << 64 | u128::from(entry.trace_id_low)).to_be_bytes(),
        ),
        span_id: SpanId(entry.span_id),
        parent_id: (entry.parent_id != 0).then_some(SpanId(entry.parent_id)),
        start_ns: entry.start_ns,
        end_ns: entry.end_ns,
        received_s,
        digest: entry.digest,
        is_log: entry.is_log,
        content_dropped: entry.content_dropped,
        cut_from: None,
        facts: Facts {
            detail: DigestColumns {
                call_id: entry.call_id.map(Digest),
                arguments: entry.arguments.map(Digest),
                result: entry.result.map(Digest),
            }
            .unpack(labels.role),
            labels,
            tokens: Tokens {
                input: entry.input_tokens,
                output: entry.output_tokens,
                cache_read: entry.cached_tokens,
                cache_write: entry.cache_write_tokens,
                reasoning: entry.reasoning_tokens,
                nano_usd: entry.nano_usd,
            },
            response_id: entry.response_id,
            run_id: entry.run_id.map(Into::into),
            task_id: entry.task_id.map(Into::into),
            conversation_id: entry.conversation_id.map(Into::into),
            user_id: entry.user_id.map(Into::into),
            attributes: entry.attributes.map(Into::into),
            resource_attributes,
            scores: match entry.scores {
                Some(json) => serde_json::from_str(&json)?,
                None => Vec::new(),
            },
            exchange,
            ids: entry.ids,
        },
        otlp: Some(Box::new(otlp)),
    })
}

/// Decodes each distinct JSON text of labels, or of a resource's attributes, once.
#[derive(Default)]
pub struct LabelsCache {
    labels: HashMap<Box<[u8]>, Arc<Labels>>,
    resource_attributes: HashMap<Box<[u8]>, Arc<RunAttributes>>,
}

impl LabelsCache {
    pub fn decode(&mut self, json: &[u8]) -> Result<Arc<Labels>> {
        decode_once(&mut self.labels, json)
    }

    pub fn resource_attributes(&mut self, json: &[u8]) -> Result<Arc<RunAttributes>> {
        // Where each run is a process of its own, none comes twice.
        if self.resource_attributes.len() >= MAX_CACHED_RESOURCES {
            self.resource_attributes.clear();
        }
        decode_once(&mut self.resource_attributes, json)
    }
}

fn decode_once<T: DeserializeOwned>(decoded: &mut HashMap<Box<[u8]>, Arc<T>>, json: &[u8]) -> Result<Arc<T>> {
    if let Some(value) = decoded.get(json) {
        return Ok(value.clone());
    }
    let value = Arc::new(serde_json::from_slice::<T>(json)?);
    decoded.insert(json.into(), value.clone());
    Ok(value)
}
