//! Why bytes cannot be decoded, and how much memory decoding may take.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("not OTLP protobuf: {0}")]
    Protobuf(String),
    /// `line` counts from 1 within the decoded bytes.
    #[error("not valid OTLP JSON: {reason}")]
    Json { reason: String, line: usize },
    #[error("it holds too many spans or attributes for its size; send smaller batches")]
    TooManyParts,
    #[error("a single span, log record or resource may be {} MiB", MAX_RECORD_BYTES >> 20)]
    RecordTooLarge,
    #[error(
        "in a request this large, a resource or scope must come before its records; send smaller batches"
    )]
    OriginAfterRecords,
}

/// For a request that is read in pieces.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

/// The memory that the structures decoded from `length` bytes may take. Without a bound, 64 MiB of
/// empty spans would need 9 GB; a long list of small numbers needs eight times its length.
pub fn memory_allowance(length: usize) -> usize {
    length.saturating_mul(10).saturating_add(4 << 20)
}
