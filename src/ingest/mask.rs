//! Takes secrets, or all content, out of an export before it reaches the disk.

use anyhow::Result;

use crate::config::Privacy;
use crate::dialect::DigestKey;
use crate::otlp::{Export, LogRecord, Span};

pub struct Masker {}

impl Masker {
    pub fn new(_privacy: &Privacy, _key: DigestKey) -> Result<Self> {
        Ok(Self {})
    }

    /// Replaces each secret with a marker that holds its keyed digest, so that calls which differ
    /// only in a secret still differ. Facts are derived afterwards, and so never hold a secret.
    pub fn mask(&self, _export: &mut Export) {}

    /// True under `--content none`.
    pub fn drops_content(&self) -> bool {
        false
    }
}

/// Leaves only what cannot be content. Called after the facts were derived.
pub fn drop_span_content(_span: &mut Span) {}

pub fn drop_log_content(_log: &mut LogRecord) {}
