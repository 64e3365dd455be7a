//! A long span or log record as the store keeps it: in chunks, with its excerpt.

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use prost::Message;

use super::chunks::{ChunkBlocks, ChunkList, ChunkWriter, CopiedChunks};
use super::proto::ChunkNumbers;

/// A body of this size is long. Shorter ones repeat little, or lie near enough to each other for zstd to see it.
pub const LONG_BODY_BYTES: usize = 32 << 10;

/// Starts a cell of the `body` column that holds [`ChunkNumbers`]. No protobuf message starts with this byte.
const CHUNKS_MARK: u8 = 1;

#[derive(Debug, Clone, PartialEq)]
pub struct LongBody {
    pub body: Content,
    /// An encoded `Excerpt`, unless the body is as quick to read.
    pub excerpt: Option<Content>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Chunks(ChunkList),
    /// An excerpt that was just derived again, or a body from format 1.
    Whole(Bytes),
}

impl Content {
    /// `None` when a chunk is damaged.
    pub fn bytes(&self) -> Option<Cow<'_, [u8]>> {
        match self {
            Self::Chunks(list) => list.join().ok().map(Cow::Owned),
            Self::Whole(bytes) => Some(Cow::Borrowed(bytes)),
        }
    }

    pub fn estimated_bytes(&self) -> usize {
        match self {
            Self::Chunks(list) => list.estimated_bytes(),
            Self::Whole(bytes) => bytes.len(),
        }
    }

    fn write(&self, chunks: &mut ChunkWriter, copied: &mut CopiedChunks) -> Result<Bytes> {
        match self {
            Self::Chunks(list) => chunks.copy(list, copied),
            Self::Whole(bytes) => Ok(chunks.add(bytes)),
        }
    }
}

impl LongBody {
    pub fn new(numbers: ChunkNumbers, blocks: &Arc<ChunkBlocks>) -> Self {
        let content = |numbers| Content::Chunks(ChunkList { numbers, blocks: blocks.clone() });
        let excerpt = (!numbers.excerpt.is_empty()).then(|| content(numbers.excerpt));
        Self { body: content(numbers.body), excerpt }
    }
}

/// Adds the chunks of one trace to a segment's, and gives each body's cell of the `body` column.
pub fn write_all(bodies: &[Arc<LongBody>], chunks: &mut ChunkWriter) -> Result<Vec<Bytes>> {
    let mut copied = CopiedChunks::default();
    // All excerpts come first, so that `show` unpacks only their few blocks.
    let mut excerpts = Vec::with_capacity(bodies.len());
    for long in bodies {
        excerpts.push(match &long.excerpt {
            Some(excerpt) => excerpt.write(chunks, &mut copied)?,
            None => Bytes::new(),
        });
    }
    let mut cells = Vec::with_capacity(bodies.len());
    for (long, excerpt) in bodies.iter().zip(excerpts) {
        let mut cell = vec![CHUNKS_MARK];
        ChunkNumbers { body: long.body.write(chunks, &mut copied)?, excerpt }.encode(&mut cell)?;
        cells.push(cell.into());
    }
    Ok(cells)
}

impl ChunkNumbers {
    /// `None` when the cell holds something else.
    pub fn of_cell(cell: &Bytes) -> Option<Self> {
        Self::decode(cell.slice_ref(cell.strip_prefix(&[CHUNKS_MARK])?)).ok()
    }
}
