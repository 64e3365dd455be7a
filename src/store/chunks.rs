//! Content cut into chunks, so that what repeats is kept once.
//!
//! Each model call of a long run repeats the run's whole history. FastCDC chooses its cuts by the bytes around them, so
//! equal stretches give equal chunks wherever they lie, and a content becomes a list of chunk numbers:
//!
//! ```text
//! turn 1    0 1 2
//! turn 2    3 1 4 5        3 is the start of the span, with other lengths in it
//! turn 3    6 1 4 7 8      2 and 5 were the ends of the earlier histories
//! ```
//!
//! The chunks lie in compressed blocks, in the order of their numbers. Numbers hold within one frame of the log or one
//! segment. So no file needs another, and a segment that is rewritten keeps only the chunks that its records list.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use fastcdc::v2020::FastCDC;
use foldhash::HashMap;
use prost::encoding::{decode_varint, encode_varint};
use siphasher::sip128::SipHasher13;

use super::block::{self, BLOCK_BYTES, BodyBlock};
use super::proto::Packed;

/// Every span adds a new first and last chunk, so large chunks waste space, and small ones make long lists.
const MIN_CHUNK_BYTES: usize = 512;
const USUAL_CHUNK_BYTES: usize = 2 << 10;
const MAX_CHUNK_BYTES: usize = 16 << 10;

/// Blocks of one frame or segment, each under the number of its first chunk.
pub type ChunkBlocks = BTreeMap<u32, Arc<BodyBlock>>;

/// One content, as the chunks that it is made of.
#[derive(Debug, Clone, PartialEq)]
pub struct ChunkList {
    /// As varints. A long run has a million of them.
    pub numbers: Bytes,
    pub blocks: Arc<ChunkBlocks>,
}

impl ChunkList {
    pub fn join(&self) -> Result<Vec<u8>> {
        let chunks = numbers_in(&self.numbers).map(|number| Ok(&self.chunk(number)?[..]));
        Ok(chunks.collect::<Result<Vec<_>>>()?.concat())
    }

    /// About the size of the content, without unpacking it.
    pub fn estimated_bytes(&self) -> usize {
        numbers_in(&self.numbers).count() * USUAL_CHUNK_BYTES
    }

    fn chunk(&self, number: u32) -> Result<&Bytes> {
        let (first, block) = self.blocks.range(..=number).next_back().context("a chunk is missing")?;
        block.body(number - first)
    }
}

pub fn numbers_in(mut varints: &[u8]) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        if varints.is_empty() { None } else { decode_varint(&mut varints).ok().map(|number| number as u32) }
    })
}

/// The new number of each chunk that was copied, by the address of its [`ChunkBlocks`] and its old number. It holds
/// only for as long as those lists live.
pub type CopiedChunks = HashMap<(usize, u32), u32>;

/// Collects the distinct chunks of one frame or segment.
pub struct ChunkWriter {
    /// Its key is random, so no sender can make two chunks pass for one.
    hasher: SipHasher13,
    numbers_by_hash: HashMap<u128, u32>,
    blocks: Vec<Result<Packed>>,
    /// The chunks that are in no block yet, as length-delimited fields.
    waiting: Vec<u8>,
    waiting_count: u32,
    distinct_bytes: u64,
}

impl ChunkWriter {
    pub fn new() -> Self {
        Self {
            hasher: SipHasher13::new_with_key(&rand::random()),
            numbers_by_hash: HashMap::default(),
            blocks: Vec::new(),
            waiting: Vec::new(),
            waiting_count: 0,
            distinct_bytes: 0,
        }
    }

    /// The size of all chunks so far, unpacked.
    pub fn distinct_bytes(&self) -> u64 {
        self.distinct_bytes
    }

    /// Gives the numbers of the content's chunks.
    pub fn add(&mut self, content: &[u8]) -> Bytes {
        let mut numbers = Vec::new();
        for cut in FastCDC::new(content, MIN_CHUNK_BYTES, USUAL_CHUNK_BYTES, MAX_CHUNK_BYTES) {
            encode_varint(self.add_chunk(&content[cut.offset..][..cut.length]).into(), &mut numbers);
        }
        numbers.into()
    }

    /// As [`Self::add`], for content from another file. Each of its distinct chunks is read once, so this costs what
    /// the content takes there and not what was sent.
    pub fn copy(&mut self, list: &ChunkList, copied: &mut CopiedChunks) -> Result<Bytes> {
        let source = Arc::as_ptr(&list.blocks).addr();
        let mut numbers = Vec::with_capacity(list.numbers.len());
        for old in numbers_in(&list.numbers) {
            let new = match copied.get(&(source, old)) {
                Some(&new) => new,
                None => {
                    let new = self.add_chunk(list.chunk(old)?);
                    copied.insert((source, old), new);
                    new
                }
            };
            encode_varint(new.into(), &mut numbers);
        }
        Ok(numbers.into())
    }

    pub fn finish(mut self) -> Result<Vec<Packed>> {
        if self.waiting_count > 0 {
            self.close_block();
        }
        self.blocks.into_iter().collect()
    }

    fn add_chunk(&mut self, chunk: &[u8]) -> u32 {
        let next = self.numbers_by_hash.len() as u32;
        let number = *self.numbers_by_hash.entry(self.hasher.hash(chunk).as_u128()).or_insert(next);
        if number == next {
            block::put_item(chunk, &mut self.waiting);
            self.waiting_count += 1;
            self.distinct_bytes += chunk.len() as u64;
            if self.waiting.len() >= BLOCK_BYTES {
                self.close_block();
            }
        }
        number
    }

    fn close_block(&mut self) {
        self.blocks.push(block::pack(&self.waiting, std::mem::take(&mut self.waiting_count)));
        self.waiting.clear();
    }
}

/// The number of the first chunk of each block, from the blocks' counts of chunks.
pub fn first_numbers(counts: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut next = 0_u32;
    let mut firsts = Vec::new();
    for count in counts {
        firsts.push(next);
        next = next.saturating_add(count);
    }
    firsts
}

/// `packed` are all the blocks of one writer.
pub fn all_blocks(packed: Vec<Packed>) -> Arc<ChunkBlocks> {
    let firsts = first_numbers(packed.iter().map(|block| block.count));
    let blocks = packed.into_iter().map(|block| Arc::new(BodyBlock::new(block)));
    Arc::new(firsts.into_iter().zip(blocks).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::{RngCore, SeedableRng};

    use super::*;

    fn noise(bytes: usize) -> Vec<u8> {
        let mut noise = vec![0; bytes];
        rand_chacha::ChaCha8Rng::seed_from_u64(1).fill_bytes(&mut noise);
        noise
    }

    fn lists(writer: ChunkWriter, numbers: Vec<Bytes>) -> Vec<ChunkList> {
        let blocks = all_blocks(writer.finish().unwrap());
        numbers.into_iter().map(|numbers| ChunkList { numbers, blocks: blocks.clone() }).collect()
    }

    #[test]
    fn a_growing_history_is_kept_once_though_it_moves() {
        let history = noise(3_000_000);
        let mut writer = ChunkWriter::new();
        for turn in 1..=10 {
            writer.add(&[&vec![b'x'; turn], &history[..turn * 300_000]].concat());
        }
        assert!((3_000_000..3_150_000).contains(&writer.distinct_bytes()), "{}", writer.distinct_bytes());
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(12))]

        #[test]
        fn contents_come_back_byte_for_byte_also_from_a_copy(
            stretches in prop::collection::vec((0..1_200_000_usize, 0..400_000_usize), 1..8),
        ) {
            let noise = noise(1_600_000);
            let contents: Vec<_> = stretches.iter().map(|&(start, bytes)| &noise[start..][..bytes]).collect();
            let mut writer = ChunkWriter::new();
            let numbers = contents.iter().map(|content| writer.add(content)).collect();
            let written = lists(writer, numbers);

            let (mut writer, mut copied) = (ChunkWriter::new(), CopiedChunks::default());
            let numbers = written.iter().rev().map(|list| writer.copy(list, &mut copied).unwrap()).collect();
            let copies = lists(writer, numbers);

            for ((content, list), copy) in contents.iter().zip(&written).zip(copies.iter().rev()) {
                prop_assert!(list.join().unwrap() == *content && copy.join().unwrap() == *content);
            }
        }
    }
}
