//! Keeps an answer small enough for a model's context.
//!
//! A store with a version for each commit has thousands of versions, and then each finding lists thousands. Any list
//! can grow like that, so this works on the JSON, and not on one answer type. An answer that is too large is cut to
//! ever tighter [`Limits`] until it fits:
//!
//! ```text
//! {"findings": [{"versions": [v1, …, v900]}]}
//! {"findings": [{"versions": [v891, …, v900], "versions_left_out": 890}], "note": "…"}
//! ```
//!
//! An answer that fits is not touched. A list that was cut has a count beside it, and a text that was cut ends in `…`.

use serde_json::{Map, Value};

use crate::service::wording::clip;

/// A result holds its answer twice, as JSON and as text. Together with the envelope they stay under 100 kB.
const MAX_RESULT_BYTES: usize = 99_000;

const NOTE: &str = "This answer was shortened. A field X_left_out counts what is missing from the list X, and a cut text \
    ends in …. To see the rest, narrow the question with where, agent, harness_version, since and until, or ask for a part \
    with limit, offset, first_step, max_steps or max_chars. The tracemend commands give whole answers with --format json.";

/// These lists are in order of time, so they keep their end. All others have what matters most first.
const OLDEST_FIRST: [&str; 5] = ["runs", "versions", "new_versions", "days", "daily_rates"];

/// These lists have one item for each kind of finding, and mislead if some are missing. Only hundreds of rules cut them.
const ONE_FOR_EACH_KIND: [&str; 3] = ["detectors", "metrics", "kinds"];
const MOST_KINDS: usize = 60;

/// A report's `days` date each finding's `daily_rates` by position, so the two must be cut alike. A week stays whole,
/// since its last days alone may be empty.
const ONE_FOR_EACH_DAY: [&str; 2] = ["days", "daily_rates"];
const FEWEST_DAYS: usize = 7;

/// The lists whose length a caller can name.
const SIZED_BY_CALLER: [&str; 5] = ["findings", "problems", "runs", "steps", "groups"];

/// These lists have a count already, `left_out`, for what their `limit` cut off.
const WITH_OWN_COUNT: [&str; 2] = ["findings", "groups"];

struct Limits {
    /// Items in a list that is a field of the answer itself, such as `findings`.
    outer_items: usize,
    /// Items in a list within those, such as a finding's `versions`.
    inner_items: usize,
    text_chars: usize,
}

const EVER_TIGHTER: [Limits; 9] = [
    Limits { outer_items: 200, inner_items: 40, text_chars: 2_000 },
    Limits { outer_items: 100, inner_items: 20, text_chars: 600 },
    Limits { outer_items: 40, inner_items: 10, text_chars: 600 },
    Limits { outer_items: 40, inner_items: 5, text_chars: 300 },
    Limits { outer_items: 20, inner_items: 5, text_chars: 300 },
    Limits { outer_items: 10, inner_items: 5, text_chars: 300 },
    Limits { outer_items: 5, inner_items: 5, text_chars: 200 },
    Limits { outer_items: 2, inner_items: 2, text_chars: 200 },
    Limits { outer_items: 1, inner_items: 1, text_chars: 100 },
];

/// For a caller that named a size: it gets as many items and characters as it asked for.
const ONLY_OTHER_LISTS: [Limits; 1] = [Limits { outer_items: 40, inner_items: 40, text_chars: usize::MAX }];

#[derive(Clone, Copy)]
pub enum Size {
    Default,
    ChosenByCaller,
}

/// Where a list lies.
#[derive(Clone, Copy)]
enum Place {
    /// It is a field of the answer itself.
    Outer(Size),
    Inner,
}

impl Limits {
    fn most_items(&self, list: &str, place: Place) -> usize {
        match place {
            _ if ONE_FOR_EACH_KIND.contains(&list) => MOST_KINDS,
            _ if ONE_FOR_EACH_DAY.contains(&list) => self.inner_items.max(FEWEST_DAYS),
            Place::Outer(Size::ChosenByCaller) if SIZED_BY_CALLER.contains(&list) => usize::MAX,
            Place::Outer(_) => self.outer_items,
            Place::Inner => self.inner_items,
        }
    }
}

pub fn shorten(answer: &mut Value, size: Size) {
    let steps: &[Limits] = match size {
        Size::Default => &EVER_TIGHTER,
        Size::ChosenByCaller => &ONLY_OTHER_LISTS,
    };
    let mut was_cut = false;
    for limits in steps {
        if fits(answer) {
            break;
        }
        was_cut |= cut(answer, limits, Place::Outer(size));
    }
    if was_cut {
        answer["note"] = NOTE.into();
    }
}

/// With room for the note.
fn fits(answer: &Value) -> bool {
    let json = answer.to_string();
    let escapes_as_text = json.bytes().filter(|byte| matches!(byte, b'"' | b'\\')).count();
    2 * (json.len() + NOTE.len()) + escapes_as_text <= MAX_RESULT_BYTES
}

/// Whether anything was cut. `place` is that of the lists that are fields of `value` itself.
fn cut(value: &mut Value, limits: &Limits, place: Place) -> bool {
    let mut was_cut = false;
    let children: Vec<&mut Value> = match value {
        Value::String(text) if text.chars().count() > limits.text_chars => {
            *text = clip(text, limits.text_chars).into_owned();
            return true;
        }
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => {
            was_cut = cut_lists(fields, limits, place);
            fields.values_mut().collect()
        }
        _ => return false,
    };
    for child in children {
        was_cut |= cut(child, limits, Place::Inner);
    }
    was_cut
}

fn cut_lists(fields: &mut Map<String, Value>, limits: &Limits, place: Place) -> bool {
    let asked_position = fields.get("position").cloned().unwrap_or_default();
    let has_riskiest_first = fields.contains_key("risk_models");
    let mut cuts = Vec::new();
    for (name, value) in fields.iter_mut() {
        let Value::Array(items) = value else { continue };
        let most_items = limits.most_items(name, place);
        if items.len() <= most_items {
            continue;
        }
        let left_out = items.len() - most_items;
        let first_kept = match name.as_str() {
            "runs" if has_riskiest_first => 0,
            list if OLDEST_FIRST.contains(&list) => left_out,
            // A conversation keeps the runs around the one that was asked for.
            "exchanges" => {
                let asked = items.iter().position(|run| run["position"] == asked_position).unwrap_or(0);
                asked.saturating_sub(most_items / 2).min(left_out)
            }
            _ => 0,
        };
        items.drain(..first_kept);
        items.truncate(most_items);
        cuts.push((name.clone(), left_out));
    }
    for (name, left_out) in &cuts {
        let has_own_count = WITH_OWN_COUNT.contains(&name.as_str()) && fields.contains_key("left_out");
        let count_name = if has_own_count { "left_out".into() } else { format!("{name}_left_out") };
        let earlier = fields.get(&count_name).and_then(Value::as_u64).unwrap_or(0);
        fields.insert(count_name, (earlier + *left_out as u64).into());
    }
    !cuts.is_empty()
}
