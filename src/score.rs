//! A score, and which of a run's scores stand.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text::Name;
use crate::value::PlainValue;

/// One named judgement of a run. Stores and exports hold it as JSON, so no field may change its name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Score {
    pub name: Name,
    /// `None` withdraws the earlier scores of this name and source: its author's, or with no author anybody's.
    pub value: Option<PlainValue>,
    pub source: ScoreSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<Name>,
    /// The step that it is about, in hex.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span_id: Option<Name>,
    /// When it was given; if its sender did not say, when it first came.
    pub at_ns: u64,
}

/// The most trusted is last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScoreSource {
    Model,
    #[default]
    Code,
    Human,
}

impl ScoreSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Code => "code",
            Self::Human => "human",
        }
    }
}

/// What a score that came apart from the spans is about.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::enum_variant_names, reason = "they are the fields by which senders name a target")]
pub enum ScoreTarget {
    /// A `harness.run.id`, or the trace id of a run that has none.
    RunId(Name),
    /// 32 hex digits in lower case.
    TraceId(Name),
    ConversationId(Name),
}

/// Under `--content none` only such a label is kept. Any other may be what somebody said.
pub fn is_one_word(label: &str) -> bool {
    const MAX_WORD_BYTES: usize = 32;
    label.len() <= MAX_WORD_BYTES
        && label.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter))
}

/// One value for each name, in order of name: the latest by a person, else by code, else by a model. A run's own
/// scores go before its conversation's. Of two that were given at the same time, the later in its list wins.
pub fn standing_scores<'a>(own: Vec<&'a Score>, of_conversation: Vec<&'a Score>) -> Vec<&'a Score> {
    let mut by_name = BTreeMap::new();
    for scores in [of_conversation, own] {
        let mut scores = not_withdrawn(scores);
        scores.sort_by_key(|score| score.source);
        for score in scores {
            by_name.insert(&score.name, score);
        }
    }
    by_name.into_values().collect()
}

/// In order of time.
fn not_withdrawn(mut scores: Vec<&Score>) -> Vec<&Score> {
    scores.sort_by_key(|score| score.at_ns);
    let mut withdrawals = foldhash::HashSet::default();
    let mut kept = Vec::new();
    for score in scores.into_iter().rev() {
        let of_author = (&score.name, score.source, score.author.as_ref());
        let of_anybody = (&score.name, score.source, None);
        if score.value.is_none() {
            withdrawals.insert(of_author);
        } else if !withdrawals.contains(&of_author) && !withdrawals.contains(&of_anybody) {
            kept.push(score);
        }
    }
    kept.reverse();
    kept
}

#[cfg(test)]
mod tests {
    use super::ScoreSource::{Code, Human, Model};
    use super::*;

    fn score(source: ScoreSource, author: &str, at_ns: u64, value: Option<i64>) -> Score {
        let author = (!author.is_empty()).then(|| author.into());
        Score {
            name: "thumbs".into(),
            value: value.map(PlainValue::Int),
            source,
            author,
            at_ns,
            ..Score::default()
        }
    }

    fn shown(own: &[Score], of_conversation: &[Score]) -> Option<f64> {
        let standing = standing_scores(own.iter().collect(), of_conversation.iter().collect());
        assert!(standing.len() <= 1);
        standing.first()?.value.as_ref()?.as_number()
    }

    #[test]
    fn a_person_goes_before_code_and_code_before_a_model() {
        let scores =
            [score(Human, "", 2, Some(1)), score(Human, "", 1, Some(2)), score(Code, "", 3, Some(3))];
        assert_eq!(shown(&scores, &[]), Some(1.0));
        assert_eq!(shown(&[score(Code, "", 1, Some(3)), score(Model, "", 2, Some(4))], &[]), Some(3.0));
    }

    #[test]
    fn a_runs_own_score_goes_before_its_conversations_until_it_is_withdrawn() {
        let of_conversation = [score(Human, "", 5, Some(9))];
        assert_eq!(shown(&[score(Code, "", 1, Some(1))], &of_conversation), Some(1.0));
        assert_eq!(
            shown(&[score(Code, "", 1, Some(1)), score(Code, "", 2, None)], &of_conversation),
            Some(9.0)
        );
    }

    #[test]
    fn a_withdrawal_takes_only_earlier_scores_of_its_source_and_author() {
        let given =
            [score(Code, "", 1, Some(1)), score(Human, "ann", 2, Some(2)), score(Human, "bo", 3, Some(3))];
        let after = |later: &[Score]| shown(&[&given, later].concat(), &[]);
        assert_eq!(after(&[score(Human, "bo", 4, None)]), Some(2.0));
        assert_eq!(after(&[score(Human, "", 4, None)]), Some(1.0));
        assert_eq!(after(&[score(Human, "", 4, None), score(Human, "ann", 5, Some(5))]), Some(5.0));
    }
}
