//! A `gen_ai.evaluation.result` event as a score, whatever its name and value. `evaluation` says whether it is also
//! an outcome.

use serde::{Deserialize, Serialize};

use super::attributes::AttributeLookup;
use super::defaults::is_default;
use super::digest::DigestKey;
use super::scalar::{self, cut};
use crate::config;
use crate::json::Json;
use crate::score::{Score, ScoreSource, is_one_word};
use crate::text::Name;
use crate::value::PlainValue;

const MAX_NAME_BYTES: usize = 128;
const MAX_COMMENT_BYTES: usize = 2_000;

/// Stored as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EventScore {
    pub score: Score,
    /// The reply that it judges, which may lie in another trace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_id: Option<u64>,
    /// Only of a score that names no reply.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conversation_id: Option<Name>,
}

impl EventScore {
    /// `None` for an event without a value, such as one that reports the evaluator's own error.
    pub(super) fn read(
        event: &AttributeLookup,
        at_ns: u64,
        mapping: &config::Attributes,
        key: DigestKey,
    ) -> Option<Self> {
        let value = event.json(&["gen_ai.evaluation.score.value"]);
        let label = event.json(&["gen_ai.evaluation.score.label"]);
        let value =
            value.as_ref().and_then(number).or_else(|| label.iter().chain(&value).find_map(scalar::of))?;
        let name = event.name(&["gen_ai.evaluation.name"]);
        let comment = event.name(&["gen_ai.evaluation.explanation"]);
        let score = Score {
            name: cut(name.as_deref().unwrap_or("evaluation").trim(), MAX_NAME_BYTES),
            value: Some(value),
            source: ScoreSource::Code,
            comment: comment.map(|comment| cut(&comment, MAX_COMMENT_BYTES)),
            at_ns,
            ..Score::default()
        };
        let response_id = event.name(&["gen_ai.response.id"]).map(|id| key.hash(id.as_bytes()));
        let conversation_id = event
            .mapped_name(&mapping.conversation_id)
            .or_else(|| event.name(&["gen_ai.conversation.id", "session.id"]));
        Some(Self { score, response_id, conversation_id: conversation_id.filter(|_| response_id.is_none()) })
    }

    /// For `--content none`. A label stays if it is one word.
    pub(super) fn forget_text(&mut self, key: DigestKey) {
        self.score.comment = None;
        if let Some(PlainValue::Text(label)) = &mut self.score.value
            && !is_one_word(label)
        {
            *label = key.stand_in(label);
        }
    }
}

/// A number or a flag, which may have been sent as text.
fn number(value: &Json) -> Option<PlainValue> {
    match value {
        Json::Text(text) => match text.trim().parse() {
            Ok(whole) => Some(PlainValue::Int(whole)),
            Err(_) => value.as_number().map(PlainValue::Float),
        },
        _ => scalar::of(value),
    }
}
