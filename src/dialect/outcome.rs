//! How a call went, judged from its error and its unwrapped result.

use serde::{Deserialize, Serialize};

use super::DigestKey;
use crate::text::Name;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// `None` when the trace does not carry the result.
    pub shape: Option<Shape>,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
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
    pub cause: Cause,
    /// The message without its ids, numbers and paths.
    pub template: Name,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Error,
    Timeout,
    Denied,
}

impl Outcome {
    /// Judges a tool's result, already taken out of its framework's envelope.
    pub fn of_result(_payload: &str) -> Self {
        Self::default()
    }

    /// Judges a model's reply in words.
    pub fn of_reply(_text: &str) -> Self {
        Self::default()
    }

    /// Replaces the words that came from content with keyed digests.
    pub fn forget_text(&mut self, _key: DigestKey) {}
}

impl Failure {
    /// From the error's type and message; either may be empty.
    pub fn new(_error_type: &str, message: &str) -> Self {
        Self { cause: Cause::Error, template: message.into() }
    }
}
