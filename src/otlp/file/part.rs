//! A piece of a file that decodes alone, on any thread.

use std::fmt;
use std::io::{self, Read};

use super::format::is_zstd;
use crate::otlp::error::Error;
use crate::otlp::types::Export;
use crate::otlp::{json, protobuf};

/// A part is closed at the first boundary past this size.
pub const PART_BYTES: usize = 1 << 20;

/// The most that one line, message or resource may take.
pub const MAX_PART_BYTES: usize = 1 << 30;

#[derive(Debug)]
pub struct FilePart {
    position: Position,
    /// `None` for a line that is not JSON.
    bytes: Option<Vec<u8>>,
}

/// Where a part starts. Each format has its own way to count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// In JSON text.
    Line(usize),
    /// In a length-prefixed file.
    Message(usize),
    /// In plain protobuf.
    Byte(u64),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnreadablePart {
    pub position: Position,
    pub reason: String,
}

impl FilePart {
    pub(super) fn new(position: Position, bytes: Vec<u8>) -> Self {
        Self { position, bytes: Some(bytes) }
    }

    pub(super) fn not_json(line: usize) -> Self {
        Self { position: Position::Line(line), bytes: None }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    pub fn decode(self) -> Result<Export, UnreadablePart> {
        let position = self.position;
        let unreadable = |reason: String| UnreadablePart { position, reason };
        let Some(mut bytes) = self.bytes else { return Err(unreadable("not a JSON object".into())) };
        if matches!(position, Position::Message(_)) && is_zstd(&bytes) {
            bytes = inflate(&bytes).map_err(|error| unreadable(format!("cannot inflate it: {error}")))?;
        }
        let is_json = match position {
            Position::Line(_) => true,
            Position::Message(_) => bytes.starts_with(b"{"),
            Position::Byte(_) => false,
        };
        if !is_json {
            let decoded = protobuf::decode(&bytes, protobuf::signal_of(&bytes));
            return decoded.map_err(|error| unreadable(error.to_string()));
        }
        match json::decode_saved(&bytes) {
            Ok(Some(export)) => Ok(export),
            Ok(None) => Err(unreadable("JSON with no OTLP, Jaeger or Tempo data in it".into())),
            Err(error) => {
                Err(UnreadablePart { position: position.of_error(&error), reason: error.to_string() })
            }
        }
    }
}

impl Position {
    /// Where in the file the error lies, for a part that starts here.
    fn of_error(self, error: &Error) -> Self {
        match (self, error) {
            (Self::Line(first), Error::Json { line, .. }) => Self::Line(first + line - 1),
            _ => self,
        }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Message(number) => write!(f, "message {number}"),
            Self::Byte(offset) => write!(f, "byte {offset}"),
        }
    }
}

pub fn too_large() -> io::Error {
    io::Error::other(format!("a single line or message is over the limit of {} GiB", MAX_PART_BYTES >> 30))
}

fn inflate(message: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zstd::Decoder::with_buffer(message)?.take(MAX_PART_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_PART_BYTES { Err(too_large()) } else { Ok(bytes) }
}
