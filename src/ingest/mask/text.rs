//! Masks the secrets in one string.

use anyhow::Result;

use super::patterns::Patterns;
use crate::config::Privacy;
use crate::dialect::DigestKey;
use crate::secrets::{Finder, MARKER_START, Secrecy, Secret, secret_in_literal};

pub struct TextMasker {
    pub finder: Finder,
    patterns: Patterns,
    digest_key: DigestKey,
}

impl TextMasker {
    pub fn new(privacy: &Privacy, digest_key: DigestKey) -> Result<Self> {
        let (finder, patterns) = (Finder::new(&privacy.mask_keys)?, Patterns::new(&privacy.mask)?);
        Ok(Self { finder, patterns, digest_key })
    }

    /// `None` when there is nothing to mask, which costs no allocation.
    pub fn mask(&self, text: &str) -> Option<String> {
        self.mask_under(text, None)
    }

    /// As [`Self::mask`], for an attribute's value. Its key may make the whole of it a secret.
    pub fn mask_under(&self, text: &str, secrecy: Option<Secrecy>) -> Option<String> {
        if text.is_empty() {
            return None;
        }
        let mut secrets = self.finder.find(text);
        secrets.extend(
            secrecy.and_then(|secrecy| secret_in_literal(text.as_bytes(), secrecy)).map(Secret::from),
        );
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
