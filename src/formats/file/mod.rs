//! Saved telemetry. A file's format comes from its first bytes, never from its name.
//!
//! Cutting a file into [`FilePart`]s is cheap and streams; each part then decodes alone, on any thread.
//!
//! Compression is taken off in a loop, since a file can get a second layer unnoticed, as when logrotate gzips what the
//! Collector wrote in zstd. With that layer left on, it would pass for a file without traces, and an import of its
//! folder would skip it.

mod binary;
mod console;
mod format;
mod object;
mod part;
mod table;
mod text;

use std::io::{self, BufRead, BufReader, Cursor, Read};

use flate2::bufread::MultiGzDecoder;

pub use self::format::FileFormat;
use self::format::{HEAD_BYTES, is_gzip, is_zstd};
pub use self::part::FilePart;
use self::part::Gatherer;
use crate::text::decode_to_utf8;

/// A file can be made to inflate to itself, so the loop needs an end.
const MAX_COMPRESSION_LAYERS: usize = 4;

/// An opened file, with its compression taken off.
pub struct File<'a> {
    pub format: FileFormat,
    content: Box<dyn BufRead + 'a>,
}

impl<'a> File<'a> {
    pub fn open(reader: impl Read + 'a) -> io::Result<Self> {
        let mut file = peek(reader)?;
        for _ in 0..MAX_COMPRESSION_LAYERS {
            if is_gzip(&file.head) {
                file = peek(MultiGzDecoder::new(file.content))?;
            } else if is_zstd(&file.head) {
                file = peek(zstd::Decoder::with_buffer(file.content)?)?;
            }
        }
        if let Some(format) = FileFormat::of_binary(&file.head) {
            return Ok(Self { format, content: file.content });
        }
        let text = peek(decode_to_utf8(file.content))?;
        Ok(Self { format: FileFormat::of_text(&text.head), content: text.content })
    }

    /// Hands each part to `take`, until the end or until it answers false. The parts before an error are good.
    pub fn split(mut self, mut take: impl FnMut(FilePart) -> bool) -> io::Result<()> {
        let mut gatherer = Gatherer::default();
        let mut gather = |part| gatherer.add(part).is_none_or(&mut take);
        let outcome = match self.format {
            FileFormat::Empty | FileFormat::Archive | FileFormat::Parquet | FileFormat::Binary => Ok(()),
            FileFormat::Protobuf => binary::split_protobuf(&mut self.content, &mut take),
            FileFormat::LengthPrefixed => binary::split_length_prefixed(&mut self.content, &mut take),
            FileFormat::Table(layout) => {
                table::split(&mut self.content, layout, |line, row| gather(FilePart::of_row(line, row)))
            }
            FileFormat::TelemetryJson | FileFormat::OtherJson | FileFormat::Log | FileFormat::Text => {
                text::split(&mut self.content, &mut gather)
            }
        };
        if let Some(rest) = gatherer.take() {
            take(rest);
        }
        outcome
    }
}

struct Peeked<'a> {
    /// The first bytes.
    head: Vec<u8>,
    /// All the bytes, those of `head` included.
    content: Box<dyn BufRead + 'a>,
}

fn peek<'a>(mut reader: impl Read + 'a) -> io::Result<Peeked<'a>> {
    let mut head = Vec::new();
    let delayed_error = match reader.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head) {
        Err(error) if head.is_empty() => return Err(error),
        outcome => DelayedError(outcome.err()),
    };
    let rest = BufReader::with_capacity(64 << 10, delayed_error.chain(reader));
    Ok(Peeked { content: Box::new(Cursor::new(head.clone()).chain(rest)), head })
}

/// Holds an error back until the bytes before it have been read, so that a file which is cut short gives what it has.
struct DelayedError(Option<io::Error>);

impl Read for DelayedError {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        match self.0.take() {
            Some(error) => Err(error),
            None => Ok(0),
        }
    }
}
