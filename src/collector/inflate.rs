//! Compressed bodies, inflated no further than a limit.
//!
//! HTTP's `deflate` is meant to have a zlib header, but some senders leave it out. Both are taken, since a sender drops
//! a refused batch for good.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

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

    /// `None` when it inflates to more than `max_bytes`.
    pub fn inflate(self, bytes: &[u8], max_bytes: usize) -> Result<Option<Cow<'_, [u8]>>, Refusal> {
        if bytes.is_empty() || self == Self::None {
            return Ok(Some(bytes.into()));
        }
        // Pages that are never written cost nothing, while growing would copy.
        let mut inflated = Vec::with_capacity(max_bytes + 1);
        self.reader(bytes)
            .and_then(|reader| reader.take(max_bytes as u64 + 1).read_to_end(&mut inflated))
            .map_err(|error| cannot_inflate(&error))?;
        Ok((inflated.len() <= max_bytes).then(|| inflated.into()))
    }

    pub fn reader<'a>(self, mut body: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::None => Box::new(body),
            Self::Gzip => Box::new(MultiGzDecoder::new(body)),
            Self::Deflate if has_zlib_header(body.fill_buf()?) => Box::new(ZlibDecoder::new(body)),
            Self::Deflate => Box::new(DeflateDecoder::new(body)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(body)?),
        })
    }
}

pub fn cannot_inflate(error: &io::Error) -> Refusal {
    Refusal::new(Reason::Malformed, format!("cannot inflate the body: {error}"))
}

/// By RFC 1950, it names method 8, and its two bytes are a multiple of 31.
fn has_zlib_header(bytes: &[u8]) -> bool {
    let [method, flags, ..] = *bytes else { return false };
    method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
}
