//! Numbers, times and names as they appear in the texts that answers hold. `render` words its own texts the same way.

use std::borrow::Cow;
use std::collections::BTreeSet;

use chrono::{DateTime, Utc};

/// A list in a message is cut to this many names.
const MOST_NAMES: usize = 40;

/// Cuts text to `width` characters, the last of them an ellipsis.
pub fn clip(text: &str, width: usize) -> Cow<'_, str> {
    if text.chars().nth(width).is_none() {
        return text.into();
    }
    text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// `12,345`
pub fn count(value: impl TryInto<u64>) -> String {
    indicatif::HumanCount(value.try_into().unwrap_or(u64::MAX)).to_string()
}

/// `1 run`, `2 runs`
pub fn counted(value: impl TryInto<u64>, noun: &str) -> String {
    let number = count(value);
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// `2026-12-21 09:05 UTC`
pub fn moment(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

/// Each name once, in the order given: `v3, v2, v1`, or `v90, v89, … and 50 more`.
pub(super) fn distinct_names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut seen = BTreeSet::new();
    let names: Vec<&str> = names.filter(|name| seen.insert(*name)).collect();
    if names.len() <= MOST_NAMES {
        return names.join(", ");
    }
    format!("{} and {} more", names[..MOST_NAMES].join(", "), names.len() - MOST_NAMES)
}
