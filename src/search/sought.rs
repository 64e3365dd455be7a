//! One term's text, ready to be looked for.

use anyhow::{Context, Result};
use regex::bytes::Regex;

use super::escapes;
use super::sieve::{Sieve, in_any_case};
use crate::dialect::{Normaliser, SpanSide};
use crate::json::Json;
use crate::query::{TextPlace, TextTerm};
use crate::run::Seeker;
use crate::store::Record;

pub struct SoughtText<'a> {
    pub place: TextPlace,
    text: Regex,
    has_backslash: bool,
    sieve: Sieve,
    normaliser: &'a Normaliser,
}

impl<'a> SoughtText<'a> {
    pub fn new(term: &TextTerm, normaliser: &'a Normaliser) -> Result<Self> {
        Ok(Self {
            place: term.place,
            text: in_any_case(&term.text).context("the text to search for is too long")?,
            has_backslash: term.text.contains('\\'),
            sieve: Sieve::new(&term.text)?,
            normaliser,
        })
    }

    pub fn may_be_in_any(&self, records: &[Record]) -> bool {
        records.iter().any(|record| self.may_be_in(record, SpanSide::Both))
    }
}

impl Seeker for SoughtText<'_> {
    fn may_be_in(&self, record: &Record, side: SpanSide) -> bool {
        // A log record often holds one message of a prompt.
        let lacks_the_side =
            side == SpanSide::Reply && record.is_log && record.facts.labels.requests.is_none();
        if record.content_dropped || lacks_the_side {
            return false;
        }
        // Reading its excerpt costs less than sieving its history.
        if record.has_stored_excerpt() {
            return true;
        }
        let text_in = |key: &[u8]| self.normaliser.text_in(key, side);
        record.encoded_body().is_some_and(|body| self.sieve.passes(&body, record.is_log, text_in))
    }

    fn is_in(&self, text: &str) -> bool {
        let bytes = text.as_bytes();
        if !escapes::has_backslash(bytes) {
            return self.text.is_match(bytes);
        }
        // In JSON a backslash always starts an escape, so `"cold\nice"` does not say "nice". Elsewhere it may be
        // meant as it stands, as in `C:\new`.
        let is_in_as_sent = self.text.is_match(bytes) && (self.has_backslash || Json::parse(text).is_none());
        is_in_as_sent || escapes::any_layer(bytes, escapes::has_backslash, |layer| self.text.is_match(layer))
    }
}
