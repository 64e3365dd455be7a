//! A segment: one Parquet file of records sorted by trace key, with an index before its footer.
//!
//! No trace crosses a row group. The index has a checksum for each group's narrow and wide part and
//! for each block of content that follows the groups; the manifest has one for the tail (index and
//! footer). So no damaged byte is ever decoded.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes};
use foldhash::HashMap;
use parquet::column::reader::get_column_reader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{KeyValue, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use prost::Message;
use serde::{Deserialize, Serialize};

use super::batch::KnownLabels;
use super::block::{Block, Pointer};
use super::index::{IndexBuilder, SourceStats, agent_hashes};
use super::proto::{BlockPlace, Packed, RowGroup};
use super::reading::NormaliserStamp;
use super::record::StoredBody;
use super::table::ColumnSink;
use super::{Index, Projection, Record, columns};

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
    /// See `Source::made_from`. Only the manifest has it, not the footer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub made_from: Vec<String>,
    #[serde(flatten)]
    pub stats: SourceStats,
}

impl SegmentInfo {
    pub fn recover(name: &str, file: &Bytes) -> Result<Self> {
        let footer = ParquetMetaDataReader::new().parse_and_finish(file)?;
        let mut pairs = footer.file_metadata().key_value_metadata().into_iter().flatten();
        let json = pairs.find(|pair| pair.key == FOOTER_KEY).and_then(|pair| pair.value.as_deref());
        serde_json::from_str::<Self>(json.context("it is not a segment")?)?.completed(name, file)
    }

    fn completed(self, name: &str, file: &[u8]) -> Result<Self> {
        let tail = file.get(self.tail_start as usize..).context("it is cut short")?;
        Ok(Self { name: name.into(), bytes: file.len() as u64, tail_crc: crc32fast::hash(tail), ..self })
    }
}

pub struct SegmentWriter {
    file: SerializedFileWriter<Vec<u8>>,
    builder: IndexBuilder,
    group: Vec<Record>,
    group_bytes: usize,
    group_traces: u32,
    blocks: Vec<Arc<Block>>,
    /// By address.
    block_numbers: HashMap<usize, usize>,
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
        })
    }

    /// Takes all the whole records of one trace key. Keys must come in rising order.
    pub fn add(&mut self, trace: impl IntoIterator<Item = Record>) -> Result<()> {
        let before = self.group.len();
        self.group.extend(trace);
        for otlp in self.group[before..].iter_mut().flat_map(|record| &mut record.otlp) {
            match &otlp.body {
                StoredBody::Plain(body) => self.group_bytes += body.len(),
                StoredBody::Packed(block, item) => {
                    let number = *self.block_numbers.entry(Arc::as_ptr(block).addr()).or_insert_with(|| {
                        self.blocks.push(block.clone());
                        self.blocks.len() - 1
                    });
                    otlp.body = StoredBody::Plain(Pointer { block: number, item: *item }.encode());
                }
            }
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
        let middle = group.close()?.column(columns::FIRST_WIDE_COLUMN).byte_range().0 as usize;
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
            let (Packed { count, bytes, zstd }, start) = (&block.packed, self.file.bytes_written() as u64);
            let (end, crc) = (start + zstd.len() as u64, crc32fast::hash(zstd));
            self.file.write_all(zstd)?;
            self.builder.index.blocks.push(BlockPlace { start, end, crc, count: *count, bytes: *bytes });
        }
        let index = self.builder.index.encode_to_vec();
        let (tail_start, index_bytes) = (self.file.bytes_written() as u64, index.len() as u64);
        let info = SegmentInfo {
            tail_start,
            index_bytes,
            normaliser,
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

/// A segment's index and footer.
pub struct Tail {
    pub index: Index,
    footer: Bytes,
}

impl Tail {
    pub fn decode(info: &SegmentInfo, mut tail: Bytes) -> Result<Self> {
        let sound = crc32fast::hash(&tail) == info.tail_crc && info.index_bytes <= tail.len() as u64;
        ensure!(sound, "its index fails its checksum");
        let index = Index::decode(tail.split_to(info.index_bytes as usize))?;
        Ok(Self { index, footer: Bytes::copy_from_slice(&tail) })
    }

    pub fn decoder(&self) -> Result<GroupDecoder> {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&self.footer)?;
        Ok(GroupDecoder { metadata, labels: KnownLabels::default() })
    }
}

impl RowGroup {
    pub fn range(&self, projection: Projection) -> Range<u64> {
        self.start..if projection == Projection::FactsAndOtlp { self.end } else { self.middle }
    }

    /// `content` is the bytes of [`RowGroup::range`].
    pub fn check(&self, content: &[u8]) -> Result<()> {
        let (narrow, wide) =
            content.split_at_checked((self.middle - self.start) as usize).context("it is cut short")?;
        let sound = crc32fast::hash(narrow) == self.narrow_crc
            && (wide.is_empty() || crc32fast::hash(wide) == self.wide_crc);
        ensure!(sound, "the row group at byte {} fails its checksum", self.start);
        Ok(())
    }
}

impl BlockPlace {
    /// `zstd` is the bytes from `start` to `end`.
    pub fn open(&self, zstd: Bytes) -> Result<Block> {
        ensure!(crc32fast::hash(&zstd) == self.crc, "the content at byte {} fails its checksum", self.start);
        Ok(Block::new(Packed { count: self.count, bytes: self.bytes, zstd }))
    }
}

pub struct GroupDecoder {
    metadata: ParquetMetaData,
    labels: KnownLabels,
}

impl GroupDecoder {
    pub fn decode(
        &mut self,
        number: usize,
        group: &RowGroup,
        content: Bytes,
        projection: Projection,
    ) -> Result<Vec<Record>> {
        group.check(&content)?;
        let layout = self.metadata.row_groups().get(number).context("its footer lacks a row group")?;
        let (window, rows) = (Arc::new(Window { start: group.start, content }), layout.num_rows() as usize);
        let open = |name: &str| {
            let Some(column) = layout.columns().iter().find(|column| column.column_descr().name() == name)
            else {
                return Ok(None);
            };
            let pages = SerializedPageReader::new(window.clone(), column, rows, None)?;
            Ok(Some(get_column_reader(column.column_descr_ptr(), Box::new(pages))))
        };
        columns::read(open, rows, projection, &mut self.labels)
    }
}

/// A fetched part of a file, addressed as the whole file is.
struct Window {
    start: u64,
    content: Bytes,
}

impl Window {
    fn from(&self, start: u64, at_least: usize) -> Result<Bytes, ParquetError> {
        let offset = start.checked_sub(self.start).filter(|_| start + at_least as u64 <= self.len());
        let offset = offset.ok_or_else(|| ParquetError::EOF("a page lies outside its row group".into()))?;
        Ok(self.content.slice(offset as usize..))
    }
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.start + self.content.len() as u64
    }
}

impl ChunkReader for Window {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.from(start, 0)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.from(start, length)?.slice(..length))
    }
}
