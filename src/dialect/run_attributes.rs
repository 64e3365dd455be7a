//! The attributes that a span or a resource may give its run: scalars that no convention reads.

use compact_str::format_compact;
use serde::{Deserialize, Serialize};

use super::attribute_keys::{self as keys, KeptKeys};
use super::origin::Framework;
use super::scalar;
use crate::config;
use crate::json::Json;
use crate::otlp::KeyValue;
use crate::text::Name;
use crate::value::PlainValue;

const MAX_ATTRIBUTES: usize = 64;
const MAX_KEY_BYTES: usize = 128;
/// `{"customer": {"plan": {"tier": "gold"}}}` is the deepest metadata that is read.
const MAX_METADATA_DEPTH: usize = 3;

/// In order of their keys, each key once. Stored as JSON.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunAttributes(pub Vec<(Name, PlainValue)>);

impl RunAttributes {
    /// Of two with one key the earlier counts. Of too many, a team's own go before those that OpenTelemetry's
    /// libraries set, and then the earlier ones.
    pub fn bounded(candidates: Vec<(Name, PlainValue)>) -> Self {
        let mut numbered: Vec<_> = candidates.into_iter().enumerate().collect();
        numbered.sort_by(|(_, a), (_, b)| a.0.cmp(&b.0));
        numbered.dedup_by(|(_, later), (_, earlier)| later.0 == earlier.0);
        if numbered.len() > MAX_ATTRIBUTES {
            numbered.sort_by_cached_key(|(position, (key, _))| (keys::is_automatic(key), *position));
            numbered.truncate(MAX_ATTRIBUTES);
            numbered.sort_by(|(_, a), (_, b)| a.0.cmp(&b.0));
        }
        // No spare capacity: tens of thousands of runs may wait in memory to become a part.
        let mut attributes = Vec::with_capacity(numbered.len());
        attributes.extend(numbered.into_iter().map(|(_, attribute)| attribute));
        Self(attributes)
    }

    pub fn decode(json: &str) -> Self {
        serde_json::from_str(json).unwrap_or_default()
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

pub(super) struct AttributeReader<'a> {
    pub mapping: Option<&'a config::Attributes>,
    pub framework: Framework,
    pub kept: KeptKeys<'a>,
}

impl AttributeReader<'_> {
    /// `None` when there is none.
    pub fn read(&self, pairs: &[KeyValue]) -> Option<RunAttributes> {
        let mut found = Vec::new();
        // It goes last, so that a plain attribute counts before metadata of the same name.
        let mut metadata = Vec::new();
        for KeyValue { key, value, .. } in pairs {
            let Some(value) = value else { continue };
            if self.mapping.is_some_and(|mapping| mapping.names(key)) {
                continue;
            }
            if let Some(name) = keys::key_in_metadata(key) {
                if !keys::is_reserved_in_metadata(name) {
                    self.add_metadata(name, &Json::of_value(value).decoded(), 1, &mut metadata);
                }
            } else if keys::METADATA_OBJECTS.contains(&key.as_str()) {
                let object = Json::of_value(value).decoded();
                for (name, value) in object.fields() {
                    if !keys::is_reserved_in_metadata(name) {
                        self.add_metadata(name, value, 1, &mut metadata);
                    }
                }
            } else if !keys::is_reserved(key, self.framework) {
                self.add(key, &Json::of_value(value), &mut found);
            }
        }
        found.append(&mut metadata);
        (!found.is_empty()).then(|| RunAttributes::bounded(found))
    }

    fn add_metadata(&self, name: &str, value: &Json, depth: usize, found: &mut Vec<(Name, PlainValue)>) {
        if name.len() > MAX_KEY_BYTES {
            return;
        }
        if let Json::Map(fields) = value {
            if depth == MAX_METADATA_DEPTH {
                return;
            }
            for (field, value) in fields {
                self.add_metadata(&format_compact!("{name}.{field}"), value, depth + 1, found);
            }
        } else if self.mapping.is_none_or(|mapping| mapping.user_id.as_deref() != Some(name)) {
            self.add(name, value, found);
        }
    }

    fn add(&self, key: &str, value: &Json, found: &mut Vec<(Name, PlainValue)>) {
        if (1..=MAX_KEY_BYTES).contains(&key.len())
            && self.kept.has(key)
            && !value.as_str().is_some_and(spells_a_structure)
            && let Some(value) = scalar::of(value)
        {
            found.push((key.into(), value));
        }
    }
}

/// Senders write objects and lists as JSON or Python text. They are no scalars, and mostly content.
fn spells_a_structure(text: &str) -> bool {
    text.strip_prefix(['{', '['])
        .is_some_and(|rest| rest.trim_ascii_start().starts_with(['"', '\'', '{', '[']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_too_many_a_teams_own_keys_stay_and_then_the_earlier_ones() {
        let automatic = (0..100).map(|number| format_compact!("process.{number:03}"));
        let keys = automatic.chain(["zone".into(), "http.route".into(), "zone".into()]);
        let kept = RunAttributes::bounded(keys.zip((0..).map(PlainValue::Int)).collect()).0;
        assert_eq!(kept.len(), MAX_ATTRIBUTES);
        assert_eq!(kept[0], ("http.route".into(), PlainValue::Int(101)));
        assert_eq!(kept[62], ("process.061".into(), PlainValue::Int(61)));
        assert_eq!(kept[63], ("zone".into(), PlainValue::Int(100)));
    }
}
