//! A quick test of a record's protobuf, which spares most records their decoding. It may pass a record that lacks
//! the text, and must pass every one that has it.
//!
//! The stored bytes differ from the text that `show` gives. Quotes and line ends are escaped, and a structured value
//! has no punctuation at all. So the sieve looks for the longest stretch of the text without such marks: `gift card`
//! in `"item": "gift card"`. That stretch is in the bytes as it stands, unless the sender wrote some of its letters
//! as escapes, or sent it as a number.

use anyhow::Result;
use prost::Message;
use regex::bytes::{Regex, RegexBuilder};

use super::escapes;
use crate::dialect::AttributeText;
use crate::json::Json;
use crate::otlp::AnyValue;
use crate::otlp::wire::fields;
use crate::query::text_pattern;

// Field numbers in OTLP's messages.
const SPAN_ATTRIBUTES: u32 = 9;
const SPAN_EVENTS: u32 = 11;
const EVENT_ATTRIBUTES: u32 = 3;
const LOG_BODY: u32 = 5;
const LOG_ATTRIBUTES: u32 = 6;
const PAIR_KEY: u32 = 1;
const PAIR_VALUE: u32 = 2;
const VALUE_INT: u32 = 3;
const VALUE_DOUBLE: u32 = 4;
const VALUE_LIST: u32 = 5;
const VALUE_MAP: u32 = 6;

/// What is written out for values that were not sent as text.
const JSON_WORDS: &[u8] = b"true,false,null";

pub struct Sieve {
    stretch: Regex,
    passes_all: bool,
    may_be_number: bool,
}

impl Sieve {
    pub fn new(text: &str) -> Result<Self> {
        let is_mark = |letter: char| letter.is_ascii_control() || r#""'’\/{}[]():,"#.contains(letter);
        let stretches = text.split(is_mark).map(str::trim_ascii);
        let longest = stretches.max_by_key(|stretch| stretch.len()).unwrap_or_default();
        let stretch = in_any_case(longest)?;
        Ok(Self {
            passes_all: stretch.is_match(JSON_WORDS),
            may_be_number: longest.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)),
            stretch,
        })
    }

    /// `body` is an encoded span or log record. `text_in` says what counts of the attribute with a key.
    pub fn passes(&self, body: &[u8], is_log: bool, text_in: impl Fn(&[u8]) -> AttributeText) -> bool {
        if self.passes_all {
            return true;
        }
        let is_in_attribute = |pair| match text_in(contents_of(pair, PAIR_KEY).next().unwrap_or_default()) {
            AttributeText::Nothing => false,
            AttributeText::Value => contents_of(pair, PAIR_VALUE).any(|value| self.is_in_text(value)),
            AttributeText::KeyAndValue => self.is_in_text(pair),
        };
        let attributes = if is_log { LOG_ATTRIBUTES } else { SPAN_ATTRIBUTES };
        // Most records fail the first test, which takes all their bytes at once.
        let is_in_text = self.is_in_text(body)
            && fields(body).any(|field| {
                if field.number == attributes {
                    is_in_attribute(field.content)
                } else {
                    self.is_in_text(field.content)
                }
            });
        is_in_text || (self.may_be_number && self.is_in_numbers(body, is_log))
    }

    fn is_in_text(&self, bytes: &[u8]) -> bool {
        self.stretch.is_match(bytes)
            || escapes::any_layer(bytes, escapes::has_numbered_letter, |layer| self.stretch.is_match(layer))
    }

    fn is_in_numbers(&self, body: &[u8], is_log: bool) -> bool {
        fields(body).any(|field| match (is_log, field.number) {
            (false, SPAN_ATTRIBUTES) | (true, LOG_ATTRIBUTES) => self.is_in_pair(field.content),
            (false, SPAN_EVENTS) => {
                contents_of(field.content, EVENT_ATTRIBUTES).any(|it| self.is_in_pair(it))
            }
            (true, LOG_BODY) => self.is_in_value(field.content),
            _ => false,
        })
    }

    fn is_in_pair(&self, pair: &[u8]) -> bool {
        contents_of(pair, PAIR_VALUE).any(|value| self.is_in_value(value))
    }

    /// Values nest no deeper than the decoder allowed when they came in.
    fn is_in_value(&self, value: &[u8]) -> bool {
        fields(value).any(|field| match field.number {
            VALUE_INT | VALUE_DOUBLE => AnyValue::decode(value)
                .is_ok_and(|number| self.stretch.is_match(Json::of_value(&number).to_text().as_bytes())),
            VALUE_LIST => fields(field.content).any(|item| self.is_in_value(item.content)),
            VALUE_MAP => fields(field.content).any(|pair| self.is_in_pair(pair.content)),
            _ => false,
        })
    }
}

/// Finds this very text, in any letter case and with either apostrophe: people type `can't`, and models and phones
/// write `can’t`.
pub fn in_any_case(text: &str) -> Result<Regex> {
    Ok(RegexBuilder::new(&text_pattern(text)).case_insensitive(true).build()?)
}

fn contents_of(message: &[u8], number: u32) -> impl Iterator<Item = &[u8]> {
    fields(message).filter(move |field| field.number == number).map(|field| field.content)
}
