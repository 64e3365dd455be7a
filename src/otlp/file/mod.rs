//! Saved telemetry. A file's kind comes from its first bytes, never from its name.
//!
//! Cutting a file into [`Part`]s is cheap and streams; each part then decodes alone, on any thread.

mod binary;
mod text;

use std::fmt;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::{Error, Export, Signal, json, protobuf};

/// A part is closed at the first boundary past this size.
const PART_BYTES: usize = 1 << 20;

/// The most that one line, message or resource may take.
const MAX_PART_BYTES: usize = 1 << 30;

/// How much of a file decides its kind.
const HEAD_BYTES: usize = 16 << 10;

/// How often a file may have been compressed again.
const MAX_LAYERS: usize = 4;

/// An opened file, with its compression taken off.
pub struct File<'a> {
    pub kind: Kind,
    content: Box<dyn BufRead + 'a>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Empty,
    /// One or more requests, back to back.
    Protobuf,
    /// The Collector's file exporter: each message follows its length.
    Framed,
    /// Text that opens an object with a key of OTLP's or Jaeger's.
    Telemetry,
    /// Other text that opens an object or a list.
    Json,
    /// Any other text. It may be JSON Lines with a bad first line.
    Text,
    /// tar, zip, xz or bzip2. It is not read, but may well hold telemetry.
    Archive,
    Binary,
}

impl<'a> File<'a> {
    pub fn open(reader: impl Read + 'a) -> io::Result<Self> {
        let (mut head, mut content) = peek(reader)?;
        for _ in 0..MAX_LAYERS {
            (head, content) = match head[..] {
                [0x1f, 0x8b, ..] => peek(MultiGzDecoder::new(content))?,
                _ if is_zstd(&head) => peek(zstd::Decoder::with_buffer(content)?)?,
                _ => break,
            };
        }
        if let Some(kind) = is_archive(&head).then_some(Kind::Archive).or_else(|| binary::kind(&head)) {
            return Ok(Self { kind, content });
        }
        let (head, content) = peek(DecodeReaderBytesBuilder::new().strip_bom(true).build(content))?;
        Ok(Self { kind: text::kind(&head), content })
    }

    /// Hands each part to `take`, until the end or until it answers false. The parts before an error are good.
    pub fn split(mut self, mut take: impl FnMut(Part) -> bool) -> io::Result<()> {
        match self.kind {
            Kind::Empty | Kind::Archive | Kind::Binary => Ok(()),
            Kind::Protobuf => binary::split_protobuf(&mut self.content, &mut take),
            Kind::Framed => binary::split_frames(&mut self.content, &mut take),
            Kind::Telemetry | Kind::Json | Kind::Text => text::split(&mut self.content, &mut take),
        }
    }
}

/// The first bytes, and a reader that still gives them.
fn peek<'a>(mut reader: impl Read + 'a) -> io::Result<(Vec<u8>, Box<dyn BufRead + 'a>)> {
    let mut head = Vec::new();
    let fault = match reader.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head) {
        Err(error) if head.is_empty() => return Err(error),
        outcome => Fault(outcome.err()),
    };
    let rest = BufReader::with_capacity(64 << 10, fault.chain(reader));
    Ok((head.clone(), Box::new(Cursor::new(head).chain(rest))))
}

/// Holds an error back until the bytes before it have been read.
struct Fault(Option<io::Error>);

impl Read for Fault {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

fn is_zstd(bytes: &[u8]) -> bool {
    // The second is a skippable frame, which parallel compressors put first.
    matches!(bytes, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

fn is_archive(head: &[u8]) -> bool {
    let marks: [(usize, &[u8]); 4] = [(256, b"\0ustar"), (0, b"PK\x03\x04"), (0, b"\xfd7zXZ\0"), (0, b"BZh")];
    marks.into_iter().any(|(at, mark)| head.get(at..).is_some_and(|rest| rest.starts_with(mark)))
}

fn too_large() -> io::Error {
    io::Error::other(format!("a single line or message is over the limit of {} GiB", MAX_PART_BYTES >> 30))
}

/// A piece of a file that decodes alone.
#[derive(Debug)]
pub struct Part {
    place: Place,
    /// Empty for a line that is not JSON.
    bytes: Vec<u8>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Line(usize),
    Message(usize),
    Byte(u64),
}

/// A part that could not be used.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub place: Place,
    pub reason: String,
}

impl Part {
    pub fn decode(self) -> Result<Export, Problem> {
        let problem = |reason: String| Problem { place: self.place, reason };
        let bytes = match self.place {
            Place::Message(_) if is_zstd(&self.bytes) => {
                inflate(&self.bytes).map_err(|error| problem(format!("cannot inflate it: {error}")))?
            }
            _ => self.bytes,
        };
        let decoded = match (self.place, bytes.first()) {
            (Place::Line(_), _) | (Place::Message(_), Some(b'{')) => json::decode_saved(&bytes),
            _ => protobuf::decode(&bytes, protobuf::signal_of(&bytes)).map(Some),
        };
        match (decoded, self.place) {
            (Ok(Some(export)), _) => Ok(export),
            (Ok(None), _) if bytes.is_empty() => Err(problem("not a JSON object".into())),
            (Ok(None), _) => Err(problem("JSON with no OTLP, Jaeger or Tempo data in it".into())),
            (Err(error @ Error::Json { line, .. }), Place::Line(first)) => {
                Err(Problem { place: Place::Line(first + line - 1), reason: error.to_string() })
            }
            (Err(error), _) => Err(problem(error.to_string())),
        }
    }

    pub fn place(&self) -> Place {
        self.place
    }
}

fn inflate(frame: &[u8]) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    zstd::Decoder::with_buffer(frame)?.take(MAX_PART_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_PART_BYTES { Err(too_large()) } else { Ok(bytes) }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Message(number) => write!(f, "message {number}"),
            Self::Byte(offset) => write!(f, "byte {offset}"),
        }
    }
}
