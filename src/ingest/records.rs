//! Checks an export's ids, masks it, derives its facts, and makes the records to store, one at a time.

use bytes::{Bytes, BytesMut};
use prost::Message;

use super::Receipt;
use super::mask::{self, Masker, Pass};
use crate::dialect::{DigestKey, Facts, Normaliser, Sender};
use crate::otlp::{self, Export, InstrumentationScope, LogRecord, Resource, Span};
use crate::store::{Record, SpanId, TraceId, Whole};

/// Bodies are cut from buffers of this size, which saves an allocation for each.
const BUFFER_BYTES: usize = 8 << 10;

/// A resource is sent once and then goes with each of its scopes and records. These bound what one
/// request can make of a huge one.
const MAX_SCOPES_ORIGIN_BYTES: usize = 128 << 20;
const MAX_RECORDS_ORIGIN_BYTES: usize = 2 << 30;

/// Works through one export.
pub struct Maker<'a> {
    normaliser: &'a Normaliser,
    pass: Pass<'a>,
    key: DigestKey,
    drops_content: bool,
    received_s: Option<u32>,
    buffer: BytesMut,
    /// The bytes of origins so far, counted for each scope and for each record.
    origin_bytes: (usize, usize),
    /// Counts every valid record as new.
    pub receipt: Receipt,
}

/// What the records of one resource and scope share.
struct Group<'a> {
    sender: Sender<'a>,
    origin: Bytes,
    origin_crc: u32,
}

impl<'a> Maker<'a> {
    pub fn new(
        normaliser: &'a Normaliser,
        masker: &'a Masker,
        key: DigestKey,
        received_s: Option<u32>,
    ) -> Self {
        let (pass, drops_content, buffer) = (masker.pass(), masker.drops_content(), BytesMut::new());
        Self {
            normaliser,
            pass,
            key,
            drops_content,
            received_s,
            buffer,
            origin_bytes: (0, 0),
            receipt: Receipt::default(),
        }
    }

    pub fn export(&mut self, export: Export, mut each: impl FnMut(Record)) -> Result<(), otlp::Error> {
        for sent in export.spans {
            for scoped in sent.scope_spans {
                let (resource, scope) =
                    (sent.resource.clone().unwrap_or_default(), scoped.scope.unwrap_or_default());
                self.spans(resource, scope, scoped.spans.into_iter().map(Ok), &mut each)?;
            }
        }
        for sent in export.logs {
            for scoped in sent.scope_logs {
                let (mut resource, mut scope) =
                    (sent.resource.clone().unwrap_or_default(), scoped.scope.unwrap_or_default());
                let group = self.group(&mut resource, &mut scope)?;
                for log in scoped.log_records {
                    self.charge(0, group.origin.len())?;
                    self.receipt.new_logs += 1;
                    each(self.log(&group, log));
                }
            }
        }
        Ok(())
    }

    pub fn spans(
        &mut self,
        mut resource: Resource,
        mut scope: InstrumentationScope,
        spans: impl Iterator<Item = Result<Span, otlp::Error>>,
        mut each: impl FnMut(Record),
    ) -> Result<(), otlp::Error> {
        let group = self.group(&mut resource, &mut scope)?;
        for span in spans {
            self.charge(0, group.origin.len())?;
            match self.span(&group, span?) {
                Ok(record) => {
                    self.receipt.new_spans += 1;
                    each(record);
                }
                Err(reason) => {
                    self.receipt.refused_spans += 1;
                    self.receipt.refusal.get_or_insert(reason);
                }
            }
        }
        Ok(())
    }

    fn group<'g>(
        &mut self,
        resource: &'g mut Resource,
        scope: &'g mut InstrumentationScope,
    ) -> Result<Group<'g>, otlp::Error>
    where
        'a: 'g,
    {
        self.pass.resource(resource);
        self.pass.scope(scope);
        let origin = Whole::origin(resource, scope);
        self.charge(origin.len(), 0)?;
        Ok(Group {
            sender: self.normaliser.sender(resource, scope),
            origin_crc: crc32fast::hash(&origin),
            origin,
        })
    }

    fn charge(&mut self, for_scope: usize, for_record: usize) -> Result<(), otlp::Error> {
        let (scopes, records) = &mut self.origin_bytes;
        (*scopes, *records) = (*scopes + for_scope, *records + for_record);
        let fits = *scopes <= MAX_SCOPES_ORIGIN_BYTES && *records <= MAX_RECORDS_ORIGIN_BYTES;
        fits.then_some(()).ok_or(otlp::Error::TooManyParts)
    }

    fn span(&mut self, group: &Group, mut span: Span) -> Result<Record, String> {
        let trace_id = TraceId(valid_id(&span.trace_id).map_err(|fault| format!("its trace id {fault}"))?);
        let span_id = span_id(&span.span_id).map_err(|fault| format!("its span id {fault}"))?;
        self.pass.span(&mut span);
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
        let body = encode(&span, &mut self.buffer);
        Ok(self.record(group, (trace_id, span_id, parent_id), times, facts, body))
    }

    fn log(&mut self, group: &Group, mut log: LogRecord) -> Record {
        self.pass.log(&mut log);
        let mut body = encode(&log, &mut self.buffer);
        let identity = self.key.hash(&body) ^ u64::from(group.origin_crc);
        // One that was written outside any span is a trace of its own.
        let trace_id = TraceId(valid_id(&log.trace_id).unwrap_or(u128::from(identity).to_be_bytes()));
        let ids = (trace_id, SpanId(identity), span_id(&log.span_id).ok());
        let time = if log.time_unix_nano == 0 { log.observed_time_unix_nano } else { log.time_unix_nano };
        let mut facts = group.sender.log(&log);
        if self.drops_content {
            mask::drop_log_content(&mut log);
            facts.forget_text(self.key);
            body = encode(&log, &mut self.buffer);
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

fn encode(message: &impl Message, buffer: &mut BytesMut) -> Bytes {
    let length = message.encoded_len();
    if buffer.capacity() < length {
        buffer.reserve(length.max(BUFFER_BYTES));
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
