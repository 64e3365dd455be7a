//! What a term asks of a field's value.

use std::cmp::Ordering;

use chrono::Utc;

use super::field::{Field, ValueType};
use super::time::{nanoseconds_of, parse_time};
use crate::value::PlainValue;

/// A shortened trace id keeps at least this many of its 32 hex digits.
pub const SHORT_ID_DIGITS: usize = 12;

const STATES: [&str; 3] = ["complete", "open", "partial"];

/// The longer signs come first, so that `>=1` is not read as `>` and `=1`.
const COMPARISONS: [(&str, &[Ordering]); 4] = [
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    (">", &[Ordering::Greater]),
    ("<", &[Ordering::Less]),
];

#[derive(Debug, Clone, PartialEq)]
pub enum Test {
    /// `*`
    HasOne,
    /// `gold`, `3` or `false`. `number` is what the text spells, where `true` is 1.
    Equals { text: String, number: Option<f64> },
    /// `search_*`: the pieces between its stars.
    Fits(Vec<String>),
    /// `error:"not found"`: pieces in lower case, which come in this order anywhere in the value.
    Contains(Vec<String>),
    /// `>=2000`: how the value may stand to the number.
    Compares(&'static [Ordering], f64),
}

impl Test {
    /// In a value that was in quotes, `*`, `<` and `>` stand for themselves. The error says what the field takes.
    pub(super) fn of(field: &Field, name: &str, value: &str, is_quoted: bool) -> Result<Self, String> {
        let value_type = field.value_type();
        if !is_quoted {
            if value == "*" {
                return Ok(Self::HasOne);
            }
            for (sign, orderings) in COMPARISONS {
                if let Some(limit) = value.strip_prefix(sign) {
                    return Ok(Self::Compares(orderings, limit_for(field, name, limit)?));
                }
            }
            if let Some(other) = value.strip_prefix("!=") {
                return Err(format!("for the other runs, put a - before the term, as in -{name}:{other}"));
            }
        }
        let pieces =
            || if is_quoted { vec![value.to_owned()] } else { value.split('*').map(Into::into).collect() };
        if *field == Field::Error {
            return Ok(Self::Contains(pieces().iter().map(|piece| piece.to_lowercase()).collect()));
        }
        match value_type {
            ValueType::Number if number_in(value).is_none() => {
                Err(format!("{name} is a number; write {name}:3, {name}:>3 or {name}:<=0.5"))
            }
            ValueType::Flag if flag_in(value).is_none() => Err(format!("{name} is true or false")),
            ValueType::Time => {
                Err(format!("{name} is compared, as in {name}:>=2026-12-21; day: takes one date"))
            }
            _ if pieces().len() > 1 => Ok(Self::Fits(pieces())),
            _ if *field == Field::Run && is_short_trace_id(value) => {
                Ok(Self::Fits(vec![value.into(), String::new()]))
            }
            _ if *field == Field::STATE && !STATES.contains(&value) => {
                Err(format!("{name} is one of {}", STATES.join(", ")))
            }
            _ if *field == Field::Day && value.parse::<chrono::NaiveDate>().is_err() => {
                Err(format!("{name} is a date, such as 2026-12-21"))
            }
            _ => Ok(Self::equals(value)),
        }
    }

    pub fn equals(text: &str) -> Self {
        Self::Equals { text: text.into(), number: number_in(text).or(flag_in(text).map(f64::from)) }
    }

    /// `None` for a comparison with a value that is no number.
    pub fn holds_for(&self, value: &PlainValue) -> Option<bool> {
        Some(match (self, value) {
            (Self::HasOne, _) => true,
            (Self::Equals { text, .. }, PlainValue::Text(own)) => own == text,
            // An id may have more digits than a float holds.
            (Self::Equals { text, .. }, PlainValue::Int(own)) if let Ok(whole) = text.parse::<i64>() => {
                *own == whole
            }
            (Self::Equals { number, .. }, _) => *number == value.as_number(),
            (Self::Fits(pieces), PlainValue::Text(own)) => fits(own, pieces),
            (Self::Fits(pieces), _) => fits(&value.to_string(), pieces),
            (Self::Contains(pieces), _) => contains_in_order(&value.to_string().to_lowercase(), pieces),
            // Many senders turn every attribute into text.
            (Self::Compares(orderings, limit), PlainValue::Text(own)) => {
                orderings.contains(&number_in(own)?.partial_cmp(limit)?)
            }
            (Self::Compares(orderings, limit), _) => {
                orderings.contains(&value.as_number()?.partial_cmp(limit)?)
            }
        })
    }
}

fn limit_for(field: &Field, name: &str, limit: &str) -> Result<f64, String> {
    match field.value_type() {
        _ if *field == Field::Day => {
            Err(format!("{name} takes one date; for several, write started_at:>={limit}"))
        }
        ValueType::Number | ValueType::Any => number_in(limit).ok_or_else(|| {
            format!("a number must follow the sign at once, as in {name}:>10 or {name}:<=0.5")
        }),
        ValueType::Time => match parse_time(limit, Utc::now()) {
            Ok(time) => Ok(nanoseconds_of(time) as f64),
            Err(error) => Err(error.to_string()),
        },
        ValueType::Text | ValueType::Flag => Err(format!("{name} is no number, so it cannot be compared")),
    }
}

/// As the table of `runs` prints it.
fn is_short_trace_id(text: &str) -> bool {
    (SHORT_ID_DIGITS..32).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn number_in(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn flag_in(text: &str) -> Option<bool> {
    text.to_ascii_lowercase().parse().ok()
}

/// There are at least two pieces.
fn fits(text: &str, pieces: &[String]) -> bool {
    let [first, between @ .., last] = pieces else { return false };
    let rest = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    rest.is_some_and(|rest| contains_in_order(rest, between))
}

fn contains_in_order(mut text: &str, pieces: &[String]) -> bool {
    for piece in pieces {
        let Some((_, after)) = text.split_once(piece) else { return false };
        text = after;
    }
    true
}
