//! What people are shown of a long span, derived on the way in.
//!
//! Of a model call they see the reply, and what the model was given since it last spoke. To find that in the span,
//! a reader would have to parse the whole history: 1.9 GB for the 2,000 turns of a run that says 2 MB.

use serde::{Deserialize, Serialize};

use super::long_body::LONG_BODY_BYTES;
use crate::dialect::{Facts, Role, Sender, SpanText};
use crate::otlp::{LogRecord, Span};

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    /// `None` for a log record.
    pub span_name: Option<String>,
    pub text: SpanText,
}

impl Excerpt {
    pub fn of_span(sender: &Sender, span: &Span) -> Self {
        Self { span_name: Some(span.name.clone()), text: sender.span_text(span) }
    }

    pub fn of_log(sender: &Sender, log: &LogRecord) -> Self {
        Self { span_name: None, text: sender.log_text(log) }
    }

    /// The encoded excerpt of a record, if that saves its readers at least half their work. A tool call is shown whole.
    pub fn to_store(facts: &Facts, body_bytes: usize, derive: impl FnOnce() -> Self) -> Option<Vec<u8>> {
        if body_bytes < LONG_BODY_BYTES || matches!(facts.labels.role, Role::Tool | Role::Retrieval) {
            return None;
        }
        serde_json::to_vec(&derive()).ok().filter(|encoded| encoded.len() <= body_bytes / 2)
    }

    pub(super) fn decode(encoded: &[u8]) -> Option<Self> {
        serde_json::from_slice(encoded).ok()
    }
}
