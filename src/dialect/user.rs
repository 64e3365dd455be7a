//! The user whom a span or a resource names.

use compact_str::format_compact;

use super::attribute_keys::{
    KeptKeys, METADATA_OBJECTS, METADATA_PREFIXES, USER_KEYS, USER_KEYS_IN_METADATA, key_in_metadata,
};
use super::attributes::AttributeLookup;
use super::scalar::{MAX_TEXT_BYTES, cut};
use crate::json::Json;
use crate::text::Name;

/// Under the key from `[attributes]`, which may also be a key of a framework's metadata.
pub fn mapped(attributes: &AttributeLookup, key: &str, kept: KeptKeys) -> Option<Name> {
    if !kept.has(key) {
        return None;
    }
    let under_prefix = |prefix| attributes.json(&[&format_compact!("{prefix}{key}")]);
    let value = attributes.json(&[key]).or_else(|| METADATA_PREFIXES.iter().find_map(under_prefix));
    value.and_then(|value| id(&value.decoded())).or_else(|| in_metadata_object(attributes, key))
}

pub fn built_in(attributes: &AttributeLookup, kept: KeptKeys) -> Option<Name> {
    // Most spans name no user, and one pass over their keys shows that quicker than a lookup of each spelling.
    let may_name_one = |key: &str| {
        key.ends_with("user.id")
            || key.ends_with("user")
            || key.ends_with("user_id")
            || key.ends_with("userId")
            || key.ends_with("metadata")
    };
    if !attributes.pairs().iter().any(|pair| may_name_one(&pair.key)) {
        return None;
    }
    let under = |key: &str| id(&attributes.json(&[key]).filter(|_| kept.has(key))?.decoded());
    let is_user_in_metadata =
        |key: &&str| key_in_metadata(key).is_some_and(|name| USER_KEYS_IN_METADATA.contains(&name));
    let under_prefixes = attributes.pairs().iter().map(|pair| pair.key.as_str()).filter(is_user_in_metadata);
    USER_KEYS.iter().copied().chain(under_prefixes.take(MAX_SPELLINGS)).find_map(under).or_else(|| {
        let mut names = USER_KEYS_IN_METADATA.iter().filter(|name| kept.has(name));
        names.find_map(|name| in_metadata_object(attributes, name))
    })
}

/// A span has more of these keys only if it repeats them, and each lookup passes over all its attributes.
const MAX_SPELLINGS: usize = METADATA_PREFIXES.len() * USER_KEYS_IN_METADATA.len();

/// `name` may be a path, such as `customer.id`.
fn in_metadata_object(attributes: &AttributeLookup, name: &str) -> Option<Name> {
    let path: Vec<&str> = name.split('.').collect();
    METADATA_OBJECTS.iter().find_map(|key| {
        let object = attributes.json(&[key])?;
        // Searching the text is much quicker than parsing it.
        if object.as_str().is_some_and(|json| !json.contains(path[0])) {
            return None;
        }
        let object = object.decoded();
        id(object.get(name).or_else(|| object.at(&path))?)
    })
}

/// Python's instrumentation writes a missing user as `None`.
fn id(value: &Json) -> Option<Name> {
    let id = value.as_name().filter(|id| !matches!(id.as_str(), "None" | "null"))?;
    Some(cut(&id, MAX_TEXT_BYTES))
}
