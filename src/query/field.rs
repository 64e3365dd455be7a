//! What a query, `stats --by` and `compare --by` can name.

use super::text_term::TextPlace;
use crate::text::Name;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Field {
    /// A column of the table `runs`.
    Column(&'static str, ValueType),
    /// The run's id, and each of its trace ids.
    Run,
    /// The date in UTC on which it started.
    Day,
    /// It failed its check or, with no check, has a hit of class failure.
    Failed,
    Tool,
    Model,
    /// The kind of each hit, and the id of its finding.
    Finding,
    /// The template of each error of a step, or of the run.
    Error,
    Attribute(Name),
    Score(Name),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ValueType {
    Text,
    Flag,
    Number,
    Time,
    /// An attribute or a score may be of another type in each run.
    Any,
}

const ATTRIBUTE_PREFIX: &str = "attr.";
const SCORE_PREFIX: &str = "score.";

const fn text(column: &'static str) -> Field {
    Field::Column(column, ValueType::Text)
}

const fn number(column: &'static str) -> Field {
    Field::Column(column, ValueType::Number)
}

/// Each field's short name, and then its names in the JSON of `runs`.
const FIELDS: &[(&[&str], Field)] = &[
    (&["agent"], text("agent")),
    (&["version", "harness_version"], text("harness_version")),
    (&["task", "task_id"], text("task_id")),
    (&["conversation", "conversation_id"], text("conversation_id")),
    (&["user", "user_id"], text("user_id")),
    (&["run", "run_id", "trace_id", "trace_ids"], Field::Run),
    (&["state"], text("state")),
    (&["tool"], Field::Tool),
    (&["model"], Field::Model),
    (&["finding", "findings"], Field::Finding),
    (&["error"], Field::Error),
    (&["passed"], Field::Column("passed", ValueType::Flag)),
    (&["failed"], Field::Failed),
    (&["day"], Field::Day),
    (&["started_at"], Field::Column("start_ns", ValueType::Time)),
    (&["spans"], number("spans")),
    (&["llm_calls"], number("llm_calls")),
    (&["tool_calls"], number("tool_calls")),
    (&["tool_errors"], number("tool_errors")),
    (&["input_tokens"], number("input_tokens")),
    (&["output_tokens"], number("output_tokens")),
    (&["cached_input_tokens"], number("cached_input_tokens")),
    (&["cache_write_tokens"], number("cache_write_tokens")),
    (&["reasoning_tokens"], number("reasoning_tokens")),
    (&["duration_ms"], number("duration_ms")),
    (&["cost"], number("cost")),
];

/// How the attributes behind two fields start.
const OTHER_WORDS: [(&str, &str); 5] = [
    ("user.id", "user"),
    ("enduser", "user"),
    ("session", "conversation"),
    ("thread", "conversation"),
    ("gen_ai.conversation", "conversation"),
];

pub(super) const TEXT_PLACES: [(&str, TextPlace); 4] = [
    ("input", TextPlace::Input),
    ("output", TextPlace::Output),
    ("args", TextPlace::Arguments),
    ("result", TextPlace::Result),
];

impl Field {
    pub const AGENT: Self = text("agent");
    pub const VERSION: Self = text("harness_version");
    pub const USER: Self = text("user_id");
    pub const STATE: Self = text("state");
    pub const CONVERSATION: Self = text("conversation_id");

    /// Its name may be in any letter case. The key of an attribute or of a score is taken as it is.
    pub(super) fn named(name: &str) -> Option<Self> {
        let key_after = |prefix: &str| {
            let (start, key) = name.split_at_checked(prefix.len())?;
            (start.eq_ignore_ascii_case(prefix) && !key.is_empty()).then(|| Name::from(key))
        };
        if let Some(key) = key_after(ATTRIBUTE_PREFIX) {
            return Some(Self::Attribute(key));
        }
        if let Some(key) = key_after(SCORE_PREFIX) {
            return Some(Self::Score(key));
        }
        let has_name = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
        FIELDS.iter().find(|(names, _)| has_name(names)).map(|(_, field)| field.clone())
    }

    pub fn value_type(&self) -> ValueType {
        match self {
            Self::Column(_, value_type) => *value_type,
            Self::Failed => ValueType::Flag,
            Self::Attribute(_) | Self::Score(_) => ValueType::Any,
            Self::Run | Self::Day | Self::Tool | Self::Model | Self::Finding | Self::Error => ValueType::Text,
        }
    }

    /// Whether a run can have several values of it, and so be in several groups.
    pub fn overlaps(&self) -> bool {
        matches!(self, Self::Tool | Self::Model | Self::Finding | Self::Error)
    }
}

/// The short name of each field, and then of each place to look for text.
pub fn field_names() -> impl Iterator<Item = &'static str> {
    FIELDS.iter().map(|(names, _)| names[0]).chain(TEXT_PLACES.map(|(name, _)| name))
}

/// Says that there is no such field, and which one may have been meant.
pub(super) fn unknown_field(name: &str) -> String {
    if ["risk", "risk_reasons"].contains(&name.to_lowercase().as_str()) {
        return format!(
            "risk only orders a list, as in `tracemend runs --sort risk`, so no query, rule or group can use it; \
             write {ATTRIBUTE_PREFIX}{name} or {SCORE_PREFIX}{name} for an attribute or a score of your own"
        );
    }
    let names = FIELDS.iter().flat_map(|(names, _)| names.iter().copied());
    let names = names.chain(TEXT_PLACES.map(|(name, _)| name));
    let suggestion = match name.split_once('.') {
        _ if let Some((_, field)) = OTHER_WORDS.iter().find(|(word, _)| name.starts_with(word)) => {
            Some((*field).to_owned())
        }
        Some((prefix, key)) if !key.is_empty() => match nearest(prefix, ["attr", "score"]) {
            Some(prefix) => Some(format!("{prefix}.{key}")),
            None => Some(format!("{ATTRIBUTE_PREFIX}{name}")),
        },
        _ => nearest(name, names.chain(["attr.KEY", "score.NAME"])).map(String::from),
    };
    match suggestion {
        Some(suggestion) => format!("there is no field {name:?}; did you mean {suggestion}?"),
        None => format!(
            "there is no field {name:?}; write {ATTRIBUTE_PREFIX}{name} for an attribute or {SCORE_PREFIX}{name} for \
             a score, and put text that has a colon in double quotes"
        ),
    }
}

/// The known name that is most like this one, unless none is much like it.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // `toool` and `durations` are near enough to `tool` and `duration_ms`, and `tier` is not to `user`.
    const MIN_LIKENESS: f64 = 0.8;
    let name = name.to_lowercase();
    let likeness = |known: &str| {
        let known = known.to_lowercase();
        let is_its_last_part = known.strip_suffix(&name).is_some_and(|start| start.ends_with(['.', '_']));
        strsim::jaro_winkler(&name, &known).max(if is_its_last_part { MIN_LIKENESS } else { 0.0 })
    };
    let alike = known.into_iter().map(|known| (likeness(known), known));
    alike
        .filter(|(likeness, _)| *likeness >= MIN_LIKENESS)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, known)| known)
}
