//! Takes an export's spans and log records one at a time: checks ids, masks, derives facts, and adds them to a frame.

use std::sync::Arc;

use anyhow::Result;
use prost::Message;

use super::mask::{self, Pass};
use super::{Ingest, Receipt, Rules, Staged};
use crate::dialect::{Facts, Sender};
use crate::otlp::{self, Export, InstrumentationScope, LogRecord, Resource, Span};
use crate::store::{BatchEncoder, DigestColumns, EncodedOtlp, Record, SpanId, TraceId};

/// A resource is sent once and then goes with each of its scopes and records. These bound what one
/// request can make of a huge one.
const MAX_SCOPES_ORIGIN_BYTES: usize = 128 << 20;
const MAX_RECORDS_ORIGIN_BYTES: usize = 2 << 30;

/// One export on its way in.
pub struct Intake<'a> {
    ingest: &'a Ingest,
    rules: &'a Rules,
    pass: Pass<'a>,
    received_s: Option<u32>,
    frame: BatchEncoder,
    /// The record at hand, encoded.
    body: Vec<u8>,
    /// The bytes of origins so far, counted for each scope and for each record.
    origin_bytes: (usize, usize),
    receipt: Receipt,
}

/// What the records of one resource and scope share.
struct Group<'a> {
    sender: Sender<'a>,
    origin_crc: u32,
    origin_bytes: usize,
}

impl<'a> Intake<'a> {
    /// `request_bytes` is a hint of the export's size.
    pub(super) fn new(ingest: &'a Ingest, rules: &'a Rules, request_bytes: usize) -> Self {
        let received_s = ingest.seen.is_none().then(|| chrono::Utc::now().timestamp() as u32);
        let (pass, frame) = (rules.masker.pass(), rules.reading.frame(received_s, request_bytes));
        Self {
            ingest,
            rules,
            pass,
            received_s,
            frame,
            body: Vec::new(),
            origin_bytes: (0, 0),
            receipt: Receipt::default(),
        }
    }

    pub fn take_export(mut self, export: Export) -> Result<Staged> {
        for sent in export.spans {
            for mut scoped in sent.scope_spans {
                let (mut resource, mut scope) =
                    (sent.resource.clone().unwrap_or_default(), scoped.scope.unwrap_or_default());
                let group = self.group(&mut resource, &mut scope)?;
                scoped.spans.iter_mut().try_for_each(|span| self.span(&group, span))?;
            }
        }
        for sent in export.logs {
            for mut scoped in sent.scope_logs {
                let (mut resource, mut scope) =
                    (sent.resource.clone().unwrap_or_default(), scoped.scope.unwrap_or_default());
                let group = self.group(&mut resource, &mut scope)?;
                scoped.log_records.iter_mut().try_for_each(|log| self.log(&group, log))?;
            }
        }
        self.store()
    }

    pub fn take_traces(mut self, request: &[u8]) -> Result<Staged> {
        otlp::protobuf::walk_traces(request, |mut resource, mut scope, spans| {
            let group = self.group(&mut resource, &mut scope)?;
            spans.for_each(|span| self.span(&group, span))
        })?;
        self.store()
    }

    fn store(self) -> Result<Staged> {
        Ok(Staged { written: self.ingest.writer.write(self.frame)?, receipt: self.receipt })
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
        let origin = EncodedOtlp::origin(resource, scope);
        let (origin_crc, origin_bytes) = (crc32fast::hash(&origin), origin.len());
        self.charge(origin_bytes, 0)?;
        self.frame.start_origin(origin);
        Ok(Group { sender: self.rules.reading.normaliser.sender(resource, scope), origin_crc, origin_bytes })
    }

    fn charge(&mut self, for_scope: usize, for_record: usize) -> Result<(), otlp::Error> {
        let (scopes, records) = &mut self.origin_bytes;
        (*scopes, *records) = (*scopes + for_scope, *records + for_record);
        let fits = *scopes <= MAX_SCOPES_ORIGIN_BYTES && *records <= MAX_RECORDS_ORIGIN_BYTES;
        fits.then_some(()).ok_or(otlp::Error::TooManyParts)
    }

    fn span(&mut self, group: &Group, span: &mut Span) -> Result<(), otlp::Error> {
        self.charge(0, group.origin_bytes)?;
        let ids = match ids_of(span) {
            Ok(ids) => ids,
            Err(reason) => {
                self.receipt.refused_spans += 1;
                self.receipt.refusal.get_or_insert(reason);
                return Ok(());
            }
        };
        self.pass.span(span);
        let mut facts = group.sender.span(span);
        if self.rules.masker.drops_content() {
            if let Some(tool) = facts.labels.tool.as_ref().filter(|tool| mask::is_wording_of(span, tool)) {
                Arc::make_mut(&mut facts.labels).tool = Some(self.ingest.store.key().stand_in(tool));
            }
            mask::drop_span_content(span);
            facts.forget_text(self.ingest.store.key());
        }
        // These have columns of their own.
        let times =
            (std::mem::take(&mut span.start_time_unix_nano), std::mem::take(&mut span.end_time_unix_nano));
        [&mut span.trace_id, &mut span.span_id, &mut span.parent_span_id].into_iter().for_each(Vec::clear);
        self.body.clear();
        otlp::quick::encode(span, &mut self.body);
        let is_new = self.add(self.record(group, ids, times, facts));
        *if is_new { &mut self.receipt.new_spans } else { &mut self.receipt.repeated_spans } += 1;
        Ok(())
    }

    fn log(&mut self, group: &Group, log: &mut LogRecord) -> Result<(), otlp::Error> {
        self.charge(0, group.origin_bytes)?;
        self.pass.log(log);
        self.body = log.encode_to_vec();
        let identity = self.ingest.store.key().hash(&self.body) ^ u64::from(group.origin_crc);
        // One that was written outside any span is a trace of its own.
        let trace_id = TraceId(valid_id(&log.trace_id).unwrap_or(u128::from(identity).to_be_bytes()));
        let ids = (trace_id, SpanId(identity), span_id(&log.span_id).ok());
        let time = if log.time_unix_nano == 0 { log.observed_time_unix_nano } else { log.time_unix_nano };
        let mut facts = group.sender.log(log);
        if self.rules.masker.drops_content() {
            mask::drop_log_content(log);
            facts.forget_text(self.ingest.store.key());
            self.body = log.encode_to_vec();
        }
        let is_new = self.add(Record { is_log: true, ..self.record(group, ids, (time, time), facts) });
        *if is_new { &mut self.receipt.new_logs } else { &mut self.receipt.repeated_logs } += 1;
        Ok(())
    }

    /// False for a repeat.
    fn add(&mut self, record: Record) -> bool {
        let is_new = self.ingest.seen.as_ref().is_none_or(|seen| seen.is_new(&record));
        if is_new {
            self.frame.add(record, &self.body);
        }
        is_new
    }

    fn record(
        &self,
        group: &Group,
        (trace_id, span_id, parent_id): Ids,
        (start_ns, end_ns): (u64, u64),
        facts: Facts,
    ) -> Record {
        let content_dropped = self.rules.masker.drops_content();
        let mut digest = crc32fast::Hasher::new_with_initial(group.origin_crc);
        digest
            .update([parent_id.map_or(0, |id| id.0), start_ns, end_ns].map(u64::to_le_bytes).as_flattened());
        digest.update(&self.body);
        if content_dropped {
            // Copies may differ only in what was dropped.
            let digests = DigestColumns::pack(facts.detail);
            digest.update(
                &serde_json::to_vec(&(digests.arguments, digests.result, &facts.labels)).unwrap_or_default(),
            );
            digest.update(&facts.exchange);
        }
        let (received_s, digest) = (self.received_s, digest.finalize());
        Record {
            trace_id,
            span_id,
            parent_id,
            start_ns,
            end_ns,
            received_s,
            digest,
            is_log: false,
            content_dropped,
            facts,
            otlp: None,
        }
    }
}

/// The trace, the span and its parent.
type Ids = (TraceId, SpanId, Option<SpanId>);

fn ids_of(span: &Span) -> Result<Ids, String> {
    let trace_id = valid_id(&span.trace_id).map_err(|fault| format!("its trace id {fault}"))?;
    let own_id = span_id(&span.span_id).map_err(|fault| format!("its span id {fault}"))?;
    Ok((TraceId(trace_id), own_id, span_id(&span.parent_span_id).ok()))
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
