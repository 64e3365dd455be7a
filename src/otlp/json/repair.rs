//! Mends what senders write and a strict JSON parser refuses.

const NON_FINITE_NUMBERS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

/// The length of `\uXXXX`.
const ESCAPE_BYTES: usize = 6;
const REPLACEMENT: &[u8] = br"\ufffd";

/// Turns invalid UTF-8 and half surrogate pairs into U+FFFD, and quotes bare `NaN` and `Infinity`.
pub fn repair(bytes: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(bytes);
    let mut repaired = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    let mut in_string = false;
    while let Some(&byte) = rest.first() {
        let read = if byte == b'"' {
            in_string = !in_string;
            repaired.push(byte);
            1
        } else if in_string {
            copy_in_string(rest, &mut repaired)
        } else {
            copy_outside_strings(rest, &mut repaired)
        };
        rest = &rest[read..];
    }
    repaired
}

/// Copies one escape, or the text up to the next escape or quote. Gives the number of bytes read.
fn copy_in_string(rest: &[u8], out: &mut Vec<u8>) -> usize {
    let length = if rest[0] == b'\\' {
        match (escaped_unit(rest), rest.get(ESCAPE_BYTES..).and_then(escaped_unit)) {
            // A high surrogate and a low one, which is as it should be.
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 2 * ESCAPE_BYTES,
            (Some(0xd800..0xe000), _) => {
                out.extend(REPLACEMENT);
                return ESCAPE_BYTES;
            }
            _ => rest.len().min(2),
        }
    } else {
        memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len())
    };
    out.extend(&rest[..length]);
    length
}

/// Copies one byte, or quotes one number that JSON does not allow. Gives the number of bytes read.
fn copy_outside_strings(rest: &[u8], out: &mut Vec<u8>) -> usize {
    if let Some(word) = NON_FINITE_NUMBERS.iter().find(|word| rest.starts_with(word.as_bytes())) {
        out.extend(format!("\"{word}\"").bytes());
        return word.len();
    }
    out.push(rest[0]);
    1
}

/// The UTF-16 unit of a leading `\uXXXX`.
fn escaped_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(br"\u")?.get(..4)?;
    hex::FromHex::from_hex(digits).ok().map(u16::from_be_bytes)
}
