//! The value of an attribute or of a score.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::text::Name;

/// As JSON it is the bare value. A `Float` is finite.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum PlainValue {
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Name),
}

impl PlainValue {
    /// `true` is 1 and `false` is 0. A text has no number, even if it spells one.
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Bool(flag) => Some(f64::from(*flag)),
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            Self::Text(_) => None,
        }
    }

    /// One sender writes 1 where another writes 1.0.
    pub fn whole_if_possible(self) -> Self {
        match self {
            Self::Float(number) if number == (number as i64) as f64 => Self::Int(number as i64),
            other => other,
        }
    }
}

impl Eq for PlainValue {}

impl Hash for PlainValue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Bool(flag) => flag.hash(state),
            Self::Int(number) => number.hash(state),
            // Adding 0 turns -0 into 0, which equals it.
            Self::Float(number) => (number + 0.0).to_bits().hash(state),
            Self::Text(text) => text.hash(state),
        }
    }
}

impl fmt::Display for PlainValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}
