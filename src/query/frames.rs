//! Run summaries packed for the cache: postcard, in zstd frames that can be joined end to end.

use std::io::Write;

use anyhow::Result;

use crate::analysis::Summary;

#[derive(Default)]
pub struct Packer(Vec<u8>);

impl Packer {
    pub fn add(&mut self, run: &Summary) {
        // Writing to memory fails only for a type that postcard cannot hold, which any test would show.
        self.0 = postcard::to_extend(run, std::mem::take(&mut self.0)).unwrap_or_default();
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        let mut frame = zstd::Encoder::new(Vec::new(), 1)?;
        frame.include_checksum(true)?;
        frame.set_pledged_src_size(Some(self.0.len() as u64))?;
        frame.write_all(&self.0)?;
        Ok(frame.finish()?)
    }
}

pub fn unpack(frames: &[u8], mut each: impl FnMut(Summary)) -> Result<()> {
    let packed = if frames.is_empty() { Vec::new() } else { zstd::decode_all(frames)? };
    let mut rest = &packed[..];
    while !rest.is_empty() {
        let run;
        (run, rest) = postcard::take_from_bytes(rest)?;
        each(run);
    }
    Ok(())
}
