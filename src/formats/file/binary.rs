//! Cuts up protobuf files and the Collector's length-prefixed ones.

use std::io::{self, BufRead, ErrorKind, Read};

use prost::encoding::decode_varint;

use super::format::FIRST_FIELD;
use super::part::{FilePart, MAX_PART_BYTES, PART_BYTES, too_large};
use crate::formats::reading::Position;
use crate::otlp::Signal;
use crate::otlp::protobuf::signal_of;

const MAX_VARINT_BYTES: usize = 10;

/// Reads one resource at a time, so that requests written back to back need not fit in memory. Resources of one
/// signal are joined into parts, each of which is a valid request.
pub fn split_protobuf(reader: &mut dyn BufRead, take: &mut dyn FnMut(FilePart) -> bool) -> io::Result<()> {
    let mut part = Vec::new();
    let mut part_start = 0;
    let mut part_signal = Signal::Traces;
    let outcome = loop {
        let offset = part_start + part.len() as u64;
        let resource = match read_resource(reader) {
            Ok(Some(resource)) => resource,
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

/// One resource with its records, as a request of its own. `None` at the end of the file.
fn read_resource(reader: &mut dyn BufRead) -> io::Result<Option<Vec<u8>>> {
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
    read_exactly(reader, length, &mut bytes)?;
    Ok(Some(bytes))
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
