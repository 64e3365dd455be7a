//! Takes an export's spans and log records one at a time: checks ids, masks, derives facts, and adds them to a batch.

use std::mem::take;
use std::sync::Arc;

use prost::Message;

use super::mask::{self, ExportMasker};
use super::receipt::Receipt;
use super::seen::SeenRecords;
use super::settings::IngestSettings;
use crate::dialect::{EventPlace, Facts, Sender};
use crate::otlp::{self, Export, InstrumentationScope, LogRecord, Resource, Span};
use crate::store::{BatchEncoder, DigestColumns, EncodedOtlp, Excerpt, Record, SpanId, TraceId};

/// A resource is sent once, but is copied for each of its scopes, and read with each of its records. So a request of
/// 2 MB, with a resource of 1 MB and 100,000 scopes, would become 100 GB. These bound the two sums.
const MAX_ORIGIN_BYTES_OF_SCOPES: usize = 128 << 20;
const MAX_ORIGIN_BYTES_OF_RECORDS: usize = 2 << 30;

/// One export on its way in.
pub struct BatchBuilder<'a> {
    settings: &'a IngestSettings,
    masker: ExportMasker<'a>,
    received_s: Option<u32>,
    /// Without it, repeats are stored too.
    seen: Option<&'a SeenRecords>,
    encoder: BatchEncoder,
    /// The record at hand, encoded.
    body: Vec<u8>,
    origin_bytes_of_scopes: usize,
    origin_bytes_of_records: usize,
    receipt: Receipt,
}

/// A resource and a scope, as their records need them.
struct RecordOrigin<'a> {
    sender: Sender<'a>,
    crc: u32,
    bytes: usize,
}

/// The parts of a record that have columns of their own, and so are not in its body.
struct IdsAndTimes {
    trace_id: TraceId,
    span_id: SpanId,
    parent_id: Option<SpanId>,
    start_ns: u64,
    end_ns: u64,
}

impl<'a> BatchBuilder<'a> {
    /// `request_bytes` is a hint of the export's size.
    pub fn new(
        settings: &'a IngestSettings,
        received_s: Option<u32>,
        seen: Option<&'a SeenRecords>,
        request_bytes: usize,
    ) -> Self {
        Self {
            settings,
            masker: settings.masker.for_export(),
            received_s,
            seen,
            encoder: BatchEncoder::new(&settings.normaliser, received_s, request_bytes),
            body: Vec::new(),
            origin_bytes_of_scopes: 0,
            origin_bytes_of_records: 0,
            receipt: Receipt::default(),
        }
    }

    pub fn add_export(&mut self, export: Export) -> Result<(), otlp::Error> {
        for of_resource in export.spans {
            for of_scope in of_resource.scope_spans {
                let mut resource = of_resource.resource.clone().unwrap_or_default();
                let mut scope = of_scope.scope.unwrap_or_default();
                let origin = self.start_origin(&mut resource, &mut scope)?;
                for span in of_scope.spans {
                    self.add_span(&origin, span)?;
                }
            }
        }
        for of_resource in export.logs {
            for of_scope in of_resource.scope_logs {
                let mut resource = of_resource.resource.clone().unwrap_or_default();
                let mut scope = of_scope.scope.unwrap_or_default();
                let origin = self.start_origin(&mut resource, &mut scope)?;
                for log in of_scope.log_records {
                    self.add_log(&origin, log)?;
                }
            }
        }
        Ok(())
    }

    pub fn add_encoded_traces(&mut self, request: &[u8]) -> Result<(), otlp::Error> {
        otlp::protobuf::walk_traces(request, |mut resource, mut scope, spans| {
            let origin = self.start_origin(&mut resource, &mut scope)?;
            for span in spans {
                self.add_span(&origin, span?)?;
            }
            Ok(())
        })
    }

    pub fn held_bytes(&self) -> u64 {
        self.encoder.held_bytes()
    }

    /// Gives the records so far, and starts a new batch. The receipt and the export's limits go on.
    pub fn take_batch(&mut self) -> BatchEncoder {
        let empty = BatchEncoder::new(&self.settings.normaliser, self.received_s, 0);
        std::mem::replace(&mut self.encoder, empty)
    }

    pub fn finish(self) -> (BatchEncoder, Receipt) {
        (self.encoder, self.receipt)
    }

    /// Masks the resource and the scope, and makes them the origin of the records that follow.
    fn start_origin<'o>(
        &mut self,
        resource: &'o mut Resource,
        scope: &'o mut InstrumentationScope,
    ) -> Result<RecordOrigin<'o>, otlp::Error>
    where
        'a: 'o,
    {
        self.masker.mask_resource(resource);
        self.masker.mask_scope(scope);
        let encoded = EncodedOtlp::origin(resource, scope);
        self.origin_bytes_of_scopes += encoded.len();
        if self.origin_bytes_of_scopes > MAX_ORIGIN_BYTES_OF_SCOPES {
            return Err(otlp::Error::TooManyParts);
        }
        let kept = self.settings.masker.kept_keys();
        let sender = self.settings.normaliser.normaliser.sender_keeping(resource, scope, kept);
        let origin = RecordOrigin { sender, crc: crc32fast::hash(&encoded), bytes: encoded.len() };
        if self.settings.masker.drops_content() {
            mask::drop_resource_content(resource, kept);
            self.encoder.start_origin(EncodedOtlp::origin(resource, scope));
        } else {
            self.encoder.start_origin(encoded);
        }
        Ok(origin)
    }

    fn count_origin_of_record(&mut self, origin: &RecordOrigin) -> Result<(), otlp::Error> {
        self.origin_bytes_of_records += origin.bytes;
        if self.origin_bytes_of_records > MAX_ORIGIN_BYTES_OF_RECORDS {
            return Err(otlp::Error::TooManyParts);
        }
        Ok(())
    }

    fn add_span(&mut self, origin: &RecordOrigin, mut span: Span) -> Result<(), otlp::Error> {
        self.count_origin_of_record(origin)?;
        let ids_and_times = match IdsAndTimes::of_span(&span) {
            Ok(ids_and_times) => ids_and_times,
            Err(reason) => {
                self.receipt.refused_spans += 1;
                self.receipt.refusal.get_or_insert(reason);
                return Ok(());
            }
        };
        self.masker.mask_span(&mut span);
        let mut facts = origin.sender.span(&span);
        if self.settings.masker.drops_content() {
            let key = self.settings.digest_key;
            if let Some(tool) = &facts.labels.tool
                && mask::tool_name_may_be_content(&span, tool)
            {
                let stand_in = key.stand_in(tool);
                Arc::make_mut(&mut facts.labels).tool = Some(stand_in);
            }
            mask::drop_span_content(&mut span, self.settings.masker.kept_keys());
            facts.forget_text(key);
        }

        encode_without_ids_and_times(&mut span, &mut self.body);
        let record = self.record(origin, ids_and_times, facts);
        if self.add_if_new(record, || Excerpt::of_span(&origin.sender, &span)) {
            self.receipt.new_spans += 1;
        } else {
            self.receipt.repeated_spans += 1;
        }
        Ok(())
    }

    fn add_log(&mut self, origin: &RecordOrigin, mut log: LogRecord) -> Result<(), otlp::Error> {
        self.count_origin_of_record(origin)?;
        self.masker.mask_log(&mut log);
        self.body = log.encode_to_vec();
        let content_hash = self.settings.digest_key.hash(&self.body) ^ u64::from(origin.crc);
        let ids_and_times = IdsAndTimes::of_log(&log, origin.sender.place_of_event(&log), content_hash);
        let mut facts = origin.sender.log(&log);
        if self.settings.masker.drops_content() {
            mask::drop_log_content(&mut log, self.settings.masker.kept_keys());
            facts.forget_text(self.settings.digest_key);
            self.body = log.encode_to_vec();
        }

        let record = Record { is_log: true, ..self.record(origin, ids_and_times, facts) };
        if self.add_if_new(record, || Excerpt::of_log(&origin.sender, &log)) {
            self.receipt.new_logs += 1;
        } else {
            self.receipt.repeated_logs += 1;
        }
        Ok(())
    }

    /// False for a repeat.
    fn add_if_new(&mut self, record: Record, excerpt: impl FnOnce() -> Excerpt) -> bool {
        let is_new = self.seen.is_none_or(|seen| seen.insert(&record));
        if is_new {
            let excerpt = Excerpt::to_store(&record.facts, self.body.len(), excerpt);
            self.encoder.add(record, &self.body, excerpt.as_deref());
        }
        is_new
    }

    /// The record for the body at hand.
    fn record(&self, origin: &RecordOrigin, ids_and_times: IdsAndTimes, facts: Facts) -> Record {
        let IdsAndTimes { trace_id, span_id, parent_id, start_ns, end_ns } = ids_and_times;
        let content_dropped = self.settings.masker.drops_content();

        let mut digest = crc32fast::Hasher::new_with_initial(origin.crc);
        let numbers = [parent_id.map_or(0, |id| id.0), start_ns, end_ns];
        digest.update(numbers.map(u64::to_le_bytes).as_flattened());
        digest.update(&self.body);
        if content_dropped {
            // Two copies may differ only in what was dropped, and then only their facts tell them apart.
            let digests = DigestColumns::pack(facts.detail);
            let dropped_facts = (digests.arguments, digests.result, &facts.labels);
            digest.update(&serde_json::to_vec(&dropped_facts).unwrap_or_default());
            digest.update(&facts.exchange);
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
            content_dropped,
            facts,
            otlp: None,
            cut_from: None,
        }
    }
}

impl IdsAndTimes {
    /// The error says why the span is refused.
    fn of_span(span: &Span) -> Result<Self, String> {
        Ok(Self {
            trace_id: TraceId(valid_id(&span.trace_id).map_err(|fault| format!("its trace id {fault}"))?),
            span_id: span_id(&span.span_id).map_err(|fault| format!("its span id {fault}"))?,
            parent_id: span_id(&span.parent_span_id).ok(),
            start_ns: span.start_time_unix_nano,
            end_ns: span.end_time_unix_nano,
        })
    }

    /// A log record has no id of its own, so the hash of its content serves as one.
    fn of_log(log: &LogRecord, place: Option<EventPlace>, content_hash: u64) -> Self {
        let time_ns = if log.time_unix_nano == 0 { log.observed_time_unix_nano } else { log.time_unix_nano };
        let EventPlace { trace_id, duration_ns } = place.unwrap_or_default();
        // One that was written outside any span, and in no session, is a trace of its own.
        let own_trace = u128::from(content_hash).to_be_bytes();
        Self {
            trace_id: TraceId(trace_id.or(valid_id(&log.trace_id).ok()).unwrap_or(own_trace)),
            span_id: SpanId(content_hash),
            parent_id: span_id(&log.span_id).ok(),
            start_ns: time_ns.saturating_sub(duration_ns),
            end_ns: time_ns,
        }
    }
}

/// The span is as before afterwards.
fn encode_without_ids_and_times(span: &mut Span, body: &mut Vec<u8>) {
    let ids = (take(&mut span.trace_id), take(&mut span.span_id), take(&mut span.parent_span_id));
    let times = (take(&mut span.start_time_unix_nano), take(&mut span.end_time_unix_nano));
    body.clear();
    otlp::protobuf::encode_span(span, body);
    (span.trace_id, span.span_id, span.parent_span_id) = ids;
    (span.start_time_unix_nano, span.end_time_unix_nano) = times;
}

fn span_id(id: &[u8]) -> Result<SpanId, String> {
    Ok(SpanId(u64::from_be_bytes(valid_id(id)?)))
}

fn valid_id<const BYTES: usize>(id: &[u8]) -> Result<[u8; BYTES], String> {
    match <[u8; BYTES]>::try_from(id) {
        Ok(id) if id == [0; BYTES] => Err("is all zeros".into()),
        Ok(id) => Ok(id),
        Err(_) if id.is_empty() => Err("is empty".into()),
        Err(_) => Err(format!("has {} bytes, not {BYTES}", id.len())),
    }
}
