//! OpenTelemetry's ids for those of tools that take any text as one. They depend on nothing but that text, so a score
//! or a child finds its span from any file.

use hex::FromHex;
use sha2::{Digest, Sha256};

/// 32 hex digits, with a UUID's hyphens or without, stay what they are.
pub fn trace_id(id: &str) -> [u8; 16] {
    let digits = if id.len() == 36 { id.replace('-', "") } else { id.to_owned() };
    <[u8; 16]>::from_hex(digits).ok().filter(|id| *id != [0; 16]).unwrap_or_else(|| hash(id))
}

/// 16 hex digits stay what they are. Half of a UUID would not do: version 7 starts with the time.
pub fn span_id(id: &str) -> [u8; 8] {
    <[u8; 8]>::from_hex(id).ok().filter(|id| *id != [0; 8]).unwrap_or_else(|| hash(id))
}

/// The id under which the other tool shows a trace, if its trace id is spelled otherwise. It then names the run.
pub fn run_name(id: &str) -> Option<&str> {
    (hex::encode(trace_id(id)) != id).then_some(id)
}

fn hash<const BYTES: usize>(id: &str) -> [u8; BYTES] {
    let digest = Sha256::digest(id);
    std::array::from_fn(|at| digest[at])
}
