//! JSON that borrows from the attribute it came in. Structured OTLP values read the same way.
//!
//! The crate `serde_json_borrow` has such a tree, and parses agents' messages as fast as this one does. But its
//! objects can only be built from borrowed keys. This tree also holds what has no text to borrow from: a Python
//! `repr`, and JSON that was escaped inside another JSON string.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Number;

use crate::otlp::any_value::Value;
use crate::otlp::{AnyValue, KeyValue};
use crate::text::Name;

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Json<'a> {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    List(Vec<Json<'a>>),
    Map(Vec<(Cow<'a, str>, Json<'a>)>),
}

impl<'a> Json<'a> {
    /// Reads an object, an array or a quoted string. Bare words and numbers stay text.
    pub fn parse(text: &'a str) -> Option<Self> {
        if !text.trim_ascii_start().starts_with(['{', '[', '"']) {
            return None;
        }
        serde_json::from_str(text).ok()
    }

    pub fn of_value(value: &'a AnyValue) -> Self {
        match &value.value {
            Some(Value::StringValue(text)) => text.as_str().into(),
            Some(Value::BoolValue(flag)) => Self::Bool(*flag),
            Some(Value::IntValue(number)) => Self::Number((*number).into()),
            Some(Value::DoubleValue(number)) => Number::from_f64(*number).map_or(Self::Null, Self::Number),
            Some(Value::BytesValue(bytes)) => Self::Text(String::from_utf8_lossy(bytes)),
            Some(Value::ArrayValue(list)) => Self::List(list.values.iter().map(Self::of_value).collect()),
            Some(Value::KvlistValue(map)) => Self::of_pairs(&map.values),
            _ => Self::Null,
        }
    }

    pub fn of_pairs(pairs: &'a [KeyValue]) -> Self {
        let field =
            |pair: &'a KeyValue| Some((pair.key.as_str().into(), Self::of_value(pair.value.as_ref()?)));
        Self::Map(pairs.iter().filter_map(field).collect())
    }

    /// An object of the fields that have a value.
    pub fn object<const N: usize>(fields: [(&'a str, Option<Self>); N]) -> Self {
        Self::Map(fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect())
    }

    /// What the text spells, if this is text that holds JSON; else the value itself.
    pub fn decoded(self) -> Self {
        match &self {
            Self::Text(Cow::Borrowed(text)) => Self::parse(text).unwrap_or(self),
            Self::Text(Cow::Owned(text)) => Json::parse(text).map(|json| json.to_static()).unwrap_or(self),
            _ => self,
        }
    }

    /// A copy that borrows its text.
    pub fn reborrow(&self) -> Json<'_> {
        match self {
            Self::Text(text) => Json::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }

    /// A copy that borrows nothing.
    pub fn to_static(&self) -> Json<'static> {
        match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Number(number) => Json::Number(number.clone()),
            Self::Text(text) => Json::Text(text.to_string().into()),
            Self::List(items) => Json::List(items.iter().map(Self::to_static).collect()),
            Self::Map(fields) => Json::Map(
                fields.iter().map(|(key, value)| (key.to_string().into(), value.to_static())).collect(),
            ),
        }
    }

    /// A field, even a null one.
    pub fn field(&self, key: &str) -> Option<&Self> {
        self.fields().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// A field that is not null.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.field(key).filter(|value| !matches!(value, Self::Null))
    }

    /// The first of these fields that is not null.
    pub fn any(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().find_map(|key| self.get(key))
    }

    /// The value at the end of a path of fields.
    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |json, key| json.get(key))
    }

    /// One of these fields at any depth, the outer ones first.
    pub fn find(&self, keys: &[&str]) -> Option<&Self> {
        match self {
            Self::Map(fields) => {
                self.any(keys).or_else(|| fields.iter().find_map(|(_, value)| value.find(keys)))
            }
            Self::List(items) => items.iter().find_map(|item| item.find(keys)),
            _ => None,
        }
    }

    pub fn take(self, key: &str) -> Option<Self> {
        let Self::Map(fields) = self else { return None };
        fields.into_iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub fn fields(&self) -> &[(Cow<'a, str>, Self)] {
        if let Self::Map(fields) = self { fields } else { &[] }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn has_only(&self, keys: &[&str]) -> bool {
        self.fields().iter().all(|(key, _)| keys.contains(&key.as_ref()))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A field that is text.
    pub fn str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// A name or an id, which may have been sent as a number.
    pub fn as_name(&self) -> Option<Name> {
        match self {
            Self::Text(text) if !text.trim().is_empty() => Some(text.as_ref().into()),
            Self::Number(number) => Some(number.to_string().into()),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => number.as_f64(),
            Self::Text(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
            _ => None,
        }
    }

    /// A count, such as of tokens. A number in the trillions is taken for garbage, so that sums cannot overflow.
    pub fn as_count(&self) -> Option<u64> {
        const MAX_COUNT: f64 = u32::MAX as f64 * 1e3;
        let number = self.as_number()?;
        (0.0..=MAX_COUNT).contains(&number).then_some(number as u64)
    }

    pub fn is_true(&self) -> bool {
        *self == Self::Bool(true) || self.as_str().is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    /// Text as it is, anything else as JSON.
    pub fn to_text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => Cow::Borrowed(text),
            other => Cow::Owned(serde_json::to_string(other).unwrap_or_default()),
        }
    }
}

/// JSON text with `\u6771` written as `東`. All else stays as it was sent, such as the digits of a long number.
pub fn unescaped(json: &str) -> Cow<'_, str> {
    // An escaped backslash is matched too, so that the `u` after it starts no escape.
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\\\|(?:\\u[[:xdigit:]]{4})+").expect("the pattern is a constant"));
    if !json.contains(r"\u") {
        return json.into();
    }
    ESCAPES.replace_all(json, |escapes: &Captures| {
        // Writing the letters out again keeps the escapes that JSON needs, for quotes and control codes.
        let letters = serde_json::from_str::<String>(&format!("\"{}\"", &escapes[0]));
        match letters.and_then(|letters| serde_json::to_string(&letters)) {
            Ok(quoted) => quoted[1..quoted.len() - 1].to_owned(),
            Err(_) => escapes[0].to_owned(),
        }
    })
}

impl<'a> From<&'a str> for Json<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => to.serialize_unit(),
            Self::Bool(flag) => to.serialize_bool(*flag),
            Self::Number(number) => number.serialize(to),
            Self::Text(text) => to.serialize_str(text),
            Self::List(items) => to.collect_seq(items),
            Self::Map(fields) => to.collect_map(fields.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> Deserialize<'de> for Json<'de> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(JsonVisitor)
    }
}

struct JsonVisitor;

#[derive(Deserialize)]
struct BorrowedKey<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for JsonVisitor {
    type Value = Json<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json<'de>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Json<'de>, E> {
        Ok(Json::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json<'de>, E> {
        Ok(Json::Number(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json<'de>, E> {
        Ok(Json::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json<'de>, E> {
        Ok(Number::from_f64(number).map_or(Json::Null, Json::Number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Json<'de>, E> {
        Ok(text.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'de>, E> {
        Ok(Json::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Json<'de>, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        Ok(Json::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json<'de>, A::Error> {
        let mut fields = Vec::new();
        while let Some((BorrowedKey(key), value)) = map.next_entry()? {
            fields.push((key, value));
        }
        Ok(Json::Map(fields))
    }
}
