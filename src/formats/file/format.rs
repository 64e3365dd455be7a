//! Tells a file's format from its first bytes.

use prost::encoding::decode_varint;

use super::table::TableLayout;
use crate::formats::shape::CONSOLE_MARK;
use crate::otlp::json::REQUEST_KEYS;

/// How much of a file decides its format.
pub const HEAD_BYTES: usize = 16 << 10;

/// In protobuf, the key of a request's only field, a resource with its records. It is also a line feed.
pub const FIRST_FIELD: u8 = 0x0a;

/// The key under which a resource holds its scopes. No text has this byte.
const SECOND_FIELD: u8 = 0x12;

/// The offset and the signature of tar, zip, xz and bzip2.
const ARCHIVE_SIGNATURES: [(usize, &[u8]); 4] =
    [(256, b"\0ustar"), (0, b"PK\x03\x04"), (0, b"\xfd7zXZ\0"), (0, b"BZh")];

/// Keys that only one tool's records have: Jaeger's, CloudWatch's, Langfuse's and LangSmith's.
const RECORD_KEYS: [&str; 5] =
    ["operationName", "durationNano", "parentObservationId", "parent_observation_id", "dotted_order"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum FileFormat {
    Empty,
    /// One or more requests, back to back.
    Protobuf,
    /// The Collector's file exporter: each message follows its length.
    LengthPrefixed,
    /// Text that opens an object or a list, and has a key of OTLP's or of another tool's.
    TelemetryJson,
    /// Other text that opens an object or a list.
    OtherJson,
    /// CSV whose header names the fields of a known record.
    Table(TableLayout),
    /// Text that shows the records of Python's console, or lines as CloudWatch exports them to S3.
    Log,
    /// Any other text. It may be JSON Lines with a bad first line.
    Text,
    /// tar, zip, xz or bzip2. It is not read, but may well hold telemetry.
    Archive,
    /// It is not read either.
    Parquet,
    Binary,
}

impl FileFormat {
    /// Whether the file was surely meant to hold spans or log records.
    pub fn is_telemetry(self) -> bool {
        matches!(self, Self::Protobuf | Self::LengthPrefixed | Self::TelemetryJson | Self::Table(_))
    }

    /// `None` when the file must be looked at as text.
    pub(super) fn of_binary(head: &[u8]) -> Option<Self> {
        if is_archive(head) {
            Some(Self::Archive)
        } else if head.starts_with(b"PAR1") {
            Some(Self::Parquet)
        } else if is_protobuf(head) {
            Some(Self::Protobuf)
        } else if is_length_prefixed(head) {
            Some(Self::LengthPrefixed)
        } else {
            None
        }
    }

    /// `head` has been decoded to UTF-8.
    pub(super) fn of_text(head: &[u8]) -> Self {
        let has = |text: &str| memchr::memmem::find(head, text.as_bytes()).is_some();
        let has_key = |key: &&str| has(&format!("\"{key}\""));
        let has_telemetry_key = REQUEST_KEYS.iter().chain(&RECORD_KEYS).any(has_key) || has(CONSOLE_MARK);
        match head.trim_ascii_start() {
            [] if head.len() < HEAD_BYTES => Self::Empty,
            [b'{' | b'[', ..] if has_telemetry_key => Self::TelemetryJson,
            [] | [b'{' | b'[', ..] => Self::OtherJson,
            _ if let Some(layout) = TableLayout::of(head) => Self::Table(layout),
            _ if head.contains(&0) && !has_telemetry_key => Self::Binary,
            [b'0'..=b'9', _, _, _, b'-', ..] if has("Z {\"") => Self::Log,
            _ if has(CONSOLE_MARK) => Self::Log,
            _ => Self::Text,
        }
    }
}

pub fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

pub fn is_zstd(bytes: &[u8]) -> bool {
    // The second is a skippable frame, which parallel compressors put first.
    matches!(bytes, [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

fn is_archive(head: &[u8]) -> bool {
    ARCHIVE_SIGNATURES
        .iter()
        .any(|(at, signature)| head.get(*at..).is_some_and(|rest| rest.starts_with(signature)))
}

fn is_protobuf(head: &[u8]) -> bool {
    let Some(mut rest) = head.strip_prefix(&[FIRST_FIELD]) else { return false };
    decode_varint(&mut rest).is_ok()
        && matches!(rest, [FIRST_FIELD | SECOND_FIELD, ..])
        && head.contains(&SECOND_FIELD)
}

/// Four bytes of length, big-endian, and then protobuf, JSON or zstd.
fn is_length_prefixed(mut head: &[u8]) -> bool {
    // An empty request is a length of zero.
    while let Some(rest) = head.strip_prefix(&[0; 4]) {
        head = rest;
    }
    // A first byte over 8 would be text, or a message of over 144 MiB.
    let [0..=8, _, _, _, message @ ..] = head else { return false };
    matches!(message, [FIRST_FIELD, ..] | [b'{', b'"' | b'}' | b' ' | b'\n', ..]) || is_zstd(message)
}
