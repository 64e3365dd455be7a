//! The payload of a log frame to its records. `batch` describes the layout.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use foldhash::HashMap;
use prost::Message;
use serde::de::DeserializeOwned;

use super::batch::{CHUNK_BLOCKS, ENTRIES, EXCHANGES, LABELS, ORIGINS, PACKED_BODIES, RESOURCE_ATTRIBUTES};
use super::block::{BODIES, BodyBlock};
use super::chunks;
use super::digests::DigestColumns;
use super::long_body::LongBody;
use super::normaliser::NormaliserStamp;
use super::proto::{Batch, Entry, Packed};
use super::record::{EncodedOtlp, Record, SpanId, StoredBody, TraceId};
use crate::dialect::{Digest, Facts, Labels, RunAttributes, Tokens};
use crate::otlp::wire::fields;

const MAX_CACHED_RESOURCES: usize = 1024;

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
    let mut chunk_blocks = Vec::new();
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
            CHUNK_BLOCKS => chunk_blocks.push(Packed::decode(payload.slice_ref(field.content))?),
            _ => head.merge(field.encoded)?,
        }
    }
    ensure!(bodies.len() == entries.len(), "an entry lacks its body");
    let chunk_blocks = chunks::all_blocks(chunk_blocks);
    for (waiting, mut body) in entries.into_iter().zip(bodies) {
        let mut entry = Entry::decode(waiting.encoded)?;
        if let Some(numbers) = entry.chunks.take() {
            body = StoredBody::Long(Arc::new(LongBody::new(numbers, &chunk_blocks)));
        }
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
