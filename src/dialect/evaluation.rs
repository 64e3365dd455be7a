//! `gen_ai.evaluation.result` events, and whether they say that a run did its task.
//!
//! The convention gives a score no scale and no direction: 1 is the best of 0 to 1, the worst of 1 to 5,
//! and bad news from `toxicity`. So a score is an outcome only where its name leaves no doubt.

use serde::{Deserialize, Serialize};

use super::attributes::AttributeLookup;
use super::defaults::is_default;
use super::digest::{Digest, DigestKey};
use super::truth::{pass_or_fail, truth};
use crate::config;

pub(super) const EVENT: &str = "gen_ai.evaluation.result";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Evaluation {
    pub name: Digest,
    pub grade: Grade,
    /// The reply that it judges, which may lie in another trace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_id: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// Passed or failed, in words.
    Labelled(bool),
    /// 1 or 0 from a check that passes or fails. It counts unless that name also has other scores.
    Binary(bool),
    /// A number on an unknown scale.
    Scored,
}

/// Words that do not change what a name means: `task_success` and `is_correct` are `success` and `correct`.
const FILLERS: &[&str] =
    &["answer", "check", "eval", "final", "goal", "is", "overall", "run", "task", "test", "tests", "was"];
/// Names of checks that can only pass or fail.
const CHECKS: &[&str] = &[
    "correct",
    "exact match",
    "pass",
    "pass fail",
    "passed",
    "resolved",
    "solved",
    "succeeded",
    "success",
    "successful",
];
/// Names under which `true` is good news, but a number may be on any scale.
const MEASURES: &[&str] =
    &["accuracy", "accurate", "complete", "completed", "completion", "correctness", "match", "outcome"];

impl Evaluation {
    /// `None` for an event that cannot bear on the run's outcome.
    pub(super) fn read(event: &AttributeLookup, mapped: &config::Attributes, key: DigestKey) -> Option<Self> {
        let name = event.name(&["gen_ai.evaluation.name"]).unwrap_or_default();
        if mapped.evaluation.as_ref().is_some_and(|chosen| *chosen != name.as_str()) {
            return None;
        }
        let meaning = meaning_of(&name);
        let is_a_check = mapped.evaluation.is_some() || CHECKS.contains(&meaning.as_str());
        let true_is_good = is_a_check || MEASURES.contains(&meaning.as_str());

        let label = event.json(&["gen_ai.evaluation.score.label"]);
        let value = event.json(&["gen_ai.evaluation.score.value"]);
        let scores = || label.iter().chain(&value);
        let in_words = label.as_ref().and_then(|label| pass_or_fail(label.as_str()?));
        let flag = scores().filter(|score| score.as_number().is_none()).find_map(truth);
        let grade = if let Some(passed) = in_words {
            Grade::Labelled(passed)
        } else if true_is_good && let Some(passed) = flag {
            Grade::Labelled(passed)
        } else {
            let number = scores().find(|score| score.as_number().is_some())?;
            match truth(number) {
                Some(passed) if is_a_check => Grade::Binary(passed),
                _ => Grade::Scored,
            }
        };
        let response_id = event.name(&["gen_ai.response.id"]).map(|id| key.hash(id.as_bytes()));
        Some(Self { name: key.digest(name.as_bytes()), grade, response_id })
    }
}

/// `isCorrect`, `Is correct?` and `is_correct` all give `correct`.
fn meaning_of(name: &str) -> String {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().filter(|word| !FILLERS.contains(word)).collect::<Vec<_>>().join(" ")
}
