//! Checks a masked export's ids, derives its facts, and makes the records to store.

use bytes::{Bytes, BytesMut};
use prost::Message;

use super::{Receipt, mask};
use crate::dialect::{DigestKey, Facts, Normaliser, Sender};
use crate::otlp::{Export, LogRecord, Span};
use crate::store::{Record, SpanId, TraceId, Whole};

/// Bodies are cut from buffers of this size, which saves an allocation for each.
const BUFFER_BYTES: usize = 64 << 10;

pub struct Maker<'a> {
    pub normaliser: &'a Normaliser,
    pub key: DigestKey,
    pub drops_content: bool,
    pub received_s: Option<u32>,
}

/// What the records of one resource and scope share.
struct Group<'a> {
    sender: Sender<'a>,
    origin: Bytes,
    origin_crc: u32,
}

impl Maker<'_> {
    /// Notes the refused spans in `receipt`.
    pub fn records(&self, export: Export, receipt: &mut Receipt) -> Vec<Record> {
        let (mut records, mut buffer) = (Vec::new(), BytesMut::new());
        for sent in export.spans {
            let resource = sent.resource.unwrap_or_default();
            for scoped in sent.scope_spans {
                let scope = scoped.scope.unwrap_or_default();
                let group =
                    Group::new(self.normaliser.sender(&resource, &scope), Whole::origin(&resource, &scope));
                records.reserve(scoped.spans.len());
                for span in scoped.spans {
                    match self.span(&group, span, &mut buffer) {
                        Ok(record) => records.push(record),
                        Err(reason) => {
                            receipt.refused_spans += 1;
                            receipt.refusal.get_or_insert(reason);
                        }
                    }
                }
            }
        }
        for sent in export.logs {
            let resource = sent.resource.unwrap_or_default();
            for scoped in sent.scope_logs {
                let scope = scoped.scope.unwrap_or_default();
                let group =
                    Group::new(self.normaliser.sender(&resource, &scope), Whole::origin(&resource, &scope));
                records.extend(scoped.log_records.into_iter().map(|log| self.log(&group, log, &mut buffer)));
            }
        }
        records
    }

    fn span(&self, group: &Group, mut span: Span, buffer: &mut BytesMut) -> Result<Record, String> {
        let trace_id = TraceId(valid_id(&span.trace_id).map_err(|fault| format!("its trace id {fault}"))?);
        let span_id = span_id(&span.span_id).map_err(|fault| format!("its span id {fault}"))?;
        let mut facts = group.sender.span(&span);
        if self.drops_content {
            mask::drop_span_content(&mut span);
            facts.forget_text(self.key);
        }
        // These have columns of their own.
        let parent_id = self::span_id(&span.parent_span_id).ok();
        let times =
            (std::mem::take(&mut span.start_time_unix_nano), std::mem::take(&mut span.end_time_unix_nano));
        [&mut span.trace_id, &mut span.span_id, &mut span.parent_span_id].into_iter().for_each(Vec::clear);
        Ok(self.record(group, (trace_id, span_id, parent_id), times, facts, encode(&span, buffer)))
    }

    fn log(&self, group: &Group, mut log: LogRecord, buffer: &mut BytesMut) -> Record {
        let mut body = encode(&log, buffer);
        let identity = self.key.hash(&body) ^ u64::from(group.origin_crc);
        // One that was written outside any span is a trace of its own.
        let trace_id = TraceId(valid_id(&log.trace_id).unwrap_or(u128::from(identity).to_be_bytes()));
        let ids = (trace_id, SpanId(identity), span_id(&log.span_id).ok());
        let time = if log.time_unix_nano == 0 { log.observed_time_unix_nano } else { log.time_unix_nano };
        let mut facts = group.sender.log(&log);
        if self.drops_content {
            mask::drop_log_content(&mut log);
            facts.forget_text(self.key);
            body = encode(&log, buffer);
        }
        Record { is_log: true, ..self.record(group, ids, (time, time), facts, body) }
    }

    fn record(
        &self,
        group: &Group,
        ids: (TraceId, SpanId, Option<SpanId>),
        times: (u64, u64),
        facts: Facts,
        body: Bytes,
    ) -> Record {
        let ((trace_id, span_id, parent_id), (start_ns, end_ns)) = (ids, times);
        let mut digest = crc32fast::Hasher::new_with_initial(group.origin_crc);
        digest
            .update([parent_id.map_or(0, |id| id.0), start_ns, end_ns].map(u64::to_le_bytes).as_flattened());
        digest.update(&body);
        if self.drops_content {
            // Copies may differ only in what was dropped.
            digest
                .update(format!("{:?} {:?} {:?}", facts.arguments, facts.result, facts.exchange).as_bytes());
            digest.update(&serde_json::to_vec(&facts.labels).unwrap_or_default());
        }
        Record {
            trace_id,
            span_id,
            parent_id,
            start_ns,
            end_ns,
            received_s: self.received_s,
            digest: digest.finalize(),
            is_log: false,
            content_dropped: self.drops_content,
            facts,
            whole: Some(Whole::new(group.origin.clone(), body)),
        }
    }
}

impl<'a> Group<'a> {
    fn new(sender: Sender<'a>, origin: Bytes) -> Self {
        Self { sender, origin_crc: crc32fast::hash(&origin), origin }
    }
}

fn encode(message: &impl Message, buffer: &mut BytesMut) -> Bytes {
    let length = message.encoded_len();
    if buffer.capacity() < length {
        *buffer = BytesMut::with_capacity(length.max(BUFFER_BYTES));
    }
    message.encode_raw(buffer);
    buffer.split().freeze()
}

fn span_id(id: &[u8]) -> Result<SpanId, String> {
    valid_id(id).map(u64::from_be_bytes).map(SpanId)
}

fn valid_id<const BYTES: usize>(id: &[u8]) -> Result<[u8; BYTES], String> {
    match <[u8; BYTES]>::try_from(id) {
        Ok(id) if id == [0; BYTES] => Err("is all zeros".into()),
        Ok(id) => Ok(id),
        Err(_) if id.is_empty() => Err("is empty".into()),
        Err(_) => Err(format!("has {} bytes, not {BYTES}", id.len())),
    }
}
