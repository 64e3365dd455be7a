//! The bodies of a large request, compressed once, while they are still in the processor's cache.
//!
//! The log and then the segment carry a block as it is, so a flush moves a sixth of the bytes. The segment's `body`
//! column then holds only a pointer, such as "block 2, item 17". A merge or a prune puts the bodies into the column.

use std::cell::RefCell;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use bytes::Bytes;
use prost::encoding::{decode_varint, encode_varint, encoded_len_varint};
use zstd::bulk::Compressor;

use super::proto::Packed;
use crate::otlp::wire::{fields, put_field};

/// A block is closed at about this size, unpacked.
pub const BLOCK_BYTES: usize = 1 << 20;
/// The field number of `Batch.bodies`.
pub const BODIES: u32 = 7;

/// No protobuf message starts with this byte, so no body does.
const POINTER_MARK: u8 = 0;

#[derive(Debug, PartialEq)]
pub struct BodyBlock {
    pub packed: Packed,
    /// Unpacked on first use; `None` if that fails.
    bodies: OnceLock<Option<Vec<Bytes>>>,
}

/// Appends a body or a chunk to those that wait for a block.
pub fn put_item(item: &[u8], waiting: &mut Vec<u8>) {
    put_field(BODIES, item, waiting);
}

/// `bodies` are `count` items from [`put_item`].
pub fn pack(bodies: &[u8], count: u32) -> Result<Packed> {
    thread_local!(static COMPRESSOR: RefCell<Option<Compressor<'static>>> = const { RefCell::new(None) });
    let zstd = COMPRESSOR.with_borrow_mut(|compressor| match compressor {
        Some(compressor) => compressor.compress(bodies),
        None => compressor.insert(Compressor::new(1)?).compress(bodies),
    })?;
    Ok(Packed { count, bytes: bodies.len() as u64, zstd: zstd.into() })
}

impl BodyBlock {
    pub fn new(packed: Packed) -> Self {
        Self { packed, bodies: OnceLock::new() }
    }

    pub fn body(&self, item: u32) -> Result<&Bytes> {
        let bodies = self.bodies.get_or_init(|| self.unpack()).as_ref();
        bodies.and_then(|bodies| bodies.get(item as usize)).context("a block of content cannot be unpacked")
    }

    fn unpack(&self) -> Option<Vec<Bytes>> {
        let plain = Bytes::from(zstd::bulk::decompress(&self.packed.zstd, self.packed.bytes as usize).ok()?);
        Some(fields(&plain).map(|field| plain.slice_ref(field.content)).collect())
    }
}

/// Where a body lies among its segment's blocks.
pub struct BodyPointer {
    pub block: usize,
    pub item: u32,
}

impl BodyPointer {
    pub fn encode(&self) -> Bytes {
        let length = 1 + encoded_len_varint(self.block as u64) + encoded_len_varint(self.item.into());
        // With no spare capacity, the vector becomes `Bytes` without a second allocation.
        let mut bytes = Vec::with_capacity(length);
        bytes.push(POINTER_MARK);
        encode_varint(self.block as u64, &mut bytes);
        encode_varint(self.item.into(), &mut bytes);
        bytes.into()
    }

    /// `None` when the cell holds the body itself.
    pub fn decode(cell: &[u8]) -> Option<Self> {
        let mut rest = cell.strip_prefix(&[POINTER_MARK])?;
        let block = decode_varint(&mut rest).ok()? as usize;
        let item = decode_varint(&mut rest).ok()? as u32;
        Some(Self { block, item })
    }
}
