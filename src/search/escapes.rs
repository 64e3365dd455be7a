//! Undoes the backslash escapes of JSON and of Python's `repr`.
//!
//! Text may be escaped several times over, and nothing says how often. So it is read once for each layer:
//!
//! ```text
//! "{\"to\": \"M\\u00fcller\"}"      as it was sent
//! "{"to": "M\u00fcller"}"           without one layer
//! "{"to": "Müller"}"                without two
//! ```

use memchr::{memchr, memchr_iter};

/// Each layer doubles the backslashes, so nobody sends more.
const MAX_LAYERS: usize = 8;

/// Whether the text passes `test` with one or more layers of escapes undone. It goes on to the next layer only while
/// the text `has_more`.
pub fn any_layer(text: &[u8], has_more: fn(&[u8]) -> bool, test: impl Fn(&[u8]) -> bool) -> bool {
    let mut last_layer: Option<Vec<u8>> = None;
    for _ in 0..MAX_LAYERS {
        let escaped = last_layer.as_deref().unwrap_or(text);
        if !has_more(escaped) {
            return false;
        }
        let plainer = without_one_layer(escaped);
        if plainer.len() == escaped.len() {
            return false;
        }
        if test(&plainer) {
            return true;
        }
        last_layer = Some(plainer);
    }
    false
}

pub fn has_backslash(text: &[u8]) -> bool {
    memchr(b'\\', text).is_some()
}

/// Whether it may spell a letter by its number, as `\u00fc` does.
pub fn has_numbered_letter(text: &[u8]) -> bool {
    memchr_iter(b'\\', text).any(|at| matches!(text.get(at + 1), Some(b'u' | b'U' | b'x')))
}

/// A backslash that starts no escape stays.
fn without_one_layer(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    while let Some(at) = memchr(b'\\', text) {
        plain.extend_from_slice(&text[..at]);
        let (letter, length) = escape_at_start(&text[at..]).unwrap_or(('\\', 1));
        plain.extend_from_slice(letter.encode_utf8(&mut [0; 4]).as_bytes());
        text = &text[at + length..];
    }
    plain.extend_from_slice(text);
    plain
}

/// The letter that the escape stands for, and the escape's length. `text` starts with a backslash.
fn escape_at_start(text: &[u8]) -> Option<(char, usize)> {
    let number = |start: usize, digits: usize| {
        let digits = text.get(start..start + digits)?;
        digits.iter().try_fold(0, |number, digit| Some(number << 4 | char::from(*digit).to_digit(16)?))
    };
    let numbered = |digits: usize| Some((char::from_u32(number(2, digits)?)?, 2 + digits));
    // JSON writes a letter above U+FFFF, such as an emoji, as two escapes.
    let pair = || {
        let units = [number(2, 4)? as u16, number(8, 4).filter(|_| &text[6..8] == br"\u")? as u16];
        Some((char::decode_utf16(units).next()?.ok()?, 12))
    };
    match *text.get(1)? {
        plain @ (b'\\' | b'"' | b'\'' | b'/') => Some((plain.into(), 2)),
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        b'b' => Some(('\u{8}', 2)),
        b'f' => Some(('\u{c}', 2)),
        b'x' => numbered(2),
        b'u' => numbered(4).or_else(pair),
        b'U' => numbered(8),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn undoes_one_layer_and_leaves_what_is_no_escape() {
        let cases = [
            (r#"\"M\u00FCller\"\n"#, "\"Müller\"\n"),
            (r"\\u00fc \xfc \U0001f600 \ud83d\ude00 it\'s a\/b", r"\u00fc ü 😀 😀 it's a/b"),
            (r"C:\data \u12 \ud83d alone \xZZ \", r"C:\data \u12 \ud83d alone \xZZ \"),
        ];
        for (escaped, plain) in cases {
            assert_eq!(String::from_utf8(without_one_layer(escaped.as_bytes())).unwrap(), plain);
        }
    }
}
