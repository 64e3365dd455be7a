//! What stands in the place of a secret once it is masked: `[masked:3fa9c210]`.

pub const MARKER_START: &str = "[masked:";

/// The start, eight hex digits and a bracket.
pub const MARKER_BYTES: usize = MARKER_START.len() + 9;

/// Whether this is what a secret was replaced with.
pub fn is_marker(bytes: &[u8]) -> bool {
    let digest = bytes.strip_prefix(MARKER_START.as_bytes()).and_then(|rest| rest.strip_suffix(b"]"));
    bytes.len() == MARKER_BYTES && digest.is_some_and(|digest| digest.iter().all(u8::is_ascii_hexdigit))
}
