//! Follows the cells of a segment's `body` column that point to its blocks.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};
use bytes::Bytes;

use super::block::{BodyBlock, BodyPointer};
use super::chunks::{self, ChunkBlocks};
use super::long_body::LongBody;
use super::proto::{BlockPlace, ChunkNumbers, Index};
use super::record::{Record, StoredBody};

/// How a scan hands out the bodies that lie whole in blocks.
#[derive(Clone, Copy, PartialEq)]
pub enum Bodies {
    /// So that a record which is kept does not keep its block in memory.
    Copied,
    InPlace,
}

pub trait BlockSource {
    /// `None` when it is damaged, which is then noted.
    fn fetch_block(&self, place: &BlockPlace) -> Result<Option<BodyBlock>>;
    fn note_damage(&self, fault: &Error);
}

/// Serves one scan, and fetches each block once.
pub struct BodyReader<'a, S> {
    source: &'a S,
    index: &'a Index,
    bodies: Bodies,
    /// Of each of the index's `chunk_blocks`.
    first_chunks: Vec<u32>,
    /// By where they start in the file. `None` stands for a damaged one.
    fetched: BTreeMap<u64, Option<Arc<BodyBlock>>>,
}

impl<'a, S: BlockSource> BodyReader<'a, S> {
    pub fn new(source: &'a S, index: &'a Index, bodies: Bodies) -> Self {
        let first_chunks = chunks::first_numbers(index.chunk_blocks.iter().map(|block| block.count));
        Self { source, index, bodies, first_chunks, fetched: BTreeMap::new() }
    }

    /// Puts each body that lies in blocks in place of its pointer. False when a block is damaged.
    pub fn follow_pointers(&mut self, trace: &mut [Record]) -> Result<bool> {
        let mut long_bodies = Vec::new();
        for otlp in trace.iter_mut().filter_map(|record| record.otlp.as_mut()) {
            let StoredBody::Plain(cell) = &otlp.body else { continue };
            if let Some(pointer) = BodyPointer::decode(cell) {
                let Some(body) = self.body_at(&pointer)? else { return Ok(false) };
                otlp.body = StoredBody::Plain(body);
            } else if let Some(numbers) = ChunkNumbers::of_cell(cell) {
                long_bodies.push((&mut otlp.body, numbers));
            }
        }
        if long_bodies.is_empty() {
            return Ok(true);
        }
        let lists = long_bodies.iter().flat_map(|(_, numbers)| [&numbers.body, &numbers.excerpt]);
        let Some(blocks) = self.blocks_with(lists.flat_map(|list| chunks::numbers_in(list)))? else {
            return Ok(false);
        };
        for (body, numbers) in long_bodies {
            *body = StoredBody::Long(Arc::new(LongBody::new(numbers, &blocks)));
        }
        Ok(true)
    }

    fn body_at(&mut self, pointer: &BodyPointer) -> Result<Option<Bytes>> {
        let (source, bodies) = (self.source, self.bodies);
        let Some(block) = self.block(self.index.blocks.get(pointer.block))? else { return Ok(None) };
        let body = block.body(pointer.item).inspect_err(|fault| source.note_damage(fault)).ok();
        Ok(body.map(|body| match bodies {
            Bodies::Copied => Bytes::copy_from_slice(body),
            Bodies::InPlace => body.clone(),
        }))
    }

    /// The blocks that hold these chunks. They stay packed until a chunk is asked for.
    fn blocks_with(&mut self, numbers: impl Iterator<Item = u32>) -> Result<Option<Arc<ChunkBlocks>>> {
        let mut is_needed = vec![false; self.first_chunks.len()];
        for number in numbers {
            if let Some(position) = self.first_chunks.partition_point(|first| *first <= number).checked_sub(1)
            {
                is_needed[position] = true;
            }
        }
        let mut blocks = ChunkBlocks::new();
        for position in (0..is_needed.len()).filter(|position| is_needed[*position]) {
            let first = self.first_chunks[position];
            let Some(block) = self.block(self.index.chunk_blocks.get(position))? else { return Ok(None) };
            blocks.insert(first, block.clone());
        }
        Ok(Some(Arc::new(blocks)))
    }

    fn block(&mut self, place: Option<&BlockPlace>) -> Result<Option<&Arc<BodyBlock>>> {
        let Some(place) = place else {
            self.source.note_damage(&anyhow!("it lacks a block of content"));
            return Ok(None);
        };
        let block = match self.fetched.entry(place.start) {
            Entry::Occupied(fetched) => fetched.into_mut(),
            Entry::Vacant(slot) => slot.insert(self.source.fetch_block(place)?.map(Arc::new)),
        };
        Ok(block.as_ref())
    }
}
