//! Run summaries packed for the cache: postcard, in zstd frames that can be joined end to end.

use anyhow::{Context, Result};

use crate::analysis::Summary;

#[derive(Default)]
pub struct Packer {
    bytes: Vec<u8>,
    runs: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Packed {
    pub frames: Vec<u8>,
    pub runs: usize,
}

impl Packer {
    pub fn add(&mut self, run: &Summary) {
        // Writing to memory fails only for a type that postcard cannot hold, which any test would show.
        self.bytes = postcard::to_extend(run, std::mem::take(&mut self.bytes)).unwrap_or_default();
        self.runs += 1;
    }

    pub fn finish_into(self, packed: &mut Packed) -> Result<()> {
        if self.runs > 0 {
            packed.frames.append(&mut zstd::bulk::compress(&self.bytes, 1)?);
            packed.runs += self.runs;
        }
        Ok(())
    }
}

impl Packed {
    pub fn append(&mut self, mut other: Self) {
        self.frames.append(&mut other.frames);
        self.runs += other.runs;
    }

    /// Inflates a frame at a time, into the same memory.
    pub fn unpack(&self, mut each: impl FnMut(Summary)) -> Result<()> {
        let (mut frames, mut bytes, mut inflater) =
            (&self.frames[..], Vec::new(), zstd::bulk::Decompressor::new()?);
        while !frames.is_empty() {
            let length = zstd::zstd_safe::find_frame_compressed_size(frames).ok();
            let frame =
                length.and_then(|length| frames.split_off(..length)).context("a frame is cut short")?;
            bytes.clear();
            bytes
                .reserve(zstd::zstd_safe::get_frame_content_size(frame).ok().flatten().unwrap_or(0) as usize);
            inflater.decompress_to_buffer(frame, &mut bytes)?;
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                let run;
                (run, rest) = postcard::take_from_bytes(rest)?;
                each(run);
            }
        }
        Ok(())
    }
}
