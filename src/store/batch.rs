//! Records to the payload of a log frame, and back.
//!
//! A payload is a `Batch`. Protobuf lets the items of repeated fields come in any order, so records
//! are written as they come, and read back without a copy.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use foldhash::HashMap;
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint};

use super::block::{self, Block};
use super::digests::DigestColumns;
use super::log::FRAME_HEADER_BYTES;
use super::proto::{Batch, Entry, Packed};
use super::reading::NormaliserStamp;
use super::record::StoredBody;
use super::{EncodedOtlp, Record, SpanId, TraceId};
use crate::dialect::{Digest, Facts, Labels, Tokens};
use crate::otlp::wire::fields;

/// The fields of `Batch`.
const ORIGINS: u32 = 1;
const LABELS: u32 = 2;
const ENTRIES: u32 = 3;
const EXCHANGES: u32 = 6;
const BODIES: u32 = 7;
const PACKED_BODIES: u32 = 8;

/// Bodies are packed in blocks of about the first size. Under the second they compress better in
/// the segment's column, beside those of other requests.
const BLOCK_BYTES: usize = 1 << 20;
const MIN_BLOCK_BYTES: usize = 256 << 10;

/// Comparing with this many recent label objects is quicker than hashing one. Past them, one is written again.
const RECENT_LABELS: usize = 24;

/// One request's records, encoded after room for the frame's header.
pub struct BatchEncoder {
    bytes: Vec<u8>,
    /// The bodies that are not in `bytes` yet, and their number.
    bodies: (Vec<u8>, u32),
    /// The size of the packed bodies when unpacked.
    packed_bytes: u64,
    /// The origin of the records that come next, until the first of them.
    unwritten_origin: Option<Bytes>,
    labels: Vec<Arc<Labels>>,
}

impl BatchEncoder {
    pub(super) fn new(stamp: NormaliserStamp, received_s: Option<u32>, request_bytes: usize) -> Self {
        let mut bytes = Vec::with_capacity(FRAME_HEADER_BYTES + request_bytes / 3);
        let bodies = (Vec::with_capacity(request_bytes.min(2 * BLOCK_BYTES)), 0);
        bytes.resize(FRAME_HEADER_BYTES, 0);
        Batch { received_s, normaliser: stamp.0, ..Default::default() }.encode_raw(&mut bytes);
        Self { bytes, bodies, packed_bytes: 0, unwritten_origin: None, labels: Vec::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.labels.is_empty()
    }

    /// `origin` comes from [`EncodedOtlp::origin`].
    pub fn start_origin(&mut self, origin: Bytes) {
        self.unwritten_origin = Some(origin);
    }

    /// `body` is an encoded span without its ids and times, or a log record.
    pub fn add(&mut self, record: Record, body: &[u8]) {
        if let Some(origin) = self.unwritten_origin.take() {
            self.put(ORIGINS, &origin);
        }
        let facts = record.facts;
        let digests = DigestColumns::pack(facts.detail);
        let recent = self.labels.len().saturating_sub(RECENT_LABELS)..self.labels.len();
        let labels = recent.rev().find(|at| self.labels[*at] == facts.labels).unwrap_or_else(|| {
            self.put(LABELS, &serde_json::to_vec(&facts.labels).unwrap_or_default());
            self.labels.push(facts.labels);
            self.labels.len() - 1
        });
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
        };
        prost::encoding::message::encode(ENTRIES, &entry, &mut self.bytes);
        self.put(EXCHANGES, &facts.exchange);
        put(BODIES, body, &mut self.bodies.0);
        self.bodies.1 += 1;
        if self.bodies.0.len() >= BLOCK_BYTES {
            self.move_bodies();
        }
    }

    /// The encoded frame, and the size of its packed bodies when unpacked.
    pub(super) fn finish(mut self) -> (Vec<u8>, u64) {
        self.move_bodies();
        (self.bytes, self.packed_bytes)
    }

    fn move_bodies(&mut self) {
        let (bodies, count) = &mut self.bodies;
        match (bodies.len() >= MIN_BLOCK_BYTES).then(|| block::pack(bodies, *count)) {
            Some(Ok(packed)) => {
                self.packed_bytes += packed.bytes;
                prost::encoding::message::encode(PACKED_BODIES, &packed, &mut self.bytes);
            }
            _ => self.bytes.extend_from_slice(bodies),
        }
        bodies.clear();
        *count = 0;
    }

    fn put(&mut self, field: u32, content: &[u8]) {
        put(field, content, &mut self.bytes);
    }
}

fn put(field: u32, content: &[u8], out: &mut Vec<u8>) {
    encode_key(field, WireType::LengthDelimited, out);
    encode_varint(content.len() as u64, out);
    out.extend_from_slice(content);
}

/// Adds a payload's records to `records`. They share its memory.
pub fn decode(
    payload: &Bytes,
    known: &mut KnownLabels,
    records: &mut Vec<Record>,
) -> Result<NormaliserStamp> {
    let (mut head, mut labels, mut origin) = (Batch::default(), Vec::new(), Bytes::new());
    let (mut fields, mut entries, mut bodies) = (fields(payload), Vec::new(), Vec::new());
    while let Some(field) = fields.next() {
        match field.number {
            ORIGINS => origin = payload.slice_ref(field.content),
            LABELS => labels.push(known.get(field.content)?),
            ENTRIES => {
                let exchange = fields.next().filter(|next| next.number == EXCHANGES);
                entries.push((
                    field.content,
                    exchange.context("an entry is malformed")?.content,
                    origin.clone(),
                ));
            }
            BODIES => bodies.push(StoredBody::Plain(payload.slice_ref(field.content))),
            PACKED_BODIES => {
                let block = Arc::new(Block::new(Packed::decode(payload.slice_ref(field.content))?));
                ensure!(bodies.len() + block.packed.count as usize <= entries.len(), "a block is malformed");
                bodies.extend((0..block.packed.count).map(|item| StoredBody::Packed(block.clone(), item)));
            }
            _ => head.merge(field.encoded)?,
        }
    }
    ensure!(bodies.len() == entries.len(), "an entry lacks its body");
    for ((entry, exchange, origin), body) in entries.into_iter().zip(bodies) {
        let entry = Entry::decode(entry)?;
        let labels = labels.get(entry.labels as usize).context("an entry is malformed")?.clone();
        records.push(record(
            entry,
            head.received_s,
            labels,
            payload.slice_ref(exchange),
            EncodedOtlp { origin, body },
        ));
    }
    Ok(NormaliserStamp(head.normaliser))
}

fn record(
    entry: Entry,
    received_s: Option<u32>,
    labels: Arc<Labels>,
    exchange: Bytes,
    otlp: EncodedOtlp,
) -> Record {
    Record {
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
            },
            response_id: entry.response_id,
            run_id: entry.run_id.map(Into::into),
            task_id: entry.task_id.map(Into::into),
            conversation_id: entry.conversation_id.map(Into::into),
            exchange,
        },
        otlp: Some(Box::new(otlp)),
    }
}

/// Decodes each distinct label object once.
#[derive(Default)]
pub struct KnownLabels(HashMap<Box<[u8]>, Arc<Labels>>);

impl KnownLabels {
    pub fn get(&mut self, json: &[u8]) -> Result<Arc<Labels>> {
        if let Some(labels) = self.0.get(json) {
            return Ok(labels.clone());
        }
        let labels = Arc::new(serde_json::from_slice::<Labels>(json)?);
        self.0.insert(json.into(), labels.clone());
        Ok(labels)
    }
}
