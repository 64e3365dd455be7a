//! Secrets that show by their name: `"password": "…"`, `api_key=…`, and the password in a URL.
//!
//! JSON may be nested in JSON strings to any depth, so a quote comes with its count of backslashes:
//! 0, 1, 3, 7 and so on. A secret never takes in a quote of its own depth or an outer one.

use std::ops::Range;

use super::keys::{Secrecy, SecretKeys};
use super::text::{Secret, is_marker, run_length, run_length_back};

const MAX_NAME_BYTES: usize = 96;

pub fn find(text: &[u8], keys: &SecretKeys, secrets: &mut Vec<Secret>) {
    let mut done = 0;
    for at in memchr::memchr2_iter(b':', b'=', text) {
        if at < done {
            continue;
        }
        let count = secrets.len();
        if text.get(at + 1).is_some_and(|next| b"/\\".contains(next)) {
            secrets.extend(url_password(text, at));
        }
        if let Some(name) = Name::before(text, at, keys) {
            name.values(text, at, secrets);
        }
        done = secrets[count..].last().map_or(done, |secret| secret.range.end);
    }
}

/// The password of `scheme://user:password@host`, where `colon` follows the scheme.
fn url_password(text: &[u8], colon: usize) -> Option<Secret> {
    let slashes = &text[colon + 1..][..run_length(&text[colon + 1..], |byte| b"/\\".contains(&byte))];
    if text[colon] != b':'
        || slashes.iter().filter(|&&byte| byte == b'/').count() != 2
        || !slashes.ends_with(b"/")
    {
        return None;
    }
    let start = colon + 1 + slashes.len();
    let length =
        run_length(&text[start..], |byte| !byte.is_ascii_whitespace() && !b"/\\\"'<>".contains(&byte));
    let user = &text[start..][..memchr::memrchr(b'@', &text[start..start + length])?];
    let range = start + memchr::memchr(b':', user)? + 1..start + user.len();
    Secrecy::Certain.covers(&text[range.clone()]).then(|| range.into())
}

fn past_spaces(text: &[u8], at: usize) -> usize {
    at + run_length(&text[at..], |byte| byte == b' ' || byte == b'\t')
}

/// How far past `at` a string literal starts, after `=>`, a type hint such as `: str =`, or a prefix such as
/// `b`. It is 0 when none does. `text` starts at the separator.
fn code_before_a_string(text: &[u8], at: usize) -> usize {
    let hint = run_length(&text[at..], |byte| byte.is_ascii_alphabetic() || b"[]".contains(&byte));
    let start = match text {
        [b'=', b'>', ..] => past_spaces(text, 2),
        [b':', ..] if hint > 0 && text[at + hint..].starts_with(b" = ") => at + hint + 3,
        _ => at,
    };
    let start = start + usize::from(text.get(start).is_some_and(|letter| b"bfru".contains(letter)));
    let first = Quote::starting(&text[start..]).and_then(|quote| text.get(start + quote.length()));
    // Else the quote closes a string, as in `'?secret=b', `.
    if first.is_some_and(|first| !b" ,:)]}".contains(first)) { start - at } else { 0 }
}

/// The indented line after YAML's `|` or `>-` at `at`. JSON may have escaped the line break.
fn first_line_of_block(text: &[u8], at: usize) -> Option<Range<usize>> {
    let at = match text[at..] {
        [b'|' | b'>', b'-' | b'+', ..] => at + 2,
        [b'|' | b'>', ..] => at + 1,
        _ => return None,
    };
    let escapes = run_length(&text[at..], |byte| byte == b'\\');
    let line = at + escapes + 1;
    text.get(line - 1).filter(|line_break| **line_break == if escapes == 0 { b'\n' } else { b'n' })?;
    let start = past_spaces(text, line);
    let length =
        if start > line { run_length(&text[start..], |byte| !b"\r\n\"\\".contains(&byte)) } else { 0 };
    Some(start..start + length)
}

#[derive(Clone, Copy, PartialEq)]
struct Quote {
    mark: u8,
    escapes: usize,
}

impl Quote {
    fn starting(text: &[u8]) -> Option<Self> {
        let escapes = run_length(text, |byte| byte == b'\\');
        text.get(escapes).filter(|mark| b"\"'".contains(mark)).map(|&mark| Self { mark, escapes })
    }

    fn ending(text: &[u8]) -> Option<Self> {
        let (&mark, before) = text.split_last().filter(|(mark, _)| b"\"'".contains(mark))?;
        Some(Self { mark, escapes: run_length_back(before, |byte| byte == b'\\') })
    }

    fn length(self) -> usize {
        self.escapes + 1
    }

    /// The length of the string that this quote has opened.
    fn content_length(self, rest: &[u8]) -> usize {
        for at in memchr::memchr2_iter(b'"', self.mark, rest) {
            let escapes = run_length_back(&rest[..at], |byte| byte == b'\\');
            let is_inner = rest[at] == self.mark && (escapes + 1).is_multiple_of(2 * self.length());
            if !is_inner {
                return at - escapes;
            }
        }
        rest.len()
    }
}

/// A secret name, before its `:` or `=`.
struct Name {
    secrecy: Secrecy,
    quote: Option<Quote>,
    is_cookie: bool,
    /// In Markdown's bold or code.
    is_marked_up: bool,
}

impl Name {
    fn before(text: &[u8], separator: usize, keys: &SecretKeys) -> Option<Self> {
        let before = text[..separator].trim_ascii_end();
        let is_marked_up = before.last().is_some_and(|last| b"*`".contains(last));
        let before = match before {
            // As in `environ["KEY"] =`.
            [name @ .., b']'] if Quote::ending(name).is_some() => name,
            _ => &before[..before.len() - run_length_back(before, |byte| b"*`".contains(&byte))],
        };
        let quote = Quote::ending(before);
        let before = &before[..before.len() - quote.map_or(0, Quote::length)];
        if !keys.may_end(before) {
            return None;
        }
        let tail = &before[before.len().saturating_sub(MAX_NAME_BYTES)..];
        let is_in_name =
            |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-. ".contains(&byte);
        let name = &tail[tail.len() - run_length_back(tail, is_in_name)..];
        let is_cookie = name.last_chunk::<6>().is_some_and(|end| end.eq_ignore_ascii_case(b"cookie"));
        Some(Self { secrecy: keys.secrecy(name)?, quote, is_cookie, is_marked_up })
    }

    fn values(&self, text: &[u8], separator: usize, secrets: &mut Vec<Secret>) {
        let mut at = past_spaces(text, separator + 1);
        at += code_before_a_string(&text[separator..], at - separator);
        if self.quote.is_some() && text.get(at) == Some(&b'[') {
            while let Some(end) = self.quoted(text, past_spaces(text, at + 1), secrets)
                && text.get(end) == Some(&b',')
            {
                at = end;
            }
        } else if Quote::starting(&text[at..]).is_some() {
            self.quoted(text, at, secrets);
        } else if let Some(quote) = self.quote {
            let digits = run_length(&text[at..], |byte| byte.is_ascii_digit());
            let is_whole = digits > 0 && !text.get(at + digits).is_some_and(|next| b".eE".contains(next));
            if is_whole && self.secrecy == Secrecy::Certain && quote.length().is_power_of_two() {
                let quote_escapes = (quote.mark == b'"').then_some(quote.escapes);
                secrets.push(Secret { range: at..at + digits, quote_escapes });
            }
        } else if let Some(line) = first_line_of_block(text, at).filter(|_| text[separator] == b':') {
            secrets.extend(self.secrecy.covers(&text[line.clone()]).then(|| line.into()));
        } else {
            secrets.extend(self.unquoted(text, at, text[separator]));
        }
    }

    /// Beside a name in Markdown, a plain word is a description: `**Password:** Required`.
    fn unquoted(&self, text: &[u8], at: usize, separator: u8) -> Option<Secret> {
        let closes_bold = text[at..].starts_with(b"** ");
        let at = if closes_bold { past_spaces(text, at + 2) } else { at };
        let is_code = text.get(at) == Some(&b'`');
        let secret = self.bare(text, at + usize::from(is_code), separator)?;
        let is_word = text[secret.range.clone()].iter().all(u8::is_ascii_alphabetic);
        (!(is_word && (closes_bold || is_code || self.is_marked_up))).then_some(secret)
    }

    /// Takes the string that opens at `at`, and gives the place after it.
    fn quoted(&self, text: &[u8], at: usize, secrets: &mut Vec<Secret>) -> Option<usize> {
        let quote = Quote::starting(&text[at..])?;
        let start = at + quote.length();
        // In `{"ask": "Password: ", "n": 1}` the quote closes a string, and opens none.
        let may_close = self.quote != Some(quote) && quote.mark == b'"';
        if may_close && text[start..].trim_ascii_start().first().is_none_or(|next| b",:]}\\".contains(next)) {
            return None;
        }
        let end = start + quote.content_length(&text[start..]);
        if self.secrecy.covers(&text[start..end]) {
            secrets.push((start..end).into());
        }
        Quote::starting(&text[end..]).filter(|closing| *closing == quote).map(|_| end + quote.length())
    }

    /// A value without quotes, as in a header, a query string or a shell.
    fn bare(&self, text: &[u8], mut start: usize, separator: u8) -> Option<Secret> {
        let word = |at: usize| {
            let length = run_length(&text[at..], |byte| {
                !byte.is_ascii_whitespace() && !b"\"'`\\&,;<>".contains(&byte)
            });
            &text[at..at + length]
        };
        if text.get(start).is_none_or(|first| b"=:{[(".contains(first)) {
            return None;
        }
        let is_scheme = ["bearer", "basic", "token"]
            .iter()
            .any(|scheme| word(start).eq_ignore_ascii_case(scheme.as_bytes()));
        let is_followed = |at: usize| text.get(at + word(at).len()) == Some(&b' ');
        if is_scheme && is_followed(start) {
            start += word(start).len() + 1;
        } else if separator == b':' && is_followed(start) && word(start).iter().all(u8::is_ascii_alphabetic) {
            // A sentence goes on: "invalid password: too short".
            return None;
        }
        let mut value = word(start);
        if self.is_cookie && value.contains(&b'=') {
            value = &text[start..][..run_length(&text[start..], |byte| !b"\r\n\"'\\".contains(&byte))];
        }
        if !is_marker(value) {
            value = &value[..value.len() - run_length_back(value, |byte| b")]}.".contains(&byte))];
        }
        let is_nothing =
            ["null", "none", "true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()));
        (!is_nothing && self.secrecy.covers(value)).then(|| (start..start + value.len()).into())
    }
}
