//! Puts a marker such as `[masked:3fa9c210]` in the place of each secret.

use crate::dialect::DigestKey;
use crate::secrets::{MARKER_START, Secret};

pub struct Markers {
    pub digest_key: DigestKey,
}

impl Markers {
    /// It needs no escaping, so JSON stays JSON however often it was nested in a string.
    pub fn marker(&self, secret: &[u8]) -> String {
        format!("{MARKER_START}{:08x}]", self.digest_key.digest(secret).0)
    }

    /// `None` when there are no secrets.
    pub fn replace(&self, text: &str, secrets: Vec<Secret>) -> Option<String> {
        if secrets.is_empty() {
            return None;
        }
        let mut masked = String::with_capacity(text.len());
        let mut copied_to = 0;
        for secret in join_overlapping(secrets) {
            let start = text.ceil_char_boundary(secret.range.start);
            let end = text.ceil_char_boundary(secret.range.end);
            let quote = match secret.quote_escapes {
                Some(escapes) => "\\".repeat(escapes) + "\"",
                None => String::new(),
            };
            masked += &text[copied_to..start];
            masked += &quote;
            masked += &self.marker(&text.as_bytes()[start..end]);
            masked += &quote;
            copied_to = end;
        }
        Some(masked + &text[copied_to..])
    }
}

/// Also sorts them.
fn join_overlapping(mut secrets: Vec<Secret>) -> Vec<Secret> {
    secrets.sort_by_key(|secret| secret.range.start);
    let mut joined: Vec<Secret> = Vec::with_capacity(secrets.len());
    for secret in secrets {
        match joined.last_mut() {
            Some(last) if secret.range.start < last.range.end => {
                last.range.end = last.range.end.max(secret.range.end)
            }
            _ => joined.push(secret),
        }
    }
    joined
}
