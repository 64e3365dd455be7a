//! A value that stands near a telling name without being assigned to it.
//!
//! ```text
//! {"name": "DB_PASSWORD", "value": "…"}     ("x-api-key", "…")     ENV API_KEY …     my password is …
//! ```
//!
//! The further the value, the more it must look like a secret. Past linking words such as `is` or `value`, any that
//! could be one is. Past other words only a random one is, and none that is called an id: `{"token": null, "id": "…"}`.

use std::ops::Range;

use super::names::{Name, Secrecy, is_about_word};
use super::scan::{before, ends_bare_value, past};
use super::values::{JUDGED_BYTES, Look, is_in_token, look};
use super::words::{is_among, spaced};
use super::{Secret, pairs};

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
/// Shorter hex digits are a commit or a code, as in `git log`. Shorter random letters far from the name are an id.
const MIN_DOUBTFUL_BYTES: usize = 20;

/// What stands between a name and the word at hand.
#[derive(Default)]
struct Gap<'a> {
    other_words: usize,
    last_word: &'a [u8],
    has_comma: bool,
}

pub fn value_after(text: &[u8], name: &Name, secrets: &mut Vec<Secret>) {
    let reach = &text[..text.len().min(name.range.end + MAX_GAP_BYTES)];
    // A word as weak as `key` or `login` reaches further only as a call: `login("bob", "…")`.
    let reaches_far = name.secrecy >= Secrecy::Likely || text.get(name.range.end) == Some(&b'(');
    let (mut at, mut gap) = (name.range.end, Gap::default());
    while let Some(start) = next_word(reach, at) {
        let skipped = &text[at..start];
        if gap.other_words > 0 && (skipped.contains(&b'\n') || skipped.windows(2).any(|pair| pair == b"\\n"))
        {
            return;
        }
        // Another field's value, as the id in `{"token": null, "next": "…"}`. A browser's tool types its `text`.
        let is_assigned = skipped.iter().any(|byte| b":=".contains(byte)) && gap.has_comma;
        let is_foreign = is_assigned && !is_among(VALUE_WORDS, gap.last_word) && gap.last_word != b"text";
        gap.has_comma |= skipped.contains(&b',');
        at = past(reach, start, |byte| byte.is_ascii_alphanumeric());
        let word = &text[start..at];
        if is_among(VALUE_WORDS, word) && gap.other_words == 0 {
            let known = secrets.len();
            pairs::values_of(text, &Name { range: start..at, secrecy: name.secrecy }, secrets);
            if secrets.len() > known {
                return;
            }
        } else if ![VALUE_WORDS, VERBS, OTHER_LINKING_WORDS].iter().any(|words| is_among(words, word)) {
            if let Some(secret) = value_at(text, start, name.secrecy, &gap).filter(|_| !is_foreign) {
                return secrets.push(secret);
            }
            gap.other_words += 1;
            if !reaches_far || gap.other_words > MAX_OTHER_WORDS {
                return;
            }
            at = past(reach, start, |byte| is_in_token(byte) && byte != b'=' || byte == b'@');
            at = before(reach, at, |byte| byte == b'.');
        }
        gap.last_word = &text[start..at];
    }
}

/// The value before its name: `use … as the API key`, `… is my password`, `echo … | docker login --password-stdin`.
pub fn value_before(text: &[u8], name: &Name) -> Option<Secret> {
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
    let end = before(lead, end, |byte| b" \"'`\\".contains(&byte));
    let start = before(lead, end, is_in_token);
    let is_whole = matches!(text[..earlier + start], [] | [.., b' ' | b'\n' | b'"' | b'\'' | b'`']);
    let is_secret = name.secrecy >= Secrecy::Likely && is_whole && look(&lead[start..end]) == Look::Random;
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
    let end = past(text, 1, |byte| byte.is_ascii_digit() || byte == b';');
    (end > 1 && text.get(end) == Some(&b'm')).then_some(end + 1)
}

fn value_at(text: &[u8], start: usize, secrecy: Secrecy, gap: &Gap) -> Option<Secret> {
    let end_in = |text: &[u8]| {
        let end = past(text, start, |byte| {
            byte.is_ascii() && !ends_bare_value(byte) && !b",;&|()[]{}".contains(&byte)
        });
        before(text, end, |byte| b".:?".contains(&byte))
    };
    let value = &text[start..end_in(&text[..text.len().min(start + JUDGED_BYTES)])];
    // base64 has `=` only at its end.
    let is_pair = value[..before(value, value.len(), |byte| byte == b'=')].contains(&b'=');
    let after_verb = is_among(VERBS, gap.last_word);
    let is_secret = match look(value) {
        // A bare number of JSON must stay one.
        _ if is_pair || String::from_utf8_lossy(value).parse::<f64>().is_ok() => false,
        Look::Random | Look::Hex if gap.other_words > 0 && is_id(value, gap) => false,
        Look::Random => true,
        Look::Hex => {
            secrecy >= Secrecy::Likely
                && value.len() >= MIN_DOUBTFUL_BYTES
                && (after_verb || gap.other_words == 0)
        }
        Look::Mixed => {
            let is_quoted = gap.other_words == 0 && matches!(text[start - 1], b'"' | b'\'' | b'`');
            let has_digit = value.iter().any(u8::is_ascii_digit);
            secrecy >= Secrecy::Certain && has_digit && (after_verb || is_quoted) && !value.contains(&b':')
        }
        Look::Words | Look::Harmless => false,
    };
    is_secret.then(|| (start..end_in(text)).into())
}

/// By its name, as in `request_id: …`, or by its form, as `call_…` and paths have.
fn is_id(value: &[u8], gap: &Gap) -> bool {
    let has_prefix =
        matches!(value[past(value, 0, |byte| byte.is_ascii_lowercase())..], [b'_' | b'-' | b'/', ..]);
    let name = spaced(&String::from_utf8_lossy(gap.last_word));
    value.len() < MIN_DOUBTFUL_BYTES || has_prefix || name.rsplit(' ').next().is_some_and(is_about_word)
}
