//! Looks up the attributes of a span, event or resource.

use crate::json::Json;
use crate::otlp::any_value::Value;
use crate::otlp::{AnyValue, KeyValue};
use crate::text::Name;

/// A span's attributes, with a small hash table of their keys.
///
/// Each span is asked for about a hundred keys, nearly all of them another convention's. So the lookups are always
/// inlined: the compiler then computes most keys' slots, and a key whose slot is empty costs one test.
#[derive(Clone, Copy)]
pub struct AttributeLookup<'a> {
    list: &'a [KeyValue],
    /// For each slot, the position in `list` of the first key that has it, or `NO_KEY`.
    first_in_slot: [u8; SLOTS],
}

const SLOTS: usize = 128;
const NO_KEY: u8 = u8::MAX;
/// Stands for any later position too, which only makes a search start earlier than it has to.
const MAX_POSITION: usize = NO_KEY as usize - 1;

/// Flattened keys are split into at most this many segments.
const MAX_SEGMENTS: usize = 10;

/// A cheap hash of a key's length and its middle and last letter. The first letter is `g` in most keys.
#[inline(always)]
fn slot_of(key: &str) -> usize {
    let bytes = key.as_bytes();
    let Some(last) = bytes.last() else { return 0 };
    let middle = bytes[bytes.len() / 2];
    (bytes.len() * 5 + usize::from(middle) * 3 + usize::from(*last) * 11) % SLOTS
}

impl<'a> AttributeLookup<'a> {
    pub fn new(list: &'a [KeyValue]) -> Self {
        let mut first_in_slot = [NO_KEY; SLOTS];
        for (position, pair) in list.iter().enumerate().rev() {
            first_in_slot[slot_of(&pair.key)] = position.min(MAX_POSITION) as u8;
        }
        Self { list, first_in_slot }
    }

    #[inline(always)]
    fn value(&self, key: &str) -> Option<&'a AnyValue> {
        match self.first_in_slot[slot_of(key)] {
            NO_KEY => None,
            position => self.search_from(usize::from(position), key),
        }
    }

    fn search_from(&self, position: usize, key: &str) -> Option<&'a AnyValue> {
        let pair = self.list[position..].iter().find(|pair| pair.key == key)?;
        pair.value.as_ref().filter(|any| any.value.is_some())
    }

    #[inline(always)]
    pub fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    /// A string that is not empty.
    #[inline(always)]
    pub fn text(&self, key: &str) -> Option<&'a str> {
        match &self.value(key)?.value {
            Some(Value::StringValue(text)) if !text.is_empty() => Some(text),
            _ => None,
        }
    }

    /// The value of the first of these keys that is set. Text is not decoded.
    #[inline(always)]
    pub fn json(&self, keys: &[&str]) -> Option<Json<'a>> {
        self.first(keys, |value| Some(Json::of_value(value)))
    }

    /// The first of these keys' values that is a name or an id.
    #[inline(always)]
    pub fn name(&self, keys: &[&str]) -> Option<Name> {
        self.first(keys, as_name)
    }

    /// The first of these keys' values that is a count.
    #[inline(always)]
    pub fn count(&self, keys: &[&str]) -> Option<u64> {
        self.first(keys, as_count)
    }

    #[inline(always)]
    fn first<T>(&self, keys: &[&str], read: impl Fn(&'a AnyValue) -> Option<T>) -> Option<T> {
        for key in keys {
            if let Some(value) = self.value(key)
                && let Some(found) = read(value)
            {
                return Some(found);
            }
        }
        None
    }

    /// The name under a key from `[attributes]` in the settings, if that key is set.
    pub fn mapped_name(&self, key: &Option<String>) -> Option<Name> {
        self.name(&[key.as_deref()?])
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.json(&[key]).is_some_and(|value| value.is_true())
    }

    pub fn pairs(&self) -> &'a [KeyValue] {
        self.list
    }

    pub fn has_under(&self, prefix: &str) -> bool {
        self.list.iter().any(|pair| pair.key.starts_with(prefix))
    }

    /// Rebuilds a value that was flattened into keys. Under the prefix `messages.`,
    ///
    /// ```text
    /// messages.0.role = "user"
    /// messages.0.text = "Hi"        gives   [{"role": "user", "text": "Hi"}, {"role": "tool"}]
    /// messages.1.role = "tool"
    /// ```
    pub fn under(&self, prefix: &str) -> Option<Json<'a>> {
        let mut leaves = Vec::new();
        for pair in self.list {
            if let Some(rest) = pair.key.strip_prefix(prefix)
                && let Some(value) = &pair.value
            {
                let path = rest.splitn(MAX_SEGMENTS, '.').map(|text| KeySegment { length: text.len(), text });
                leaves.push(Leaf { path: path.collect(), value });
            }
        }
        if leaves.is_empty() {
            return None;
        }
        leaves.sort_by(|a, b| a.path.cmp(&b.path));
        Some(nest(&leaves, 0))
    }
}

fn as_name(value: &AnyValue) -> Option<Name> {
    Json::of_value(value).as_name()
}

fn as_count(value: &AnyValue) -> Option<u64> {
    Json::of_value(value).as_count()
}

/// One flattened key, and its value.
struct Leaf<'a> {
    path: Vec<KeySegment<'a>>,
    value: &'a AnyValue,
}

/// Segments are ordered by their length first, which puts `2` before `10`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct KeySegment<'a> {
    length: usize,
    text: &'a str,
}

/// `leaves` are sorted, and share their first `depth` segments.
fn nest<'a>(leaves: &[Leaf<'a>], depth: usize) -> Json<'a> {
    let Some(segment) = leaves[0].path.get(depth) else { return Json::of_value(leaves[0].value) };
    let groups = leaves.chunk_by(|a, b| a.path.get(depth) == b.path.get(depth));
    if segment.text.bytes().all(|byte| byte.is_ascii_digit()) {
        Json::List(groups.map(|group| nest(group, depth + 1)).collect())
    } else {
        Json::Map(groups.map(|group| (group[0].path[depth].text.into(), nest(group, depth + 1))).collect())
    }
}

/// A word in lower case and without its separators: `Text Completion` and `text_completion` are one.
pub fn letters_of(word: &str) -> String {
    let mut letters = String::with_capacity(word.len());
    for byte in word.bytes().filter(u8::is_ascii_alphanumeric) {
        letters.push(char::from(byte.to_ascii_lowercase()));
    }
    letters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_of_a_long_list_is_found_and_the_first_of_two_counts() {
        let pair = |number: i64| KeyValue {
            key: format!("key.{}", number % 1000),
            value: Some(AnyValue { value: Some(Value::IntValue(number)) }),
            ..KeyValue::default()
        };
        let list: Vec<_> = (0..2000).map(pair).collect();
        let attributes = AttributeLookup::new(&list);
        for number in 0..1000 {
            assert_eq!(attributes.count(&[&format!("key.{number}")]), Some(number));
        }
        assert!(!attributes.has("key.1000") && !attributes.has(""));
    }
}
