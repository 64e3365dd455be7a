//! The value of an attribute or of a score.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::text::Name;

/// As JSON it is the bare value. A `Float` is finite.
#[derive(Debug, Clone, PartialEq, Serialize)]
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

/// Derived, it would try a text as each of the other types first, and make an error for each.
impl<'de> Deserialize<'de> for PlainValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PlainValueVisitor)
    }
}

struct PlainValueVisitor;

impl Visitor<'_> for PlainValueVisitor {
    type Value = PlainValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, true, false or a text")
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<PlainValue, E> {
        Ok(PlainValue::Bool(flag))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<PlainValue, E> {
        Ok(PlainValue::Int(number))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<PlainValue, E> {
        Ok(i64::try_from(number).map_or(PlainValue::Float(number as f64), PlainValue::Int))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<PlainValue, E> {
        if number.is_finite() {
            Ok(PlainValue::Float(number))
        } else {
            Err(E::invalid_value(Unexpected::Float(number), &self))
        }
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<PlainValue, E> {
        Ok(PlainValue::Text(text.into()))
    }
}
