//! Records to the log's protobuf message, and back.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use foldhash::HashMap;
use prost::Message;

use super::log::FRAME_HEADER_BYTES;
use super::proto::{Batch, Entry};
use super::reading::Stamp;
use super::{Record, SpanId, TraceId, Whole};
use crate::dialect::{Digest, Facts, Labels};

/// Encodes one request's records as they come, after room for the frame's header.
///
/// Protobuf lets the items of repeated fields come in any order, so this writes a [`Batch`] without building one.
pub struct Frame {
    pub(super) bytes: Vec<u8>,
    stamp: Stamp,
    origins: u32,
    last_origin: Bytes,
    labels: HashMap<Arc<Labels>, u32>,
}

impl Frame {
    pub(super) fn new(stamp: Stamp, request_bytes: usize) -> Self {
        let mut bytes = Vec::with_capacity(FRAME_HEADER_BYTES + request_bytes + request_bytes / 8);
        bytes.resize(FRAME_HEADER_BYTES, 0);
        Self { bytes, stamp, origins: 0, last_origin: Bytes::new(), labels: HashMap::default() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.origins == 0
    }

    pub fn add(&mut self, record: Record) {
        let Whole { origin, body } = record.whole.map(|whole| *whole).unwrap_or_default();
        if self.is_empty() {
            let head =
                Batch { received_s: record.received_s, normaliser: self.stamp.0, ..Default::default() };
            head.encode_raw(&mut self.bytes);
        }
        if self.is_empty() || self.last_origin.as_ptr_range() != origin.as_ptr_range() {
            Batch { origins: vec![origin.clone()], ..Default::default() }.encode_raw(&mut self.bytes);
            (self.origins, self.last_origin) = (self.origins + 1, origin);
        }
        let (facts, known) = (record.facts, self.labels.len() as u32);
        let labels = *self.labels.entry(facts.labels).or_insert_with_key(|labels| {
            let json = serde_json::to_vec(labels).unwrap_or_default();
            Batch { labels: vec![json.into()], ..Default::default() }.encode_raw(&mut self.bytes);
            known
        });
        let entry = Entry {
            trace_id: Bytes::copy_from_slice(&record.trace_id.0),
            span_id: record.span_id.0,
            parent_id: record.parent_id.map_or(0, |id| id.0),
            start_ns: record.start_ns,
            end_ns: record.end_ns,
            digest: record.digest,
            is_log: record.is_log,
            content_dropped: record.content_dropped,
            origin: self.origins - 1,
            labels,
            body,
            input_tokens: facts.input_tokens,
            output_tokens: facts.output_tokens,
            cached_tokens: facts.cached_tokens,
            call_id: facts.call_id.map(|digest| digest.0),
            arguments: facts.arguments.map(|digest| digest.0),
            result: facts.result.map(|digest| digest.0),
            response_id: facts.response_id,
            run_id: facts.run_id.as_deref().map(str::to_owned),
            task_id: facts.task_id.as_deref().map(str::to_owned),
            conversation_id: facts.conversation_id.as_deref().map(str::to_owned),
            exchange: facts.exchange,
        };
        prost::encoding::message::encode(ENTRIES_FIELD, &entry, &mut self.bytes);
    }
}

const ENTRIES_FIELD: u32 = 3;

pub fn decode(payload: Bytes, known: &mut KnownLabels) -> Result<(Vec<Record>, Stamp)> {
    let batch = Batch::decode(payload)?;
    let labels: Vec<_> = batch.labels.iter().map(|json| known.get(json)).collect::<Result<_>>()?;
    let record = |entry: Entry| {
        let origin = batch.origins.get(entry.origin as usize)?.clone();
        Some(Record {
            trace_id: TraceId(entry.trace_id[..].try_into().ok()?),
            span_id: SpanId(entry.span_id),
            parent_id: (entry.parent_id != 0).then_some(SpanId(entry.parent_id)),
            start_ns: entry.start_ns,
            end_ns: entry.end_ns,
            received_s: batch.received_s,
            digest: entry.digest,
            is_log: entry.is_log,
            content_dropped: entry.content_dropped,
            facts: Facts {
                labels: labels.get(entry.labels as usize)?.clone(),
                input_tokens: entry.input_tokens,
                output_tokens: entry.output_tokens,
                cached_tokens: entry.cached_tokens,
                call_id: entry.call_id.map(Digest),
                arguments: entry.arguments.map(Digest),
                result: entry.result.map(Digest),
                response_id: entry.response_id,
                run_id: entry.run_id.map(Into::into),
                task_id: entry.task_id.map(Into::into),
                conversation_id: entry.conversation_id.map(Into::into),
                exchange: entry.exchange,
            },
            whole: Some(Box::new(Whole { origin, body: entry.body })),
        })
    };
    let records =
        batch.entries.into_iter().map(record).collect::<Option<_>>().context("an entry is malformed")?;
    Ok((records, Stamp(batch.normaliser)))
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
