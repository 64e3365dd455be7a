//! Compressed bodies, inflated no further than a limit.
//!
//! HTTP's `deflate` is meant to have a zlib header, but some senders leave it out. Both are taken, since a sender drops
//! a refused batch for good.

use std::borrow::Cow;
use std::io::{self, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use super::status::{Reason, Refusal};

pub const ACCEPTED: &str = "identity,gzip,deflate,zstd";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Compression {
    None,
    Gzip,
    Deflate,
    Zstd,
}

impl Compression {
    pub fn named(name: &[u8]) -> Result<Self, Refusal> {
        match &name.trim_ascii().to_ascii_lowercase()[..] {
            b"" | b"identity" | b"none" => Ok(Self::None),
            b"gzip" | b"x-gzip" => Ok(Self::Gzip),
            b"deflate" | b"zlib" => Ok(Self::Deflate),
            b"zstd" => Ok(Self::Zstd),
            _ => Err(Refusal::new(Reason::Unsupported, "compress with gzip, deflate or zstd, or not at all")),
        }
    }

    pub fn inflate(self, bytes: &[u8], max_bytes: usize) -> Result<Cow<'_, [u8]>, Refusal> {
        let read = |decoder: &mut dyn Read| -> io::Result<Vec<u8>> {
            // Pages that are never written cost nothing, while growing would copy.
            let mut inflated = Vec::with_capacity(max_bytes + 1);
            decoder.take(max_bytes as u64 + 1).read_to_end(&mut inflated)?;
            Ok(inflated)
        };
        if bytes.is_empty() {
            return Ok(bytes.into());
        }
        let inflated = match self {
            Self::None => return Ok(bytes.into()),
            Self::Gzip => read(&mut MultiGzDecoder::new(bytes)),
            Self::Deflate if has_zlib_header(bytes) => read(&mut ZlibDecoder::new(bytes)),
            Self::Deflate => read(&mut DeflateDecoder::new(bytes)),
            Self::Zstd => zstd::Decoder::with_buffer(bytes).and_then(|mut decoder| read(&mut decoder)),
        };
        match inflated {
            Ok(inflated) if inflated.len() > max_bytes => Err(Refusal::too_large()),
            Ok(inflated) => Ok(inflated.into()),
            Err(error) => Err(Refusal::new(Reason::Malformed, format!("cannot inflate the body: {error}"))),
        }
    }
}

/// By RFC 1950, it names method 8, and its two bytes are a multiple of 31.
fn has_zlib_header(bytes: &[u8]) -> bool {
    let [method, flags, ..] = *bytes else { return false };
    method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
}
