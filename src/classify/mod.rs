//! How a call went, judged from its error and its unwrapped result.

mod failure;
mod given;
mod reply;
mod result;
mod template;

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::text::Name;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// `None` when the trace does not carry the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<ResultShape>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// The template of a result that is one short sentence, unless it reports success or finding nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sentence: Option<Name>,
    /// What a model's reply would mean as the last one of a run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closing: Option<Closing>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResultShape {
    /// `None`, `null` or `""`: empty only from a retrieval, or a tool that otherwise returns lists.
    Blank,
    /// An empty collection, or a short "nothing found" sentence.
    Empty,
    /// A collection with items.
    List,
    Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Failure {
    pub cause: FailureCause,
    /// The message without its ids, numbers and paths.
    pub template: Name,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureCause {
    Error,
    Timeout,
    Denied,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    /// It says that the work could not be done.
    GaveUp,
    /// It ends by announcing a next step, or by writing out a tool call.
    Unfinished,
}

impl Outcome {
    /// Judges a tool's result, already taken out of its framework's envelope.
    pub fn of_result(payload: &str) -> Self {
        result::judge(payload.trim())
    }

    /// As [`Outcome::of_result`], where the result's fields are at hand too.
    pub fn of_structured_result(payload: &str, fields: &Json) -> Self {
        let outcome = Self::of_result(payload);
        if outcome.failure.is_none() && result::reports_failure(fields) {
            return Self { failure: Some(Failure::new("", payload)), ..ResultShape::Value.into() };
        }
        outcome
    }

    /// Judges a model's reply in words.
    pub fn of_reply(text: &str) -> Self {
        let text = text.trim();
        let shape = if text.is_empty() { ResultShape::Blank } else { ResultShape::Value };
        Self { closing: reply::closing(text), ..shape.into() }
    }

    /// Replaces the words that came from content with what `stand_in` gives for them.
    pub fn forget_text(&mut self, stand_in: impl Fn(&str) -> Name) {
        let template = self.failure.as_mut().map(|failure| &mut failure.template);
        for text in template.into_iter().chain(&mut self.sentence) {
            *text = stand_in(text);
        }
    }
}

impl From<ResultShape> for Outcome {
    fn from(shape: ResultShape) -> Self {
        Self { shape: Some(shape), ..Self::default() }
    }
}

/// A verbose, case-blind pattern over bytes. Without Unicode classes it compiles and runs far faster.
fn pattern(source: &str) -> Regex {
    let mut builder = RegexBuilder::new(source);
    builder.unicode(false).case_insensitive(true).ignore_whitespace(true);
    builder.build().expect("the patterns are constants, and tests run each one")
}

/// At most `bytes` from the start of `text`.
fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn forgetting_keeps_faults_apart_without_their_words() {
        let forgotten = |result: &str| {
            let mut outcome = Outcome::of_result(result);
            outcome.forget_text(|words| crc32fast::hash(words.as_bytes()).to_string().into());
            serde_json::to_string(&outcome).unwrap()
        };
        assert_eq!(forgotten("Error: no patient 12"), forgotten("Error: no patient 345"));
        assert_ne!(forgotten("Error: no patient 12"), forgotten("Error: the ward is full"));
        assert!(!forgotten("Error: no patient 12").contains("patient"));
        assert!(!forgotten("The patient has gone home").contains("patient"));
    }

    #[test]
    fn an_unknown_outcome_is_stored_as_nothing() {
        assert_eq!(serde_json::to_string(&Outcome::default()).unwrap(), "{}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_gives_a_short_template(
            text in r#"(Error|KeyError\(|\{"error":|'message': |[\[\]{}()'"`“”:,\\/ \n]|é|語|x|Ab|7){0,200}"#
        ) {
            Outcome::of_result(&text);
            Outcome::of_reply(&text);
            let template = Failure::new(&text, &text).template;
            prop_assert!(!template.is_empty() && template.chars().count() <= 200, "{template}");
        }
    }
}
