//! Lists, numbers, text and ids in each of the spellings that exporters use.

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};

use crate::otlp::error::Error;

thread_local! {
    /// The memory that lists may still take; `None` once they asked for more. It is a thread's own, since there is no
    /// way to hand state to a derived parser.
    static ALLOWANCE: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Runs a parse whose lists may take `bytes` of memory in all.
pub fn with_allowance<T>(bytes: usize, parse: impl FnOnce() -> T) -> Result<T, Error> {
    ALLOWANCE.set(Some(bytes));
    let parsed = parse();
    match ALLOWANCE.take() {
        Some(_) => Ok(parsed),
        None => Err(Error::TooManyParts),
    }
}

/// Counts one more item of a list against the allowance.
pub fn charge<T, E: de::Error>(item: T) -> Result<T, E> {
    let left = ALLOWANCE.get().and_then(|left| left.checked_sub(size_of::<T>()));
    ALLOWANCE.set(left);
    match left {
        Some(_) => Ok(item),
        None => Err(E::custom(Error::TooManyParts)),
    }
}

/// A list, or null. Each item is read as a `T` and kept as a `U`.
pub struct List<T, U = T> {
    pub items: Vec<U>,
    read_as: PhantomData<T>,
}

impl<T, U> Default for List<T, U> {
    fn default() -> Self {
        Self { items: Vec::new(), read_as: PhantomData }
    }
}

impl<'de, T: Deserialize<'de> + Into<U>, U> Deserialize<'de> for List<T, U> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de, T: Deserialize<'de> + Into<U>, U> Visitor<'de> for List<T, U> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Option<T>>()? {
            if let Some(item) = item {
                self.items.push(charge(item.into())?);
            }
        }
        Ok(self)
    }
}

/// Any JSON value but a list or an object.
#[derive(Debug, Clone, Default)]
pub enum Scalar {
    #[default]
    Null,
    Bool(bool),
    /// Apart from `Float`, because a time in nanoseconds does not fit in one.
    Integer(i128),
    Float(f64),
    Text(String),
}

impl Scalar {
    pub fn into_text(self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Bool(flag) => flag.to_string(),
            Self::Integer(number) => number.to_string(),
            Self::Float(number) => number.to_string(),
            Self::Text(text) => text,
        }
    }

    /// Reads a quoted number or flag; other text stays text.
    pub fn unquoted(self) -> Self {
        let Self::Text(text) = &self else { return self };
        let text = text.trim();
        if let Ok(number) = text.parse() {
            Self::Integer(number)
        } else if let Ok(number) = text.parse() {
            Self::Float(number)
        } else if let Ok(flag) = text.to_ascii_lowercase().parse() {
            Self::Bool(flag)
        } else {
            self
        }
    }

    /// Flags, or a count of dropped items. Nothing depends on them, so an unreadable one is 0.
    pub fn into_count(self) -> u32 {
        match self.unquoted() {
            Self::Integer(number) => number.try_into().unwrap_or(0),
            Self::Float(number) if number.is_finite() => number as u32,
            _ => 0,
        }
    }

    /// An enum's number, from itself or from its name with or without `prefix`. An unknown name is 0.
    pub fn variant<T: Into<i32>>(self, prefix: &str, named: fn(&str) -> Option<T>) -> i32 {
        match self.unquoted() {
            Self::Integer(number) => number.try_into().unwrap_or(0),
            Self::Float(number) => number as i32,
            Self::Text(name) => {
                let name = name.to_ascii_uppercase();
                named(&name).or_else(|| named(&format!("{prefix}{name}"))).map_or(0, Into::into)
            }
            Self::Null | Self::Bool(_) => 0,
        }
    }

    /// An id in hex or base64. Anything else gives an odd length, which no id has, so that only its span is refused.
    pub fn into_id(self) -> Vec<u8> {
        let text = self.into_text();
        let text = text.trim();
        let bytes = hex::decode(text.strip_prefix("0x").unwrap_or(text)).ok();
        bytes.or_else(|| base64(text)).unwrap_or_else(|| vec![0xff; text.len() | 1])
    }
}

/// Either alphabet, padded or not.
pub fn base64(text: &str) -> Option<Vec<u8>> {
    const ANY_PADDING: GeneralPurposeConfig =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    const STANDARD: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, ANY_PADDING);
    const URL_SAFE: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::URL_SAFE, ANY_PADDING);
    STANDARD.decode(text).or_else(|_| URL_SAFE.decode(text)).ok()
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor)
    }
}

struct ScalarVisitor;

impl<'de> Visitor<'de> for ScalarVisitor {
    type Value = Scalar;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text or a number")
    }

    fn visit_unit<E>(self) -> Result<Scalar, E> {
        Ok(Scalar::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Scalar, E> {
        Ok(Scalar::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Scalar, E> {
        Ok(Scalar::Integer(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Scalar, E> {
        Ok(Scalar::Integer(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Scalar, E> {
        Ok(Scalar::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Scalar, E> {
        Ok(Scalar::Text(text.into()))
    }
}

/// A time, bare or quoted. One that is absent or negative is 0, as in protobuf.
#[derive(Default, Clone, Copy, serde::Deserialize)]
#[serde(try_from = "Scalar")]
pub struct Time(pub u64);

impl TryFrom<Scalar> for Time {
    type Error = &'static str;

    fn try_from(scalar: Scalar) -> Result<Self, Self::Error> {
        match scalar.unquoted() {
            Scalar::Null => Ok(Self(0)),
            Scalar::Text(text) if text.is_empty() => Ok(Self(0)),
            Scalar::Integer(number) => Ok(Self(number.try_into().unwrap_or(0))),
            Scalar::Float(number) if number.is_finite() => Ok(Self(number as u64)),
            _ => Err("a time is not a number"),
        }
    }
}
