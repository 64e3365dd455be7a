//! Cuts up protobuf files and the Collector's length-prefixed ones.

use std::io::{self, BufRead, ErrorKind, Read};

use prost::encoding::decode_varint;

use super::format::FIRST_FIELD;
use super::part::{FilePart, MAX_PART_BYTES, PART_BYTES, too_large};
use crate::formats::reading::Position;
use crate::otlp::Signal;
use crate::otlp::pieces::{PIECE_BYTES, split_resource_group};
use crate::otlp::protobuf::signal_of;

const MAX_VARINT_BYTES: usize = 10;
/// A larger resource, such as an SDK's batch of a long run, is cut up as it is read.
const MAX_WHOLE_RESOURCE_BYTES: u64 = 4 * PIECE_BYTES as u64;

enum Resource {
    /// With its records, as a request of its own.
    Whole(Vec<u8>),
    /// Only its key and length have been read.
    Large { head_bytes: u64, content_bytes: u64 },
}

/// Reads one resource at a time, so that requests written back to back need not fit in memory. Resources of one
/// signal are joined into parts, each of which is a valid request.
pub fn split_protobuf(reader: &mut dyn BufRead, take: &mut dyn FnMut(FilePart) -> bool) -> io::Result<()> {
    let mut part = Vec::new();
    let mut part_start = 0;
    let mut part_signal = Signal::Traces;
    let outcome = loop {
        let offset = part_start + part.len() as u64;
        let resource = match read_resource(reader) {
            Ok(Some(Resource::Whole(resource))) => resource,
            Ok(Some(Resource::Large { head_bytes, content_bytes })) => {
                let finished = std::mem::take(&mut part);
                if !finished.is_empty() && !take(FilePart::new(Position::Byte(part_start), finished)) {
                    return Ok(());
                }
                if !split_large_resource(reader, Position::Byte(offset), content_bytes, take)? {
                    return Ok(());
                }
                part_start = offset + head_bytes + content_bytes;
                continue;
            }
            Ok(None) => break Ok(()),
            Err(error) => break Err(error_at(Position::Byte(offset), error)),
        };
        let signal = signal_of(&resource);
        if !part.is_empty() && signal == part_signal && part.len() + resource.len() <= PART_BYTES {
            part.extend(resource);
            continue;
        }
        let finished = std::mem::replace(&mut part, resource);
        if !finished.is_empty() && !take(FilePart::new(Position::Byte(part_start), finished)) {
            return Ok(());
        }
        part_start = offset;
        part_signal = signal;
    };
    if !part.is_empty() {
        take(FilePart::new(Position::Byte(part_start), part));
    }
    outcome
}

/// False when `take` wants no more.
fn split_large_resource(
    reader: &mut dyn BufRead,
    position: Position,
    bytes: u64,
    take: &mut dyn FnMut(FilePart) -> bool,
) -> io::Result<bool> {
    let mut wants_more = true;
    let split = split_resource_group(reader, bytes, &mut |piece| {
        wants_more = take(FilePart::new(position, piece));
        if wants_more { Ok(()) } else { Err(ErrorKind::BrokenPipe.into()) }
    });
    if wants_more { split.map(|()| true).map_err(|error| error_at(position, error)) } else { Ok(false) }
}

/// `None` at the end of the file.
fn read_resource(reader: &mut dyn BufRead) -> io::Result<Option<Resource>> {
    let mut bytes = Vec::new();
    if reader.take(1).read_to_end(&mut bytes)? == 0 {
        return Ok(None);
    }
    let damaged = || io::Error::other("what follows is not OTLP protobuf");
    if bytes != [FIRST_FIELD] {
        return Err(damaged());
    }
    for _ in 0..MAX_VARINT_BYTES {
        read_exactly(reader, 1, &mut bytes)?;
        let ends_the_length = bytes[bytes.len() - 1] < 0x80;
        if ends_the_length {
            break;
        }
    }
    let length = decode_varint(&mut &bytes[1..]).map_err(|_| damaged())?;
    if length > MAX_WHOLE_RESOURCE_BYTES {
        return Ok(Some(Resource::Large { head_bytes: bytes.len() as u64, content_bytes: length }));
    }
    read_exactly(reader, length, &mut bytes)?;
    Ok(Some(Resource::Whole(bytes)))
}

pub fn split_length_prefixed(
    reader: &mut dyn BufRead,
    take: &mut dyn FnMut(FilePart) -> bool,
) -> io::Result<()> {
    for number in 1.. {
        let position = Position::Message(number);
        let Some(bytes) = read_message(reader).map_err(|error| error_at(position, error))? else { break };
        if !bytes.is_empty() && !take(FilePart::new(position, bytes)) {
            break;
        }
    }
    Ok(())
}

/// `None` at the end of the file.
fn read_message(reader: &mut dyn BufRead) -> io::Result<Option<Vec<u8>>> {
    if reader.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut length = [0; 4];
    reader.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    read_exactly(reader, u32::from_be_bytes(length).into(), &mut bytes)?;
    Ok(Some(bytes))
}

/// Memory grows with what really comes, since a damaged length can be anything.
fn read_exactly(reader: &mut dyn BufRead, length: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    if length > MAX_PART_BYTES as u64 {
        return Err(too_large());
    }
    bytes.reserve(PART_BYTES.min(length as usize));
    let read = reader.take(length).read_to_end(bytes)?;
    if (read as u64) < length { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
}

fn error_at(position: Position, error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::UnexpectedEof => io::Error::other(format!("it is cut short after {position}")),
        _ => io::Error::other(format!("at {position}, {error}")),
    }
}
