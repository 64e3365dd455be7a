//! A name's own value: `"password": "…"`, `api_key=…`, `--token …`, `<secret>…</secret>`.

use std::ops::Range;

use super::marker::is_marker;
use super::names::{Secrecy, SensitiveName, built_in_secrecy};
use super::scan::{Quote, ends_bare_value, run_length, skip_back_while, skip_spaces, skip_while};
use super::secret::Secret;
use super::values::{
    Appearance, JUDGED_BYTES, appearance, is_spelled_like_a_name, scheme_length, secret_in_literal,
};
use super::words::is_among;

/// Without quotes, a shorter plain word is taken for a variable or for prose, as in `--password file`.
const MIN_BARE_WORD_BYTES: usize = 6;
/// `password: root` holds a secret, while the shorter word of `password: str` is a type.
const MIN_YAML_WORD_BYTES: usize = 4;

/// What stands between a name and a value without quotes.
#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `name=value`, as in shells, URLs and connection strings.
    Equals,
    /// `name = value`, as in INI files, but mostly in code.
    SpacedEquals,
    /// `name: value`, as in YAML and headers, but also in code and prose.
    Colon,
    /// `--name value`
    Space,
}

pub fn values_of(text: &[u8], name: &SensitiveName, secrets: &mut Vec<Secret>) {
    let name_quote = Quote::at(text, name.range.end);
    let pair = Pair { text, name, name_quote };
    let mut at = name.range.end + name_quote.map_or(0, Quote::length);
    // As in `environ["KEY"] =` and `**Password**:`.
    at = skip_while(text, at, |byte| b"*`".contains(&byte) || (byte == b']' && name_quote.is_some()));
    let sign = skip_spaces(text, at);
    let is_flag = text[name.range.clone()].starts_with(b"--");
    match text[sign..] {
        // A comparison, a path in code, or a URL.
        [b'=', b'=', ..] | [b':', b':' | b'/', ..] => {}
        // A line of `grep`: `auth/password.py:12:import os`.
        [b':', b'0'..=b'9', ..]
            if text.get(skip_while(text, sign + 1, |byte| byte.is_ascii_digit())) == Some(&b':') => {}
        // A part of a longer name, as in `arn:aws:secretsmanager:…:secret:name`.
        [b':', b'A'..=b'z', ..] if matches!(text[..name.range.start], [.., b':']) => {}
        // A shell's default: `${PASSWORD:-…}`.
        [b':', b'-', ..] if text[..name.range.start].ends_with(b"${") => {
            pair.value(sign + 2, Separator::Equals, secrets)
        }
        [b':', b'=', ..] | [b'=', b'>', ..] => pair.value(sign + 2, Separator::SpacedEquals, secrets),
        [b'=', next, ..] if sign == at && next != b' ' => pair.value(sign + 1, Separator::Equals, secrets),
        [b'=', ..] => pair.value(sign + 1, Separator::SpacedEquals, secrets),
        [b':', ..] => pair.value(skip_type(text, sign + 1), Separator::Colon, secrets),
        [b'>', ..] if text[..name.range.start].ends_with(b"<") => secrets.extend(pair.element(sign + 1)),
        // A command as a list: `["--token", "…"]`.
        [b',', ..] if is_flag && name_quote.is_some() => pair.value(sign + 1, Separator::Equals, secrets),
        _ if is_flag && sign == at + 1 => pair.value(sign, Separator::Space, secrets),
        _ => {}
    }
}

/// Passes the `str =` of `password: str = "…"`.
fn skip_type(text: &[u8], at: usize) -> usize {
    let start = skip_spaces(text, at);
    let is_in_type = |byte: u8| byte.is_ascii_alphabetic() || b"&[]".contains(&byte);
    let end = skip_while(&text[..text.len().min(start + JUDGED_BYTES)], start, is_in_type);
    if end > start && text[end..].starts_with(b" = ") { end + 3 } else { at }
}

/// A name in a text, whose value is to be found.
struct Pair<'a> {
    text: &'a [u8],
    name: &'a SensitiveName,
    /// The quote that closes the name.
    name_quote: Option<Quote>,
}

impl Pair<'_> {
    fn value(&self, after_sign: usize, separator: Separator, secrets: &mut Vec<Secret>) {
        let text = self.text;
        let mut at = skip_string_prefix(text, skip_spaces(text, after_sign));
        if self.name_quote.is_some() && text.get(at) == Some(&b'[') {
            // A list of strings. `at` is its bracket, and then each comma.
            while let Some(end) = self.quoted(skip_spaces(text, at + 1), secrets)
                && text.get(end) == Some(&b',')
            {
                at = end;
            }
        } else if Quote::at(text, at).is_some() {
            self.quoted(at, secrets);
        } else if let Some(quote) = self.name_quote {
            secrets.extend(self.json_number(at, quote));
        } else if let Some(line) = first_line_of_block(text, at) {
            secrets.extend(self.literal(line));
        } else {
            // Markdown may close its bold or open its code here: `**Password:** ` and a backtick.
            let at = if text[at..].starts_with(b"** ") { skip_spaces(text, at + 2) } else { at };
            secrets.extend(self.bare(at + usize::from(text.get(at) == Some(&b'`')), separator));
        }
    }

    fn literal(&self, range: Range<usize>) -> Option<Secret> {
        let value = &self.text[range.clone()];
        let is_next_flag = value.starts_with(b"--");
        if is_next_flag {
            return None;
        }
        let part = secret_in_literal(value, self.name.secrecy)?;
        Some((range.start + part.start..range.start + part.end).into())
    }

    /// Takes the string that opens at `at`, and gives the place after it.
    fn quoted(&self, at: usize, secrets: &mut Vec<Secret>) -> Option<usize> {
        let text = self.text;
        let quote = Quote::at(text, at)?;
        let start = at + quote.length();
        // In `{"ask": "Password: ", "n": 1}` and `input("Password: ")` the quote closes a string, and opens none.
        let closes =
            text.get(start).is_none_or(|next| next.is_ascii_whitespace() || b",:;)]}\\".contains(next));
        if closes && self.name_quote != Some(quote) {
            return None;
        }
        let end = quote.end_of_string(text, start);
        secrets.extend(self.literal(start..end));
        (Quote::at(text, end) == Some(quote)).then(|| end + quote.length())
    }

    fn json_number(&self, at: usize, quote: Quote) -> Option<Secret> {
        let end = skip_while(self.text, at, |byte| byte.is_ascii_digit());
        let is_whole =
            !self.text.get(end).is_some_and(|next| b".eE".contains(next) || next.is_ascii_alphabetic());
        let is_secret = self.name.secrecy.makes_number_secret(end - at);
        let quote_escapes = (quote.mark == b'"').then_some(quote.escapes);
        // Real JSON, nested to any depth, has 0, 1, 3, 7… backslashes before a quote.
        let is_json = quote.length().is_power_of_two();
        (is_whole && is_secret && is_json).then_some(Secret { range: at..end, quote_escapes })
    }

    fn element(&self, start: usize) -> Option<Secret> {
        let end = skip_while(self.text, start, |byte| !b"<\"\\".contains(&byte));
        if self.text[end..].starts_with(b"</") { self.literal(start..end) } else { None }
    }

    /// A value without quotes, as in a header, a query string or a shell.
    fn bare(&self, at: usize, separator: Separator) -> Option<Secret> {
        let text = self.text;
        let scheme = scheme_length(&text[at..]);
        let start = at + scheme;
        if text.get(start).is_none_or(|first| b"=:{}[]()-&*.".contains(first)) {
            return None;
        }
        let judged_end = end_of_bare_value(&text[..text.len().min(start + JUDGED_BYTES)], start);
        let value = &text[start..judged_end];
        let rest = &text[judged_end..];
        let is_secret = match self.name.secrecy {
            Secrecy::Listed => is_listed_value(value, rest, separator),
            _ if is_code(value, rest, separator) => false,
            _ if scheme > 0 => Secrecy::Certain.makes_secret(value, value.len() >= MIN_BARE_WORD_BYTES),
            secrecy => secrecy.makes_secret(value, is_literal(value, rest, separator)),
        };
        if !is_secret {
            return None;
        }
        let is_cookie_list =
            text[self.name.range.clone()].to_ascii_lowercase().ends_with(b"cookie") && value.contains(&b'=');
        let end = if is_cookie_list {
            skip_while(text, start, |byte| !b"\r\n\"'\\".contains(&byte))
        } else {
            end_of_bare_value(text, start)
        };
        Some((start..end).into())
    }
}

/// Passes the `b` of `b"…"`, unless that quote closes a string, as in `'?secret=b', `.
fn skip_string_prefix(text: &[u8], at: usize) -> usize {
    let has_prefix = text.get(at).is_some_and(|letter| b"bfru".contains(letter));
    let first = Quote::at(text, at + 1).and_then(|quote| text.get(at + 1 + quote.length()));
    let opens_string = first.is_some_and(|first| !b" ,:)]}".contains(first));
    if has_prefix && opens_string { at + 1 } else { at }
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
    let line_break = if escapes == 0 { b'\n' } else { b'n' };
    if text.get(line - 1) != Some(&line_break) {
        return None;
    }
    let start = skip_spaces(text, line);
    let is_indented = start > line;
    let end = if is_indented { skip_while(text, start, |byte| !b"\r\n\"\\".contains(&byte)) } else { start };
    Some(start..end)
}

/// A password may hold `&`, `;` and `,`. They end it only before another pair, or at its end.
fn end_of_bare_value(text: &[u8], start: usize) -> usize {
    let mut end = start;
    loop {
        end = skip_while(text, end, |byte| !ends_bare_value(byte) && !b"&;,".contains(&byte));
        if text.get(end).is_none_or(|&byte| ends_bare_value(byte)) || starts_pair(&text[end + 1..]) {
            break;
        }
        end += 1;
    }
    start + skip_back_while(&text[start..end], end - start, |byte| b")]}.:&;,".contains(&byte))
}

/// `name=…`, or the `User Id=…` of a connection string.
fn starts_pair(text: &[u8]) -> bool {
    let is_in_name = |byte: u8| byte.is_ascii_alphabetic() || b"_-. ".contains(&byte);
    let length = run_length(&text[..text.len().min(32)], is_in_name);
    length > 0 && text.get(length) == Some(&b'=') && text.get(length + 1) != Some(&b'=')
}

/// `rest` is what follows the value.
fn is_listed_value(value: &[u8], rest: &[u8], separator: Separator) -> bool {
    let is_in_sentence =
        separator == Separator::Colon && rest.starts_with(b" ") && value.iter().all(u8::is_ascii_alphabetic);
    !value.is_empty()
        && !is_marker(value)
        && !is_in_sentence
        && !is_among(&["null", "none", "true", "false"], value)
}

/// `getToken()`, `form["pw"]`, `Vec<u8>`, `config.password`, or a variable that is named for a secret itself.
fn is_code(value: &[u8], rest: &[u8], separator: Separator) -> bool {
    let length = run_length(value, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let (identifier, after) = value.split_at(length);
    if identifier.first().is_none_or(u8::is_ascii_digit) || !is_spelled_like_a_name(identifier) {
        return false;
    }
    let following = if after.is_empty() { rest } else { after };
    match following {
        [b'(' | b'[', ..] | [b':', b':', ..] | [b'?' | b'!', b'.' | b'(', ..] => true,
        [b'<' | b'.', next, ..] if next.is_ascii_alphabetic() || *next == b'_' => true,
        _ if !after.is_empty() => false,
        next => {
            let is_in_code = matches!(separator, Separator::Colon | Separator::SpacedEquals)
                || matches!(next, [b',' | b')', ..]);
            is_in_code
                && built_in_secrecy(&String::from_utf8_lossy(identifier)).is_some()
                && appearance(identifier) < Appearance::Mixed
        }
    }
}

/// Whether a plain word here is the value itself, and not a variable, a type or the start of a sentence.
fn is_literal(value: &[u8], rest: &[u8], separator: Separator) -> bool {
    if value.iter().all(u8::is_ascii_digit) {
        return value.len() >= 4 && !matches!(rest, [b' ', b'a'..=b'z', ..]);
    }
    // Not an argument of a call, nor the `NAME` of a help text.
    let is_given = !matches!(rest, [b',' | b')', ..]) && value.iter().any(u8::is_ascii_lowercase);
    let ends_line = !matches!(rest, [b' ', b'a'..=b'z' | b'}' | b'|', ..] | [b',' | b';' | b')' | b'.', ..]);
    let is_setting = ends_line
        && value[0].is_ascii_lowercase()
        && value.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'-');
    match separator {
        Separator::Equals => is_given,
        Separator::Space => is_given && value.len() >= MIN_BARE_WORD_BYTES,
        Separator::SpacedEquals => is_setting && value.len() >= MIN_BARE_WORD_BYTES,
        Separator::Colon => is_setting && value.len() >= MIN_YAML_WORD_BYTES,
    }
}
