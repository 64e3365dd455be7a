//! Mends what senders write and a strict JSON parser refuses.

const REPLACEMENT: &[u8] = br"\ufffd";

/// Turns invalid UTF-8 and half surrogate pairs into U+FFFD, and quotes bare `NaN` and `Infinity`.
pub fn repair(bytes: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(bytes);
    let (mut rest, mut repaired) = (text.as_bytes(), Vec::with_capacity(text.len()));
    let mut in_string = false;
    while let Some(&byte) = rest.first() {
        let length = match byte {
            b'\\' if in_string => match (escaped_unit(rest), rest.get(6..).and_then(escaped_unit)) {
                (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
                (Some(0xd800..0xe000), _) => {
                    repaired.extend(REPLACEMENT);
                    rest = &rest[6..];
                    continue;
                }
                _ => rest.len().min(2),
            },
            b'N' | b'I' | b'-' if !in_string => {
                let words = ["NaN", "Infinity", "-Infinity"];
                if let Some(word) = words.iter().find(|word| rest.starts_with(word.as_bytes())) {
                    repaired.extend(format!("\"{word}\"").bytes());
                    rest = &rest[word.len()..];
                    continue;
                }
                1
            }
            b'"' => {
                in_string = !in_string;
                1
            }
            _ if in_string => memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len()),
            _ => 1,
        };
        repaired.extend(&rest[..length]);
        rest = &rest[length..];
    }
    repaired
}

/// The UTF-16 unit of a leading `\uXXXX`.
fn escaped_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(br"\u")?.get(..4)?;
    hex::FromHex::from_hex(digits).ok().map(u16::from_be_bytes)
}
