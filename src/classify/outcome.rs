//! What the rules conclude. These types are stored, so older JSON must stay readable.

use serde::{Deserialize, Serialize};

use super::claim::Claim;
use super::deed::Deeds;
use crate::text::Name;

/// How a call went.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct StepOutcome {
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
    /// A model's reply is in a language that the rules lack, so having no `closing` says nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unknown_language: bool,
    /// A tool's short result in words, too few of which we know to tell its language. If that is one that the rules
    /// lack, it may say "nothing found".
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_common_words: bool,
    /// What a model's reply says was done. Of several claims, the agent's own goes first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,
    /// The deeds that a tool's result names, or may name.
    #[serde(skip_serializing_if = "Deeds::is_empty")]
    pub tells_of: Deeds,
    /// The template of a short result that turns its input down. From a tool that changes something, that is a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejection: Option<Name>,
    /// The status in a result such as `{"status": "declined"}`. From a tool that pays, books, sends or creates, that is a
    /// failure. A tool that sets a status may rightly return it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declined_as: Option<Name>,
    /// The call is logged as a success whatever its exit code, which only its result would show.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hides_exit_code: bool,
    /// The user did not let the tool run, so it neither failed nor did anything.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_rejected_by_user: bool,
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

impl StepOutcome {
    /// Replaces the words that came from content with what `stand_in` gives for them.
    pub fn forget_text(&mut self, stand_in: impl Fn(&str) -> Name) {
        if let Some(failure) = &mut self.failure {
            failure.template = stand_in(&failure.template);
        }
        for template in self.sentence.iter_mut().chain(&mut self.rejection) {
            *template = stand_in(template);
        }
    }
}

impl From<ResultShape> for StepOutcome {
    fn from(shape: ResultShape) -> Self {
        Self { shape: Some(shape), ..Self::default() }
    }
}
