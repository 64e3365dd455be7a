//! A team's own attribute names.

use serde::{Deserialize, Serialize};

/// Each setting names the attribute that holds that fact.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Attributes {
    /// Says what a span is. Without it, `kinds` are span names.
    pub kind: Option<String>,
    pub kinds: SpanKinds,

    pub agent: Option<String>,
    pub version: Option<String>,
    pub run_id: Option<String>,
    pub conversation_id: Option<String>,
    pub user_id: Option<String>,
    pub task_id: Option<String>,
    pub passed: Option<String>,
    /// Not an attribute: the name of the evaluation that decides whether a run passed.
    pub evaluation: Option<String>,

    pub model: Option<String>,
    pub input: Option<String>,
    pub output: Option<String>,
    pub input_tokens: Option<String>,
    pub output_tokens: Option<String>,
    pub cached_tokens: Option<String>,
    pub cache_write_tokens: Option<String>,
    pub reasoning_tokens: Option<String>,
    /// In US dollars.
    pub cost: Option<String>,

    pub tool: Option<String>,
    pub call_id: Option<String>,
    pub arguments: Option<String>,
    pub result: Option<String>,
    pub error: Option<String>,
}

impl Attributes {
    /// Whether any setting names this attribute.
    pub fn names(&self, key: &str) -> bool {
        // Every field is spelled out, so that a new one cannot be forgotten.
        #[rustfmt::skip]
        let Self {
            kind, kinds: _, agent, version, run_id, conversation_id, user_id, task_id, passed, evaluation: _, model,
            input, output, input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens, cost,
            tool, call_id, arguments, result, error,
        } = self;
        #[rustfmt::skip]
        let settings = [
            kind, agent, version, run_id, conversation_id, user_id, task_id, passed, model, input, output,
            input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens, cost, tool, call_id,
            arguments, result, error,
        ];
        settings.iter().any(|setting| setting.as_deref() == Some(key))
    }
}

/// The values that mark each kind of span. A `*` at the end of one stands for any ending.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpanKinds {
    pub agent: KindValues,
    pub model: KindValues,
    pub tool: KindValues,
    pub retrieval: KindValues,
}

impl SpanKinds {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "OneOrMany")]
pub struct KindValues(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl From<OneOrMany> for KindValues {
    fn from(values: OneOrMany) -> Self {
        match values {
            OneOrMany::One(value) => Self(vec![value]),
            OneOrMany::Many(values) => Self(values),
        }
    }
}
