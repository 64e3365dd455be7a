//! Decodes the fetched parts of a segment, each after its checksum has been tested.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes};
use parquet::column::reader::get_column_reader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use prost::Message;

use super::batch_reader::LabelsCache;
use super::block::BodyBlock;
use super::columns;
use super::proto::{BlockPlace, Index, Packed, RowGroup};
use super::record::{Projection, Record};
use super::segment::SegmentInfo;

/// A segment's index and footer.
pub struct SegmentTail {
    pub index: Index,
    footer: Bytes,
}

impl SegmentTail {
    pub fn decode(info: &SegmentInfo, mut tail: Bytes) -> Result<Self> {
        let sound = crc32fast::hash(&tail) == info.tail_crc && info.index_bytes <= tail.len() as u64;
        ensure!(sound, "its index fails its checksum");
        let index = Index::decode(tail.split_to(info.index_bytes as usize))?;
        Ok(Self { index, footer: Bytes::copy_from_slice(&tail) })
    }

    pub fn decoder(&self) -> Result<GroupDecoder> {
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&self.footer)?;
        Ok(GroupDecoder { metadata, labels: LabelsCache::default() })
    }
}

impl RowGroup {
    pub fn byte_range(&self, projection: Projection) -> Range<u64> {
        match projection {
            Projection::Facts => self.start..self.middle,
            Projection::FactsAndOtlp => self.start..self.end,
        }
    }

    /// `content` is the bytes of [`RowGroup::byte_range`].
    pub fn check(&self, content: &[u8]) -> Result<()> {
        let (facts, otlp) =
            content.split_at_checked((self.middle - self.start) as usize).context("it is cut short")?;
        let sound = crc32fast::hash(facts) == self.narrow_crc
            && (otlp.is_empty() || crc32fast::hash(otlp) == self.wide_crc);
        ensure!(sound, "the row group at byte {} fails its checksum", self.start);
        Ok(())
    }
}

impl BlockPlace {
    /// `zstd` is the bytes from `start` to `end`.
    pub fn open(&self, zstd: Bytes) -> Result<BodyBlock> {
        ensure!(crc32fast::hash(&zstd) == self.crc, "the content at byte {} fails its checksum", self.start);
        Ok(BodyBlock::new(Packed { count: self.count, bytes: self.bytes, zstd }))
    }
}

pub struct GroupDecoder {
    metadata: ParquetMetaData,
    labels: LabelsCache,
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
        let rows = layout.num_rows() as usize;
        let fetched = Arc::new(FetchedRange { start: group.start, content });
        let open = |name: &str| {
            let Some(column) = layout.columns().iter().find(|column| column.column_descr().name() == name)
            else {
                return Ok(None);
            };
            let pages = SerializedPageReader::new(fetched.clone(), column, rows, None)?;
            Ok(Some(get_column_reader(column.column_descr_ptr(), Box::new(pages))))
        };
        columns::read(open, rows, projection, &mut self.labels)
    }
}

/// A fetched part of a file, addressed as the whole file is.
struct FetchedRange {
    start: u64,
    content: Bytes,
}

impl FetchedRange {
    fn rest_from(&self, start: u64, at_least: usize) -> Result<Bytes, ParquetError> {
        if start < self.start || start + at_least as u64 > self.len() {
            return Err(ParquetError::EOF("a page lies outside its row group".into()));
        }
        Ok(self.content.slice((start - self.start) as usize..))
    }
}

impl Length for FetchedRange {
    fn len(&self) -> u64 {
        self.start + self.content.len() as u64
    }
}

impl ChunkReader for FetchedRange {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.rest_from(start, 0)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.rest_from(start, length)?.slice(..length))
    }
}
