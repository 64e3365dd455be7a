//! `[judges.NAME]`: the user's own questions for the judge.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Debug, Clone, Default, Deserialize)]
pub struct Judges(BTreeMap<JudgeName, Judge>);

/// It names the scores too, and so must be easy to write in a query.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct JudgeName(String);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table [judges.NAME] with a `question`")]
struct Judge {
    question: Question,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct Question(String);

impl Judges {
    /// Each judge's name and question.
    pub fn questions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, judge)| (name.0.as_str(), judge.question.0.as_str()))
    }
}

impl TryFrom<String> for JudgeName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_one_word = name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if !is_one_word || !(1..=128).contains(&name.chars().count()) {
            return Err("a judge's name is up to 128 letters, digits, `_`, `-` and `.`");
        }
        Ok(Self(name))
    }
}

impl TryFrom<String> for Question {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() {
            return Err("`question` is empty; ask something about a run that has the answer yes or no");
        }
        Ok(Self(text.trim().to_owned()))
    }
}
