//! A value that stands near a sensitive name without being assigned to it.
//!
//! ```text
//! {"name": "DB_PASSWORD", "value": "…"}     ("x-api-key", "…")     ENV API_KEY …     my password is …
//! ```
//!
//! The further the value is from the name, the more it must look like a secret:
//!
//! ```text
//! my password is hunter2                            masked: only a linking word stands between
//! the password for staging: hunter2                 stays: after other words, a value must look random
//! the password for staging: Zx81Qm4Lp0Vw7Ty2Kd9R    masked
//! {"token": null, "id": "Zx81Qm4Lp0Vw7Ty2Kd9R"}     stays: it is another field's value
//! ```

use std::ops::Range;

use super::names::{Secrecy, SensitiveName, is_about_word};
use super::pairs;
use super::scan::{ends_bare_value, skip_back_while, skip_while};
use super::secret::Secret;
use super::values::{Appearance, JUDGED_BYTES, appearance, is_in_token};
use super::words::{is_among, lowercase_words};

/// The field that holds the value, where the name has a field of its own.
const VALUE_WORDS: &[&str] = &["value", "values", "default", "defaultvalue", "parametervalue"];
const VERBS: &[&str] = &["is", "was", "be", "to", "ist", "lautet", "es", "est"];
#[rustfmt::skip]
const OTHER_LINKING_WORDS: &[&str] = &[
    "as", "b", "basic", "bearer", "body", "cdata", "given", "key", "now", "or", "provided", "securestring", "set",
    "some", "string", "supplied", "type", "will",
];

const MAX_GAP_BYTES: usize = 96;
const MAX_OTHER_WORDS: usize = 5;
/// Fewer hex digits than this are taken for a commit's hash, and fewer random letters after other words for an id.
const MIN_UNASSIGNED_SECRET_BYTES: usize = 20;

/// What stands between a name and the word at hand.
#[derive(Default)]
struct WordsBetween<'a> {
    other_words: usize,
    last_word: &'a [u8],
    has_comma: bool,
}

pub fn value_after(text: &[u8], name: &SensitiveName, secrets: &mut Vec<Secret>) {
    let reach = &text[..text.len().min(name.range.end + MAX_GAP_BYTES)];
    // A word as weak as `key` or `login` reaches further only as a call: `login("bob", "…")`.
    let reaches_far = name.secrecy >= Secrecy::Likely || text.get(name.range.end) == Some(&b'(');
    let mut at = name.range.end;
    let mut between = WordsBetween::default();
    while let Some(start) = next_word(reach, at) {
        let skipped = &text[at..start];
        if between.other_words > 0
            && (skipped.contains(&b'\n') || skipped.windows(2).any(|pair| pair == b"\\n"))
        {
            return;
        }
        // Another field's value is no secret, as in `{"token": null, "next": "…"}`. The field `text` is an exception:
        // a browser's tool gets `{"element": "Password", "text": "…"}`.
        let is_assigned = skipped.iter().any(|byte| b":=".contains(byte)) && between.has_comma;
        let is_foreign =
            is_assigned && !is_among(VALUE_WORDS, between.last_word) && between.last_word != b"text";
        between.has_comma |= skipped.contains(&b',');
        at = skip_while(reach, start, |byte| byte.is_ascii_alphanumeric());
        let word = &text[start..at];
        if is_among(VALUE_WORDS, word) && between.other_words == 0 {
            let found_before = secrets.len();
            pairs::values_of(text, &SensitiveName { range: start..at, secrecy: name.secrecy }, secrets);
            if secrets.len() > found_before {
                return;
            }
        } else if !is_linking_word(word) {
            if !is_foreign && let Some(secret) = value_at(text, start, name.secrecy, &between) {
                secrets.push(secret);
                return;
            }
            between.other_words += 1;
            if !reaches_far || between.other_words > MAX_OTHER_WORDS {
                return;
            }
            at = skip_while(reach, start, |byte| is_in_token(byte) && byte != b'=' || byte == b'@');
            at = skip_back_while(reach, at, |byte| byte == b'.');
        }
        between.last_word = &text[start..at];
    }
}

fn is_linking_word(word: &[u8]) -> bool {
    is_among(VALUE_WORDS, word) || is_among(VERBS, word) || is_among(OTHER_LINKING_WORDS, word)
}

/// The value before its name: `use … as the API key`, `… is my password`, `echo … | docker login --password-stdin`.
pub fn value_before(text: &[u8], name: &SensitiveName) -> Option<Secret> {
    let earlier = name.range.start.saturating_sub(2 * MAX_GAP_BYTES);
    let lead = &text[earlier..name.range.start];
    let spelling = &text[name.range.clone()];
    let end = if spelling.ends_with(b"-stdin") || spelling == b"--with-token" {
        memchr::memrchr(b'|', lead)?
    } else {
        // The name may have two words before it, as in `as the API key`.
        let mut spaces = memchr::memrchr_iter(b' ', lead).take(4);
        spaces.find(|&space| lead[space..].starts_with(b" as ") || lead[space..].starts_with(b" is "))?
    };
    let end = skip_back_while(lead, end, |byte| b" \"'`\\".contains(&byte));
    let start = skip_back_while(lead, end, is_in_token);
    let is_whole = matches!(text[..earlier + start], [] | [.., b' ' | b'\n' | b'"' | b'\'' | b'`']);
    let is_secret =
        name.secrecy >= Secrecy::Likely && is_whole && appearance(&lead[start..end]) == Appearance::Random;
    is_secret.then(|| (earlier + start..earlier + end).into())
}

/// Passes punctuation, escapes and colour codes. There is no next word after the end of a sentence or an object.
fn next_word(text: &[u8], mut at: usize) -> Option<usize> {
    let are_hex =
        |range: Range<usize>| text.get(range).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    loop {
        at += match *text.get(at..)? {
            // A method follows: `getByLabel('Password').fill('…')`.
            [b'.', b'a'..=b'z', ..] => 1,
            [] | [b'.' | b';' | b'}' | b'/' | b'?' | b'@' | b'#' | b'$', ..] => return None,
            [byte, ..] if byte.is_ascii_alphanumeric() => return Some(at),
            [b'<', b'/', ..] | [b'\\', b'n' | b'r' | b't' | b'b' | b'f', ..] => 2,
            [b'\\', b'u', ..] if are_hex(at + 2..at + 6) => 6,
            [b'\\', b'x', ..] if are_hex(at + 2..at + 4) => 4,
            [b'%', b'2' | b'3', digit, ..] if digit.is_ascii_hexdigit() => 3,
            // The end of the reach has cut this escape in two.
            [b'\\', b'u', ..] if text.len() < at + 6 => return None,
            [b'[', ..] => colour_code_length(&text[at..]).unwrap_or(1),
            _ => 1,
        };
    }
}

/// `[0m` and `[1;32m`, after their escape character.
fn colour_code_length(text: &[u8]) -> Option<usize> {
    let end = skip_while(text, 1, |byte| byte.is_ascii_digit() || byte == b';');
    (end > 1 && text.get(end) == Some(&b'm')).then_some(end + 1)
}

fn value_at(text: &[u8], start: usize, secrecy: Secrecy, between: &WordsBetween) -> Option<Secret> {
    let end_in = |text: &[u8]| {
        let end = skip_while(text, start, |byte| {
            byte.is_ascii() && !ends_bare_value(byte) && !b",;&|()[]{}".contains(&byte)
        });
        skip_back_while(text, end, |byte| b".:?".contains(&byte))
    };
    let value = &text[start..end_in(&text[..text.len().min(start + JUDGED_BYTES)])];
    // base64 has `=` only at its end.
    let is_pair = value[..skip_back_while(value, value.len(), |byte| byte == b'=')].contains(&b'=');
    let after_verb = is_among(VERBS, between.last_word);
    let is_secret = match appearance(value) {
        // A bare number of JSON must stay one.
        _ if is_pair || String::from_utf8_lossy(value).parse::<f64>().is_ok() => false,
        Appearance::Random | Appearance::Hex if between.other_words > 0 && is_id(value, between) => false,
        Appearance::Random => true,
        Appearance::Hex => {
            secrecy >= Secrecy::Likely
                && value.len() >= MIN_UNASSIGNED_SECRET_BYTES
                && (after_verb || between.other_words == 0)
        }
        Appearance::Mixed => {
            let is_quoted = between.other_words == 0 && matches!(text[start - 1], b'"' | b'\'' | b'`');
            let has_digit = value.iter().any(u8::is_ascii_digit);
            secrecy >= Secrecy::Certain && has_digit && (after_verb || is_quoted) && !value.contains(&b':')
        }
        Appearance::Words | Appearance::Harmless => false,
    };
    is_secret.then(|| (start..end_in(text)).into())
}

/// Whether a random value is an id: by its name, as in `request_id: …`, or by a prefix, as in `call_…`.
fn is_id(value: &[u8], between: &WordsBetween) -> bool {
    let has_prefix =
        matches!(value[skip_while(value, 0, |byte| byte.is_ascii_lowercase())..], [b'_' | b'-' | b'/', ..]);
    let name = lowercase_words(&String::from_utf8_lossy(between.last_word));
    value.len() < MIN_UNASSIGNED_SECRET_BYTES
        || has_prefix
        || name.rsplit(' ').next().is_some_and(is_about_word)
}
