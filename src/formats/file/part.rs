//! A piece of a file that decodes alone, on any thread.

use std::io::{self, Read};

use super::format::is_zstd;
use crate::formats::document;
use crate::formats::reading::{Position, Reading};
use crate::formats::record::Record;
use crate::formats::shape::opens_with_otlp;
use crate::otlp::protobuf;

/// A part is closed at the first boundary past this size.
pub const PART_BYTES: usize = 1 << 20;

const GATHERED_BYTES: usize = PART_BYTES / 4;

/// The most that one line, message or resource may take.
pub const MAX_PART_BYTES: usize = 1 << 30;

#[derive(Debug)]
pub struct FilePart {
    position: Position,
    content: Content,
}

#[derive(Debug)]
enum Content {
    /// JSON objects, or a message.
    Encoded(Vec<u8>),
    /// A line that does not start with JSON.
    Line(Vec<u8>),
    Row(Record),
    /// Why it cannot be read.
    Damaged(String),
    Several(Vec<FilePart>),
}

impl FilePart {
    pub(super) fn new(position: Position, bytes: Vec<u8>) -> Self {
        Self { position, content: Content::Encoded(bytes) }
    }

    pub(super) fn of_text(line: usize, text: &[u8]) -> Self {
        Self { position: Position::Line(line), content: Content::Line(text.to_vec()) }
    }

    pub(super) fn of_row(line: usize, row: Result<Record, String>) -> Self {
        Self { position: Position::Line(line), content: row.map_or_else(Content::Damaged, Content::Row) }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    pub fn decode(self) -> Reading {
        let mut reading = Reading::at(self.position);
        self.decode_into(&mut reading);
        reading
    }

    fn decode_into(self, reading: &mut Reading) {
        reading.position = self.position;
        match self.content {
            Content::Encoded(bytes) => decode_bytes(bytes, self.position, reading),
            Content::Line(text) => document::read_line(&text, reading),
            Content::Row(row) => document::read_row(row, reading),
            Content::Damaged(reason) => reading.add_problem(reason, false),
            Content::Several(parts) => parts.into_iter().for_each(|part| part.decode_into(reading)),
        }
    }
}

/// Joins the parts of a text file that are single records. Storing each alone would take twice the time.
#[derive(Default)]
pub(super) struct Gatherer {
    parts: Vec<FilePart>,
    bytes: usize,
}

impl Gatherer {
    /// Gives a part once there is one to decode.
    pub fn add(&mut self, part: FilePart) -> Option<FilePart> {
        let content_bytes = match &part.content {
            Content::Encoded(json) if json.len() >= GATHERED_BYTES || opens_with_otlp(json) => {
                return Some(part);
            }
            Content::Encoded(text) | Content::Line(text) => text.len(),
            Content::Row(row) => row.0.values().filter_map(|cell| cell.as_str()).map(str::len).sum(),
            Content::Damaged(_) | Content::Several(_) => 0,
        };
        self.bytes += content_bytes + size_of::<FilePart>();
        self.parts.push(part);
        if self.bytes >= GATHERED_BYTES { self.take() } else { None }
    }

    pub fn take(&mut self) -> Option<FilePart> {
        let parts = std::mem::take(self).parts;
        Some(FilePart { position: parts.first()?.position, content: Content::Several(parts) })
    }
}

fn decode_bytes(mut bytes: Vec<u8>, position: Position, reading: &mut Reading) {
    if matches!(position, Position::Message(_)) && is_zstd(&bytes) {
        match inflate(&bytes) {
            Ok(inflated) => bytes = inflated,
            Err(error) => return reading.add_problem(format!("cannot inflate it: {error}"), false),
        }
    }
    let is_json = match position {
        Position::Line(_) => true,
        Position::Message(_) => bytes.starts_with(b"{"),
        Position::Byte(_) => false,
    };
    if is_json {
        return document::read_objects(&bytes, reading);
    }
    match protobuf::decode(&bytes, protobuf::signal_of(&bytes)) {
        Ok(export) => reading.add_request(export),
        Err(error) => reading.add_problem(error, false),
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
