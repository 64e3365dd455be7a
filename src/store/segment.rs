//! A segment: one Parquet file of records sorted by trace key, with an index before its footer.
//!
//! ```text
//! row group 0     facts columns | OTLP columns      the index has a checksum for each half
//! row group 1     facts columns | OTLP columns
//! blocks          compressed bodies from the log    the index has a checksum for each
//! chunk blocks    the chunks of the long bodies     likewise
//! index, footer   together, the tail                the manifest has its checksum
//! ```
//!
//! So no damaged byte is ever decoded. No trace crosses a row group.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use foldhash::HashMap;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use prost::Message;
use serde::{Deserialize, Serialize};

use super::block::{BodyBlock, BodyPointer};
use super::chunks::ChunkWriter;
use super::columns;
use super::index::{IndexBuilder, agent_hashes};
use super::long_body;
use super::normaliser::NormaliserStamp;
use super::proto::{BlockPlace, LongTrace, Packed, RowGroup};
use super::record::{Record, StoredBody};
use super::stats::SourceStats;
use super::table::ColumnSink;

/// Small groups make one run or one shard cheap to read; large ones compress better.
const GROUP_ROWS: usize = 4096;
const GROUP_BYTES: usize = 4 << 20;
const USUAL_FILE_BYTES: usize = 6 << 20;
const FOOTER_KEY: &str = "tracemend.segment";

/// A manifest's entry for a segment. The footer repeats it, so that a lost manifest can be rebuilt.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SegmentInfo {
    pub name: String,
    pub bytes: u64,
    pub tail_start: u64,
    pub index_bytes: u64,
    pub tail_crc: u32,
    pub normaliser: NormaliserStamp,
    /// The size of its chunks, unpacked.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub chunk_bytes: u64,
    /// See `Source::made_from`. Only the manifest has it, not the footer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made_from: Vec<String>,
    #[serde(flatten)]
    pub stats: SourceStats,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl SegmentInfo {
    /// The entry for a file that no manifest describes. One that cannot be read gets an entry too, so that readers
    /// report it and nobody deletes it.
    pub fn recover(name: &str, file: &Bytes) -> Self {
        let unreadable = Self { name: name.into(), bytes: file.len() as u64, ..Self::default() };
        Self::from_footer(name, file).unwrap_or(unreadable)
    }

    /// Every real segment has an index.
    pub fn is_readable(&self) -> bool {
        self.index_bytes > 0
    }

    fn from_footer(name: &str, file: &Bytes) -> Result<Self> {
        let footer = ParquetMetaDataReader::new().parse_and_finish(file)?;
        let mut pairs = footer.file_metadata().key_value_metadata().into_iter().flatten();
        let json = pairs.find(|pair| pair.key == FOOTER_KEY).and_then(|pair| pair.value.as_deref());
        serde_json::from_str::<Self>(json.context("it is not a segment")?)?.completed(name, file)
    }

    /// Adds what the footer cannot hold, since it is known only once the footer is written.
    fn completed(self, name: &str, file: &[u8]) -> Result<Self> {
        let tail = file.get(self.tail_start as usize..).context("it is cut short")?;
        Ok(Self { name: name.into(), bytes: file.len() as u64, tail_crc: crc32fast::hash(tail), ..self })
    }
}

pub struct SegmentWriter {
    file: SerializedFileWriter<Vec<u8>>,
    builder: IndexBuilder,
    /// The row group that is not written yet.
    group: Vec<Record>,
    group_bytes: usize,
    group_traces: u32,
    blocks: Vec<Arc<BodyBlock>>,
    /// The position in `blocks` of each block, by its address.
    block_numbers: HashMap<usize, usize>,
    chunks: ChunkWriter,
}

impl SegmentWriter {
    pub fn new() -> Result<Self> {
        let schema = parse_message_type(columns::SCHEMA)?;
        let file = SerializedFileWriter::new(
            Vec::with_capacity(USUAL_FILE_BYTES),
            schema.into(),
            columns::properties()?.into(),
        )?;
        Ok(Self {
            file,
            builder: IndexBuilder::default(),
            group: Vec::with_capacity(GROUP_ROWS),
            group_bytes: 0,
            group_traces: 0,
            blocks: Vec::new(),
            block_numbers: HashMap::default(),
            chunks: ChunkWriter::new(),
        })
    }

    /// The size of its chunks so far, unpacked.
    pub fn chunk_bytes(&self) -> u64 {
        self.chunks.distinct_bytes()
    }

    /// Takes all the records of one trace key, with their OTLP. Keys must come in rising order.
    pub fn add(&mut self, trace: impl IntoIterator<Item = Record>) -> Result<()> {
        let before = self.group.len();
        self.group.extend(trace);
        let (mut long_bodies, mut long_cells) = (Vec::new(), Vec::new());
        for otlp in self.group[before..].iter_mut().flat_map(|record| &mut record.otlp) {
            match &otlp.body {
                StoredBody::Plain(body) => self.group_bytes += body.len(),
                StoredBody::Packed(block, item) => {
                    let number = *self.block_numbers.entry(Arc::as_ptr(block).addr()).or_insert_with(|| {
                        self.blocks.push(block.clone());
                        self.blocks.len() - 1
                    });
                    otlp.body = StoredBody::Plain(BodyPointer { block: number, item: *item }.encode());
                }
                StoredBody::Long(long) => {
                    long_bodies.push(long.clone());
                    long_cells.push(&mut otlp.body);
                }
            }
        }
        if !long_bodies.is_empty() {
            let bytes_before = self.chunks.distinct_bytes();
            for (place, cell) in
                long_cells.into_iter().zip(long_body::write_all(&long_bodies, &mut self.chunks)?)
            {
                self.group_bytes += cell.len();
                *place = StoredBody::Plain(cell);
            }
            let key = self.group[before].trace_id.key();
            self.builder
                .index
                .long_traces
                .push(LongTrace { key, chunk_bytes: self.chunk_bytes() - bytes_before });
        }
        let trace = &self.group[before..];
        self.builder.add(trace);
        self.group_traces += u32::from(!trace.is_empty());
        if self.group.len() >= GROUP_ROWS || self.group_bytes >= GROUP_BYTES {
            self.close_group()?;
        }
        Ok(())
    }

    fn close_group(&mut self) -> Result<()> {
        let start = self.file.bytes_written();
        let mut group = self.file.next_row_group()?;
        columns::write(ColumnSink { group: &mut group, rows: &self.group })?;
        let middle = group.close()?.column(columns::FIRST_OTLP_COLUMN).byte_range().0 as usize;
        self.file.flush()?;
        let written = self.file.inner();
        self.builder.index.groups.push(RowGroup {
            traces: std::mem::take(&mut self.group_traces),
            start: start as u64,
            middle: middle as u64,
            end: written.len() as u64,
            narrow_crc: crc32fast::hash(&written[start..middle]),
            wide_crc: crc32fast::hash(&written[middle..]),
            agents: agent_hashes(&self.group),
        });
        self.group.clear();
        self.group_bytes = 0;
        Ok(())
    }

    /// The file and its manifest entry, or `None` if no record was added.
    pub fn finish(
        mut self,
        name: &str,
        normaliser: NormaliserStamp,
    ) -> Result<Option<(Vec<u8>, SegmentInfo)>> {
        if !self.group.is_empty() {
            self.close_group()?;
        }
        if self.builder.stats.rows == 0 {
            return Ok(None);
        }
        for block in &self.blocks {
            self.builder.index.blocks.push(write_block(&mut self.file, &block.packed)?);
        }
        let chunk_bytes = self.chunk_bytes();
        for packed in self.chunks.finish()? {
            self.builder.index.chunk_blocks.push(write_block(&mut self.file, &packed)?);
        }
        let index = self.builder.index.encode_to_vec();
        let info = SegmentInfo {
            tail_start: self.file.bytes_written() as u64,
            index_bytes: index.len() as u64,
            normaliser,
            chunk_bytes,
            stats: self.builder.stats,
            ..Default::default()
        };
        self.file.write_all(&index)?;
        self.file.append_key_value_metadata(KeyValue::new(FOOTER_KEY.into(), serde_json::to_string(&info)?));
        let file = self.file.into_inner()?;
        let info = info.completed(name, &file)?;
        Ok(Some((file, info)))
    }
}

fn write_block(file: &mut SerializedFileWriter<Vec<u8>>, packed: &Packed) -> Result<BlockPlace> {
    let start = file.bytes_written() as u64;
    file.write_all(&packed.zstd)?;
    Ok(BlockPlace {
        start,
        end: start + packed.zstd.len() as u64,
        crc: crc32fast::hash(&packed.zstd),
        count: packed.count,
        bytes: packed.bytes,
    })
}
