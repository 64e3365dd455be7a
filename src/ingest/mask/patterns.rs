//! The user's own regular expressions.
//!
//! Much of a span's text is JSON, often inside a JSON string. A pattern must match what a reader of that JSON would see,
//! and must leave it valid. So JSON is first masked value by value, each decoded. With the pattern `EMP-\d.*`:
//!
//! ```text
//! {"id": "EMP\u002d7", "n": 1}      gives      {"id": "[masked:…]", "n": 1}
//! ```
//!
//! The escape hides no match, and the greedy `.*` stops at its string's end. The text is then searched as a whole, for
//! the matches that span several values.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde::de::IgnoredAny;

use super::markers::Markers;
use crate::secrets::{MARKER_BYTES, MARKER_START, is_marker, run_length};

/// How deep JSON inside JSON strings is opened.
const MAX_NESTING: usize = 8;

pub struct Patterns(Vec<Regex>);

impl Patterns {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let compile = |pattern: &String| {
            let regex = Regex::new(pattern)
                .with_context(|| format!("privacy.mask: {pattern:?} is not a valid regular expression"))?;
            ensure!(
                !regex.is_match(""),
                "privacy.mask: {pattern:?} matches empty text; use + where it has *"
            );
            Ok(regex)
        };
        patterns.iter().map(compile).collect::<Result<_>>().map(Self)
    }

    pub fn mask(&self, text: &str, markers: &Markers) -> Option<String> {
        if self.0.is_empty() { None } else { self.mask_nested(text, markers, 0) }
    }

    fn mask_nested(&self, text: &str, markers: &Markers, nesting: usize) -> Option<String> {
        let may_be_json = nesting < MAX_NESTING && text.trim_ascii_start().starts_with(['{', '[', '"']);
        let has_escapes = may_be_json && text.contains('\\');
        if !has_escapes && !self.0.iter().any(|regex| regex.is_match(text)) {
            return None;
        }
        let is_json = may_be_json && serde_json::from_str::<IgnoredAny>(text).is_ok();
        let by_value = if is_json { self.mask_values(text, markers, nesting + 1) } else { None };
        self.mask_plain(by_value.as_deref().unwrap_or(text), markers).or(by_value)
    }

    /// Masks each string and number of valid JSON. A masked number becomes a string.
    fn mask_values(&self, json: &str, markers: &Markers, nesting: usize) -> Option<String> {
        let mut masked = String::new();
        let mut copied = 0;
        let mut at = 0;
        while let Some(offset) = json[at..].find(|c: char| c == '"' || c == '-' || c.is_ascii_digit()) {
            let start = at + offset;
            let (value, length) = first_value(&json[start..]);
            at = start + length;
            if let Some(value) = self.mask_nested(&value, markers, nesting) {
                masked += &json[copied..start];
                masked += &serde_json::Value::String(value).to_string();
                copied = at;
            }
        }
        (copied > 0).then(|| masked + &json[copied..])
    }

    fn mask_plain(&self, text: &str, markers: &Markers) -> Option<String> {
        let mut secrets = Vec::new();
        for captures in self.0.iter().flat_map(|regex| regex.captures_iter(text)) {
            // A pattern may narrow what is masked with `(?<secret>…)`.
            let Some(found) = captures.name("secret").or(captures.get(0)) else { continue };
            if !found.is_empty() && !is_in_marker(text.as_bytes(), &found.range()) {
                secrets.push(found.range().into());
            }
        }
        markers.replace(text, secrets)
    }
}

/// The string or number that valid JSON has here, and the length of its spelling.
fn first_value(json: &str) -> (Cow<'_, str>, usize) {
    let bytes = json.as_bytes();
    if bytes[0] != b'"' {
        let length = run_length(bytes, |byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
        return (json[..length].into(), length);
    }
    let mut end = 1;
    while let Some(offset) = memchr::memchr2(b'"', b'\\', &bytes[end..]) {
        end += offset + 1;
        if bytes[end - 1] == b'"' {
            break;
        }
        // The byte after a backslash.
        end += 1;
    }
    // Half a surrogate pair cannot be decoded; the string is then searched as it is spelled.
    let decoded = serde_json::from_str::<String>(&json[..end]);
    (decoded.map_or(json[1..end - 1].into(), Cow::Owned), end)
}

/// A pattern for digits would otherwise find a marker's digest.
fn is_in_marker(text: &[u8], range: &std::ops::Range<usize>) -> bool {
    let mut starts = range.end.saturating_sub(MARKER_BYTES)..=range.start;
    starts.any(|start| {
        text[start..].starts_with(MARKER_START.as_bytes())
            && text.get(start..start + MARKER_BYTES).is_some_and(is_marker)
    })
}
