//! A segment's columns. The last two hold the OTLP as it was sent. They are most of the bytes, and analysis never
//! fetches them.

use std::sync::Arc;

use anyhow::{Context, Result};
use foldhash::HashMap;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::reader::ColumnReader;
use parquet::data_type::ByteArray;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::batch_reader::LabelsCache;
use super::digests::DigestColumns;
use super::record::{EncodedOtlp, Projection, Record, SpanId, StoredBody, TraceId};
use super::table::{Cell, Cells, ColumnSink, into_bytes};
use crate::dialect::{Digest, Facts, Labels, RunAttributes, Tokens};
use crate::text::Name;

pub const SCHEMA: &str = "message segment {
    required binary trace_id;
    required int64 span_id;
    optional int64 parent_id;
    required int64 start_ns;
    required int64 duration_ns;
    optional int32 received_s;
    required int32 digest;
    required boolean is_log;
    required boolean content_dropped;
    required binary labels (JSON);
    optional int64 input_tokens;
    optional int64 output_tokens;
    optional int64 cached_tokens;
    optional int64 cache_write_tokens;
    optional int64 reasoning_tokens;
    optional int32 call_id;
    optional int32 arguments;
    optional int32 result;
    optional int64 response_id;
    optional binary run_id (STRING);
    optional binary task_id (STRING);
    optional binary conversation_id (STRING);
    optional binary exchange (JSON);
    optional int64 nano_usd;
    optional binary user_id (STRING);
    optional binary attributes (JSON);
    optional binary resource_attributes (JSON);
    optional binary scores (JSON);
    optional binary ids;
    required binary origin;
    required binary body;
}";
pub const FIRST_OTLP_COLUMN: usize = 29;

pub fn properties() -> Result<WriterProperties> {
    let zstd = |level| ZstdLevel::try_new(level).map(Compression::ZSTD);
    let mut properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        // A large resource must stay in its dictionary, or each row would repeat it.
        .set_column_dictionary_page_size_limit("origin".into(), 1 << 30)
        .set_column_dictionary_page_size_limit("resource_attributes".into(), 1 << 30)
        .set_column_data_page_size_limit("body".into(), 384 << 10)
        .set_column_compression("body".into(), zstd(1)?);
    for column in ["trace_id", "parent_id", "received_s", "labels", "resource_attributes", "origin"] {
        properties = properties.set_column_dictionary_enabled(column.into(), true);
    }
    let tokens = ["input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "reasoning_tokens"];
    for column in ["start_ns", "duration_ns", "nano_usd"].into_iter().chain(tokens) {
        properties = properties.set_column_encoding(column.into(), Encoding::DELTA_BINARY_PACKED);
    }
    // Ids and hashes do not compress, so only text pays for zstd.
    let ids = ["run_id", "task_id", "conversation_id", "user_id"];
    let json = ["labels", "exchange", "attributes", "resource_attributes", "scores"];
    for column in ids.into_iter().chain(json).chain(["origin"]) {
        properties = properties.set_column_compression(column.into(), zstd(1)?);
    }
    Ok(properties.build())
}

pub fn write(mut sink: ColumnSink<'_, '_, Vec<u8>, Record>) -> Result<()> {
    let digest = |digest: Option<Digest>| digest.map(|digest| digest.0 as i32);
    let number = |number: Option<u64>| number.map(|number| number as i64);
    // The rows of one trace share one allocation.
    let mut trace_id = ByteArray::from("");
    sink.put(|record| {
        if trace_id.data() != record.trace_id.0 {
            trace_id = record.trace_id.0.to_vec().into();
        }
        Some(trace_id.clone())
    })?;
    sink.put(|record| Some(record.span_id.0 as i64))?;
    sink.put(|record| record.parent_id.map(|id| id.0 as i64))?;
    sink.put(|record| Some(record.start_ns as i64))?;
    sink.put(|record| Some(record.end_ns.wrapping_sub(record.start_ns) as i64))?;
    sink.put(|record| record.received_s.map(|seconds| seconds as i32))?;
    sink.put(|record| Some(record.digest as i32))?;
    sink.put(|record| Some(record.is_log))?;
    sink.put(|record| Some(record.content_dropped))?;
    // Records with equal labels mostly share them, so each is encoded once for its address.
    let mut encoded = HashMap::<*const Labels, Option<ByteArray>>::default();
    sink.put(|record| {
        let labels = &record.facts.labels;
        encoded
            .entry(Arc::as_ptr(labels))
            .or_insert_with(|| Some(serde_json::to_vec(labels).ok()?.into()))
            .clone()
    })?;
    sink.put(|record| number(record.facts.tokens.input))?;
    sink.put(|record| number(record.facts.tokens.output))?;
    sink.put(|record| number(record.facts.tokens.cache_read))?;
    sink.put(|record| number(record.facts.tokens.cache_write))?;
    sink.put(|record| number(record.facts.tokens.reasoning))?;
    sink.put(|record| digest(DigestColumns::pack(record.facts.detail).call_id))?;
    sink.put(|record| digest(DigestColumns::pack(record.facts.detail).arguments))?;
    sink.put(|record| digest(DigestColumns::pack(record.facts.detail).result))?;
    sink.put(|record| number(record.facts.response_id))?;
    sink.put_text(|record| record.facts.run_id.as_ref())?;
    sink.put_text(|record| record.facts.task_id.as_ref())?;
    sink.put_text(|record| record.facts.conversation_id.as_ref())?;
    sink.put(|record| {
        let json = &record.facts.exchange;
        if json.is_empty() { None } else { Some(ByteArray::from(json.clone())) }
    })?;
    sink.put(|record| number(record.facts.tokens.nano_usd))?;
    sink.put_text(|record| record.facts.user_id.as_ref())?;
    sink.put_text(|record| record.facts.attributes.as_ref())?;
    let mut encoded = HashMap::<*const RunAttributes, ByteArray>::default();
    sink.put(|record| {
        let attributes = record.facts.resource_attributes.as_ref()?;
        let json =
            encoded.entry(Arc::as_ptr(attributes)).or_insert_with(|| attributes.encode().into_bytes().into());
        Some(json.clone())
    })?;
    sink.put_text(|record| record.facts.encoded_scores())?;
    sink.put(|record| (!record.facts.ids.is_empty()).then(|| ByteArray::from(record.facts.ids.clone())))?;
    sink.put(|record| Some(ByteArray::from(record.otlp.as_ref()?.origin.clone())))?;
    sink.put(|record| match &record.otlp.as_ref()?.body {
        StoredBody::Plain(cell) => Some(ByteArray::from(cell.clone())),
        // The segment's writer has replaced these with pointers.
        StoredBody::Packed(..) | StoredBody::Long(_) => None,
    })
}

/// Finds a row group's columns by name.
struct ColumnFinder<F> {
    open: F,
    rows: usize,
}

impl<F: Fn(&str) -> Result<Option<ColumnReader>>> ColumnFinder<F> {
    /// A column that the segment's format did not have yet is all nulls.
    fn get<C: Cell>(&self, name: &str) -> Result<Cells<C>> {
        match (self.open)(name)? {
            Some(column) => Cells::read(column, self.rows),
            None => Ok(Cells::nulls()),
        }
    }
}

pub fn read(
    open: impl Fn(&str) -> Result<Option<ColumnReader>>,
    rows: usize,
    projection: Projection,
    labels_cache: &mut LabelsCache,
) -> Result<Vec<Record>> {
    let source = ColumnFinder { open, rows };
    let mut trace_id = source.get::<ByteArray>("trace_id")?;
    let mut span_id = source.get::<i64>("span_id")?;
    let mut parent_id = source.get::<i64>("parent_id")?;
    let mut start_ns = source.get::<i64>("start_ns")?;
    let mut duration_ns = source.get::<i64>("duration_ns")?;
    let mut received_s = source.get::<i32>("received_s")?;
    let mut digest = source.get::<i32>("digest")?;
    let mut is_log = source.get::<bool>("is_log")?;
    let mut content_dropped = source.get::<bool>("content_dropped")?;
    let mut labels = source.get::<ByteArray>("labels")?;
    let mut input_tokens = source.get::<i64>("input_tokens")?;
    let mut output_tokens = source.get::<i64>("output_tokens")?;
    let mut cached_tokens = source.get::<i64>("cached_tokens")?;
    let mut cache_write_tokens = source.get::<i64>("cache_write_tokens")?;
    let mut reasoning_tokens = source.get::<i64>("reasoning_tokens")?;
    let mut call_id = source.get::<i32>("call_id")?;
    let mut arguments = source.get::<i32>("arguments")?;
    let mut result = source.get::<i32>("result")?;
    let mut response_id = source.get::<i64>("response_id")?;
    let mut run_id = source.get::<ByteArray>("run_id")?;
    let mut task_id = source.get::<ByteArray>("task_id")?;
    let mut conversation_id = source.get::<ByteArray>("conversation_id")?;
    let mut exchange = source.get::<ByteArray>("exchange")?;
    let mut nano_usd = source.get::<i64>("nano_usd")?;
    let mut user_id = source.get::<ByteArray>("user_id")?;
    let mut attributes = source.get::<ByteArray>("attributes")?;
    let mut resource_attributes = source.get::<ByteArray>("resource_attributes")?;
    let mut scores = source.get::<ByteArray>("scores")?;
    let mut ids = source.get::<ByteArray>("ids")?;
    let mut otlp_columns = match projection {
        Projection::Facts => None,
        Projection::FactsAndOtlp => {
            Some((source.get::<ByteArray>("origin")?, source.get::<ByteArray>("body")?))
        }
    };

    let number = |cells: &mut Cells<i64>| cells.take().map(|number| number as u64);
    let hash = |cells: &mut Cells<i32>| cells.take().map(|hash| Digest(hash as u32));
    let name = |cells: &mut Cells<ByteArray>| cells.take().and_then(|text| Name::from_utf8(text.data()).ok());
    let bytes = |cells: &mut Cells<ByteArray>| cells.take().map(into_bytes);
    // Rows with equal labels point at one dictionary entry, so its address finds them decoded without hashing the
    // JSON. The map holds on to the entry, so that no other can get that address.
    let mut by_address = HashMap::<*const u8, (ByteArray, Arc<Labels>)>::default();
    // The rows of a trace mostly have one resource, so the last one is enough to remember.
    let mut last_resource: Option<(ByteArray, Arc<RunAttributes>)> = None;
    let mut records = Vec::with_capacity(rows);
    let mut read_row = || {
        let json = labels.take()?;
        let labels = match by_address.get(&json.data().as_ptr()) {
            Some((_, labels)) => labels.clone(),
            None => {
                let labels = labels_cache.decode(json.data()).ok()?;
                by_address.insert(json.data().as_ptr(), (json, labels.clone()));
                labels
            }
        };
        let resource_attributes = match (resource_attributes.take(), &last_resource) {
            (None, _) => None,
            (Some(json), Some((last, decoded))) if std::ptr::eq(json.data(), last.data()) => {
                Some(decoded.clone())
            }
            (Some(json), _) => {
                let decoded = labels_cache.resource_attributes(json.data()).ok()?;
                last_resource = Some((json, decoded.clone()));
                Some(decoded)
            }
        };
        let start_ns = number(&mut start_ns)?;
        let digests = DigestColumns {
            call_id: hash(&mut call_id),
            arguments: hash(&mut arguments),
            result: hash(&mut result),
        };
        records.push(Record {
            trace_id: TraceId(trace_id.take()?.data().try_into().ok()?),
            span_id: SpanId(number(&mut span_id)?),
            parent_id: number(&mut parent_id).map(SpanId),
            start_ns,
            end_ns: start_ns.wrapping_add(number(&mut duration_ns)?),
            received_s: received_s.take().map(|seconds| seconds as u32),
            digest: digest.take()? as u32,
            is_log: is_log.take()?,
            content_dropped: content_dropped.take()?,
            cut_from: None,
            facts: Facts {
                detail: digests.unpack(labels.role),
                labels,
                tokens: Tokens {
                    input: number(&mut input_tokens),
                    output: number(&mut output_tokens),
                    cache_read: number(&mut cached_tokens),
                    cache_write: number(&mut cache_write_tokens),
                    reasoning: number(&mut reasoning_tokens),
                    nano_usd: number(&mut nano_usd),
                },
                response_id: number(&mut response_id),
                run_id: name(&mut run_id),
                task_id: name(&mut task_id),
                conversation_id: name(&mut conversation_id),
                user_id: name(&mut user_id),
                attributes: attributes.take().and_then(|json| Some(json.as_utf8().ok()?.into())),
                resource_attributes,
                scores: match scores.take() {
                    Some(json) => serde_json::from_slice(json.data()).ok()?,
                    None => Vec::new(),
                },
                exchange: bytes(&mut exchange).unwrap_or_default(),
                ids: bytes(&mut ids).unwrap_or_default(),
            },
            otlp: match &mut otlp_columns {
                Some((origin, body)) => Some(Box::new(EncodedOtlp {
                    origin: bytes(origin)?,
                    body: StoredBody::Plain(bytes(body)?),
                })),
                None => None,
            },
        });
        Some(())
    };
    for _ in 0..rows {
        read_row().context("a row is malformed")?;
    }
    Ok(records)
}
