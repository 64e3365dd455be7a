//! Records to the log's protobuf message, and back.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use foldhash::HashMap;
use prost::Message;

use super::proto::{Batch, Entry};
use super::reading::Stamp;
use super::{Record, SpanId, TraceId, Whole};
use crate::dialect::{Digest, Facts, Labels};

/// `records` came in one request, and are whole.
pub fn encode(records: &[Record], stamp: Stamp) -> Result<Batch> {
    let received_s = records.first().and_then(|record| record.received_s);
    let mut batch = Batch { received_s, normaliser: stamp.0, ..Default::default() };
    let mut known_labels = HashMap::<&Labels, u32>::default();
    batch.entries.reserve(records.len());
    for record in records {
        let whole = record.whole.as_ref().context("only whole records can be stored")?;
        if batch.origins.last().is_none_or(|last| last.as_ptr() != whole.origin.as_ptr()) {
            batch.origins.push(whole.origin.clone());
        }
        let facts = &record.facts;
        let labels = *known_labels.entry(&facts.labels).or_insert(batch.labels.len() as u32);
        if labels as usize == batch.labels.len() {
            batch.labels.push(serde_json::to_vec(&facts.labels)?.into());
        }
        batch.entries.push(Entry {
            trace_id: Bytes::copy_from_slice(&record.trace_id.0),
            span_id: record.span_id.0,
            parent_id: record.parent_id.map_or(0, |id| id.0),
            start_ns: record.start_ns,
            end_ns: record.end_ns,
            digest: record.digest,
            is_log: record.is_log,
            content_dropped: record.content_dropped,
            origin: batch.origins.len() as u32 - 1,
            labels,
            body: whole.body.clone(),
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
            exchange: facts.exchange.clone(),
        });
    }
    Ok(batch)
}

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
