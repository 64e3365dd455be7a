//! Looks up the attributes of a span, event or resource.

use crate::json::Json;
use crate::otlp::any_value::Value;
use crate::otlp::{AnyValue, KeyValue};
use crate::text::Name;

#[derive(Clone, Copy)]
pub struct Attributes<'a> {
    list: &'a [KeyValue],
    /// A one-hash Bloom filter of the keys. Most lookups are for another convention's keys, and end here.
    present: u128,
}

/// Flattened keys are split no deeper than this.
const DEEPEST_PATH: usize = 10;

#[inline]
fn bit(key: &str) -> u128 {
    let letter = |byte: Option<&u8>| usize::from(byte.copied().unwrap_or(0));
    1 << ((key.len() * 5 + letter(key.as_bytes().first()) * 3 + letter(key.as_bytes().last()) * 11) % 128)
}

impl<'a> Attributes<'a> {
    pub fn new(list: &'a [KeyValue]) -> Self {
        Self { list, present: list.iter().fold(0, |bits, pair| bits | bit(&pair.key)) }
    }

    #[inline]
    fn value(&self, key: &str) -> Option<&'a AnyValue> {
        if self.present & bit(key) == 0 {
            return None;
        }
        self.list.iter().find(|pair| pair.key == key)?.value.as_ref().filter(|any| any.value.is_some())
    }

    #[inline]
    pub fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    /// A string that is not empty.
    #[inline]
    pub fn text(&self, key: &str) -> Option<&'a str> {
        match &self.value(key)?.value {
            Some(Value::StringValue(text)) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    /// The value of the first of these keys that is set. Text is not decoded.
    #[inline]
    pub fn json(&self, keys: &[&str]) -> Option<Json<'a>> {
        keys.iter().find_map(|key| self.value(key)).map(Json::of_value)
    }

    #[inline]
    pub fn name(&self, keys: &[&str]) -> Option<Name> {
        keys.iter().find_map(|key| Json::of_value(self.value(key)?).as_name())
    }

    #[inline]
    pub fn count(&self, keys: &[&str]) -> Option<u64> {
        keys.iter().find_map(|key| Json::of_value(self.value(key)?).as_count())
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.json(&[key]).is_some_and(|value| value.is_true())
    }

    pub fn has_under(&self, prefix: &str) -> bool {
        self.list.iter().any(|pair| pair.key.starts_with(prefix))
    }

    /// Rebuilds the value that was flattened into keys such as `prefix0.message.role`.
    pub fn under(&self, prefix: &str) -> Option<Json<'a>> {
        // Sorting a segment by its length first puts 2 before 10.
        let path = |rest: &'a str| rest.splitn(DEEPEST_PATH, '.').map(|part| (part.len(), part)).collect();
        let mut leaves: Vec<Leaf<'a>> = (self.list.iter())
            .filter_map(|pair| Some((path(pair.key.strip_prefix(prefix)?), pair.value.as_ref()?)))
            .collect();
        leaves.sort_by(|a, b| a.0.cmp(&b.0));
        (!leaves.is_empty()).then(|| nest(&leaves, 0))
    }
}

type Leaf<'a> = (Vec<(usize, &'a str)>, &'a AnyValue);

/// `leaves` are sorted, and share their first `depth` segments.
fn nest<'a>(leaves: &[Leaf<'a>], depth: usize) -> Json<'a> {
    let (path, value) = &leaves[0];
    let Some((_, first)) = path.get(depth) else { return Json::of_value(value) };
    let groups = leaves.chunk_by(|a, b| a.0.get(depth) == b.0.get(depth));
    if first.bytes().all(|byte| byte.is_ascii_digit()) {
        Json::List(groups.map(|group| nest(group, depth + 1)).collect())
    } else {
        Json::Map(groups.map(|group| (group[0].0[depth].1.into(), nest(group, depth + 1))).collect())
    }
}

/// A word in lower case and without its separators: `Text Completion` and `text_completion` are one.
pub fn letters_of(word: &str) -> Name {
    word.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}
