//! Cuts up protobuf files and the Collector's length-prefixed ones.

use std::io::{self, BufRead, ErrorKind, Read};

use prost::encoding::decode_varint;

use super::{Kind, MAX_PART_BYTES, PART_BYTES, Part, Place, Signal, is_zstd, protobuf, too_large};

/// The key of a request's only field, a resource with its records. It is also a line feed.
const FIRST_FIELD: u8 = 0x0a;

/// The key under which a resource holds its scopes. No text has this byte.
const SECOND_FIELD: u8 = 0x12;

pub fn kind(head: &[u8]) -> Option<Kind> {
    if is_protobuf(head) {
        return Some(Kind::Protobuf);
    }
    // An empty request is a length of zero.
    let empty = head.chunks_exact(4).take_while(|length| *length == [0; 4]).count();
    match &head[empty * 4..] {
        [0..=8, _, _, _, FIRST_FIELD, ..] | [0..=8, _, _, _, b'{', b'"' | b'}' | b' ' | b'\n', ..] => {
            Some(Kind::Framed)
        }
        [0..=8, _, _, _, message @ ..] if is_zstd(message) => Some(Kind::Framed),
        _ => None,
    }
}

fn is_protobuf(head: &[u8]) -> bool {
    let Some(mut rest) = head.strip_prefix(&[FIRST_FIELD]) else { return false };
    decode_varint(&mut rest).is_ok()
        && matches!(rest, [FIRST_FIELD | SECOND_FIELD, ..])
        && head.contains(&SECOND_FIELD)
}

/// Reads one resource at a time, so that requests written back to back need not fit in memory.
pub fn split_protobuf(reader: &mut dyn BufRead, take: &mut dyn FnMut(Part) -> bool) -> io::Result<()> {
    let mut part = Part { place: Place::Byte(0), bytes: Vec::new() };
    let (mut offset, mut signal) = (0, Signal::Traces);
    let outcome = loop {
        let group = match read_group(reader) {
            Ok(Some(group)) => group,
            Ok(None) => break Ok(()),
            Err(error) => break Err(at(Place::Byte(offset), error)),
        };
        let (length, its_signal) = (group.len() as u64, protobuf::signal_of(&group));
        if part.bytes.is_empty() || its_signal != signal || part.bytes.len() + group.len() > PART_BYTES {
            let full = std::mem::replace(&mut part, Part { place: Place::Byte(offset), bytes: group });
            if !full.bytes.is_empty() && !take(full) {
                return Ok(());
            }
        } else {
            part.bytes.extend(group);
        }
        (offset, signal) = (offset + length, its_signal);
    };
    if !part.bytes.is_empty() {
        take(part);
    }
    outcome
}

/// One resource with its records, as a request of its own.
fn read_group(reader: &mut dyn BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    if reader.take(1).read_to_end(&mut bytes)? == 0 {
        return Ok(None);
    }
    let damaged = || io::Error::other("what follows is not OTLP protobuf");
    if bytes != [FIRST_FIELD] {
        return Err(damaged());
    }
    while bytes.len() == 1 || (bytes.len() <= 10 && bytes[bytes.len() - 1] >= 0x80) {
        read_exactly(reader, 1, &mut bytes)?;
    }
    let length = decode_varint(&mut &bytes[1..]).map_err(|_| damaged())?;
    read_exactly(reader, length, &mut bytes)?;
    Ok(Some(bytes))
}

pub fn split_frames(reader: &mut dyn BufRead, take: &mut dyn FnMut(Part) -> bool) -> io::Result<()> {
    for number in 1.. {
        let place = Place::Message(number);
        let Some(bytes) = read_frame(reader).map_err(|error| at(place, error))? else { break };
        if !bytes.is_empty() && !take(Part { place, bytes }) {
            break;
        }
    }
    Ok(())
}

fn read_frame(reader: &mut dyn BufRead) -> io::Result<Option<Vec<u8>>> {
    if reader.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let (mut length, mut bytes) = ([0; 4], Vec::new());
    reader.read_exact(&mut length)?;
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

fn at(place: Place, error: io::Error) -> io::Error {
    match error.kind() {
        ErrorKind::UnexpectedEof => io::Error::other(format!("it is cut short after {place}")),
        _ => io::Error::other(format!("at {place}, {error}")),
    }
}
