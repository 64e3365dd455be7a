//! Masks the secrets in one string.

use std::ops::Range;

use anyhow::Result;

use super::keys::SecretKeys;
use super::pairs;
use super::patterns::Patterns;
use super::tokens::Tokens;
use crate::config::Privacy;
use crate::dialect::DigestKey;

pub const MARKER_START: &str = "[masked:";

/// The start, eight hex digits and a bracket.
pub const MARKER_BYTES: usize = MARKER_START.len() + 9;

/// A secret's place in a string.
pub struct Secret {
    pub range: Range<usize>,
    /// For a bare JSON number: its marker needs quotes, each behind this many backslashes.
    pub quote_escapes: Option<usize>,
}

impl From<Range<usize>> for Secret {
    fn from(range: Range<usize>) -> Self {
        Self { range, quote_escapes: None }
    }
}

pub struct TextMasker {
    pub keys: SecretKeys,
    tokens: Tokens,
    patterns: Patterns,
    digest_key: DigestKey,
}

impl TextMasker {
    pub fn new(privacy: &Privacy, digest_key: DigestKey) -> Result<Self> {
        let (keys, patterns) = (SecretKeys::new(&privacy.mask_keys)?, Patterns::new(&privacy.mask)?);
        Ok(Self { keys, tokens: Tokens::new(), patterns, digest_key })
    }

    /// `None` when there is nothing to mask, which costs no allocation.
    pub fn mask(&self, text: &str) -> Option<String> {
        if text.is_empty() {
            return None;
        }
        let mut secrets = Vec::new();
        self.tokens.find(text.as_bytes(), &mut secrets);
        pairs::find(text.as_bytes(), &self.keys, &mut secrets);
        let masked = self.replace(text, secrets);
        self.patterns.mask(masked.as_deref().unwrap_or(text), self).or(masked)
    }

    /// Masks each stretch of the bytes that is text.
    pub fn mask_bytes(&self, bytes: &mut Vec<u8>) {
        let mut masked = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            masked.extend(self.mask(chunk.valid()).as_deref().unwrap_or(chunk.valid()).as_bytes());
            masked.extend(chunk.invalid());
        }
        *bytes = masked;
    }

    /// It needs no escaping, so JSON stays JSON however often it was nested in a string.
    pub fn marker(&self, secret: &[u8]) -> String {
        format!("{MARKER_START}{:08x}]", self.digest_key.digest(secret).0)
    }

    /// Secrets that overlap become one.
    pub fn replace(&self, text: &str, mut secrets: Vec<Secret>) -> Option<String> {
        if secrets.is_empty() {
            return None;
        }
        secrets.sort_by_key(|secret| secret.range.start);
        secrets.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            if overlaps {
                kept.range.end = kept.range.end.max(next.range.end);
            }
            overlaps
        });
        let (mut masked, mut copied) = (String::with_capacity(text.len()), 0);
        for Secret { range, quote_escapes } in secrets {
            let range = text.ceil_char_boundary(range.start)..text.ceil_char_boundary(range.end);
            let quote = quote_escapes.map(|count| "\\".repeat(count) + "\"").unwrap_or_default();
            masked.extend([
                &text[copied..range.start],
                &quote,
                &self.marker(text[range.clone()].as_bytes()),
                &quote,
            ]);
            copied = range.end;
        }
        Some(masked + &text[copied..])
    }
}

pub fn is_marker(bytes: &[u8]) -> bool {
    let digest = bytes.strip_prefix(MARKER_START.as_bytes()).and_then(|rest| rest.strip_suffix(b"]"));
    bytes.len() == MARKER_BYTES && digest.is_some_and(|digest| digest.iter().all(u8::is_ascii_hexdigit))
}

/// How many bytes from the start pass the test.
pub fn run_length(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}

/// How many bytes from the end pass the test.
pub fn run_length_back(bytes: &[u8], test: impl Fn(u8) -> bool) -> usize {
    bytes.iter().rev().position(|&byte| !test(byte)).unwrap_or(bytes.len())
}
