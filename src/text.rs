//! Short strings, and text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A tool, agent, version or other short name. Up to 24 bytes need no allocation.
pub type Name = compact_str::CompactString;

/// Reads UTF-8, or UTF-16 with a byte-order mark.
pub fn read_file(path: &Path) -> Result<String> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| {
            DecodeReaderBytesBuilder::new().strip_bom(true).build(file).read_to_string(&mut text)
        })
        .with_context(|| format!("cannot read {} as text (UTF-8 or UTF-16)", path.display()))?;
    Ok(text)
}
