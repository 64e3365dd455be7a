//! Masks the secrets in one string.

use anyhow::Result;

use super::markers::Markers;
use super::patterns::Patterns;
use crate::config::Privacy;
use crate::dialect::DigestKey;
use crate::secrets::{Secrecy, Secret, SecretFinder, secret_in_literal};

pub struct TextMasker {
    pub finder: SecretFinder,
    patterns: Patterns,
    pub(super) markers: Markers,
}

impl TextMasker {
    pub fn new(privacy: &Privacy, digest_key: DigestKey) -> Result<Self> {
        Ok(Self {
            finder: SecretFinder::new(&privacy.mask_keys)?,
            patterns: Patterns::new(&privacy.mask)?,
            markers: Markers { digest_key },
        })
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
        if let Some(secrecy) = secrecy
            && let Some(range) = secret_in_literal(text.as_bytes(), secrecy)
        {
            secrets.push(Secret::from(range));
        }
        let masked = self.markers.replace(text, secrets);
        self.patterns.mask(masked.as_deref().unwrap_or(text), &self.markers).or(masked)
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
}
