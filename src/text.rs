//! Short strings, and text files as people save them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// A tool, agent, version or other short name. Up to 24 bytes need no allocation.
pub type Name = compact_str::CompactString;

/// Gives UTF-16 that has a byte-order mark as UTF-8, and any other bytes as they are. A leading mark is dropped.
pub fn decode_to_utf8(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).build(reader)
}

/// For bytes that are UTF-8 already.
pub fn strip_byte_order_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// Reads UTF-8, or UTF-16 with a byte-order mark.
pub fn read_file(path: &Path) -> Result<String> {
    let mut text = String::new();
    File::open(path)
        .and_then(|file| decode_to_utf8(file).read_to_string(&mut text))
        .with_context(|| format!("cannot read {} as text (UTF-8 or UTF-16)", path.display()))?;
    Ok(text)
}
