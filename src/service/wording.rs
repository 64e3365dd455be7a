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

/// Cuts text to `width` characters, and keeps both its ends.
pub fn clip_middle(text: &str, width: usize) -> Cow<'_, str> {
    let length = text.chars().count();
    if length <= width {
        return text.into();
    }
    let start = width / 2;
    text.chars().take(start).chain(['…']).chain(text.chars().skip(length - (width - start - 1))).collect()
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

/// `12.5%`, and `0.03%` where one decimal would show nothing.
pub fn percent(rate: f64) -> String {
    format!("{}%", points(rate))
}

/// A rate in hundredths, without the sign for percent.
pub fn points(rate: f64) -> String {
    match (rate * 100.0).abs() {
        // Adding zero turns -0 into 0.
        0.0 | 100.0 => format!("{:.0}", rate * 100.0 + 0.0),
        0.0..0.095 => digits(rate * 100.0, 1),
        99.95..100.0 => format!("{:.1}", 99.9_f64.copysign(rate)),
        _ => format!("{:.1}", rate * 100.0),
    }
}

/// `a`, `a and b`, `a, b and c`
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// A number below 1 with this many significant digits.
pub fn digits(value: f64, significant: usize) -> String {
    let zeros = (-value.abs().log10()).ceil().clamp(1.0, 9.0) as usize - 1;
    format!("{value:.0$}", zeros + significant)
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
