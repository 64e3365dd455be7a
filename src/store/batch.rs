//! One request's records to the payload of a log frame.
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
//! chunk blocks                 only with long bodies, whose entries list their chunks
//! ```

use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use prost::Message;

use super::block::{self, BLOCK_BYTES};
use super::chunks::ChunkWriter;
use super::digests::DigestColumns;
use super::format::FRAME_HEADER_BYTES;
use super::long_body::LONG_BODY_BYTES;
use super::normaliser::StampedNormaliser;
use super::proto::{Batch, ChunkNumbers, Entry};
use super::record::Record;
use crate::dialect::{Labels, RunAttributes};
use crate::otlp::wire::put_field;

/// The field numbers of `Batch`.
pub const ORIGINS: u32 = 1;
pub const LABELS: u32 = 2;
pub const ENTRIES: u32 = 3;
pub const EXCHANGES: u32 = 6;
pub const PACKED_BODIES: u32 = 8;
pub const RESOURCE_ATTRIBUTES: u32 = 9;
pub const CHUNK_BLOCKS: u32 = 10;

/// Fewer bytes stay plain: they compress better in the segment's column, beside the bodies of other requests.
const MIN_BLOCK_BYTES: usize = 256 << 10;

/// A record's labels are compared with this many of the last written, which is quicker than hashing them.
/// Labels that were written before those are written again.
const RECENT_LABELS: usize = 24;

/// Encodes one request's records.
pub struct BatchEncoder {
    /// Space for the frame's header, and the payload so far.
    frame: Vec<u8>,
    /// The bodies that are not in `frame` yet, as `BODIES` fields.
    waiting_bodies: Vec<u8>,
    waiting_body_count: u32,
    unpacked_bytes: u64,
    /// From the first long body on.
    chunks: Option<ChunkWriter>,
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
            chunks: None,
            unwritten_origin: None,
            written_labels: Vec::new(),
            resource_attributes: None,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.written_labels.is_empty()
    }

    /// What it holds so far, counted before compression.
    pub fn held_bytes(&self) -> u64 {
        let chunk_bytes = self.chunks.as_ref().map_or(0, ChunkWriter::distinct_bytes);
        self.frame.len() as u64 + self.unpacked_bytes + chunk_bytes
    }

    /// `origin` comes from `EncodedOtlp::origin`.
    pub fn start_origin(&mut self, origin: Bytes) {
        self.unwritten_origin = Some(origin);
    }

    /// `body` is an encoded span without its ids and times, or a log record. `excerpt` comes from `Excerpt::to_store`.
    pub fn add(&mut self, record: Record, body: &[u8], excerpt: Option<&[u8]>) {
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
        let chunks = (body.len() >= LONG_BODY_BYTES).then(|| {
            let chunks = self.chunks.get_or_insert_with(ChunkWriter::new);
            ChunkNumbers { body: chunks.add(body), excerpt: chunks.add(excerpt.unwrap_or_default()) }
        });
        let body = if chunks.is_some() { &[] } else { body };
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
            chunks,
        };
        prost::encoding::message::encode(ENTRIES, &entry, &mut self.frame);
        put_field(EXCHANGES, &facts.exchange, &mut self.frame);
        block::put_item(body, &mut self.waiting_bodies);
        self.waiting_body_count += 1;
        if self.waiting_bodies.len() >= BLOCK_BYTES {
            self.write_bodies();
        }
    }

    pub(super) fn finish(mut self) -> Result<EncodedBatch> {
        self.write_bodies();
        if let Some(chunks) = self.chunks {
            for packed in chunks.finish()? {
                self.unpacked_bytes += packed.bytes;
                prost::encoding::message::encode(CHUNK_BLOCKS, &packed, &mut self.frame);
            }
        }
        Ok(EncodedBatch { frame: self.frame, unpacked_bytes: self.unpacked_bytes })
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
