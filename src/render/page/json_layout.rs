//! Lays JSON out for reading. Unlike a JSON printer it shows strings as what they say, and leaves each number and each
//! repeated key as it was sent.
//!
//! ```text
//! {"to":"ann","body":"Hi,\nsee you","n":1.50}      {
//!                                                    "to": "ann",
//!                                                    "body": "Hi,
//!                                                      see you",
//!                                                    "n": 1.50
//!                                                  }
//! ```

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A list or an object up to this long reads well on one line.
const LINE_BYTES: usize = 72;
/// Each level parses its part again, so deeper JSON stays as it is.
const MAX_DEPTH: usize = 12;
const INDENT: &str = "  ";

/// The text, with any JSON that is all of it or all of a line laid out. It may stop once it has `enough_bytes`.
pub fn laid_out(text: &str, enough_bytes: usize) -> String {
    // A model's reply has a line such as `search({"query": "kettle"})` for each call.
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^([\w.-]+\()?([{\[].*[}\]])(\)?\n?)$").unwrap());
    let mut layout = Layout { out: String::new(), enough_bytes };
    if let Ok(string) = serde_json::from_str::<String>(text) {
        return laid_out(&string, enough_bytes);
    }
    if let Some(json) = container(text) {
        layout.value(json, 0);
        return layout.out;
    }
    for line in text.split_inclusive('\n') {
        let parts = LINE.captures(line);
        match parts.as_ref().and_then(|parts| Some((parts, container(parts.get(2)?.as_str())?))) {
            _ if layout.is_full() => break,
            Some((parts, json)) => {
                layout.out += parts.get(1).map_or("", |call| call.as_str());
                layout.value(json, 0);
                layout.out += &parts[3];
            }
            None => layout.out += line,
        }
    }
    layout.out
}

fn container(text: &str) -> Option<&RawValue> {
    text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
}

struct Layout {
    out: String,
    enough_bytes: usize,
}

impl Layout {
    fn is_full(&self) -> bool {
        self.out.len() >= self.enough_bytes
    }

    fn value(&mut self, json: &RawValue, depth: usize) {
        let text = json.get();
        if (text.len() <= LINE_BYTES && !text.contains(['\\', '\n'])) || depth > MAX_DEPTH {
            self.out += text;
        } else if let Ok(string) = serde_json::from_str::<String>(text) {
            self.string(&string, depth);
        } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(text) {
            self.items(['[', ']'], items.into_iter().map(|item| (None, item)), depth);
        } else if let Ok(Fields(fields)) = serde_json::from_str(text) {
            self.items(['{', '}'], fields.into_iter().map(|(key, value)| (Some(key), value)), depth);
        } else {
            self.out += text;
        }
    }

    fn string(&mut self, string: &str, depth: usize) {
        self.out.push('"');
        match container(string) {
            Some(inner) => self.value(inner, depth + 1),
            None => self.out += &string.replace('\n', &format!("\n{}", INDENT.repeat(depth + 1))),
        }
        self.out.push('"');
    }

    fn items<'a>(
        &mut self,
        [open, close]: [char; 2],
        items: impl Iterator<Item = (Option<String>, &'a RawValue)>,
        depth: usize,
    ) {
        self.out.push(open);
        for (position, (key, value)) in items.enumerate() {
            if self.is_full() {
                return;
            }
            self.out += if position == 0 { "\n" } else { ",\n" };
            self.out += &INDENT.repeat(depth + 1);
            self.out.extend(key.map(|key| format!("\"{key}\": ")));
            self.value(value, depth + 1);
        }
        self.out += &format!("\n{}{close}", INDENT.repeat(depth));
    }
}

/// An object's fields in their order. A map would keep only one of two with the same key.
struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Fields(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_say_what_they_say_and_nothing_else_changes() {
        for (text, expected) in [
            (
                r#"{"body":"Hi,\nsee \"you\"","n":1.50,"n":123456789012345678901234567890,"to":[1, 2]}"#,
                "{\n  \"body\": \"Hi,\n    see \"you\"\",\n  \"n\": 1.50,\n  \"n\": 123456789012345678901234567890,\n  \"to\": [1, 2]\n}",
            ),
            (r#""one\ntwo""#, "one\ntwo"),
            ("Sending.\nsend({\"a\":\"x\\ny\"})", "Sending.\nsend({\n  \"a\": \"x\n    y\"\n})"),
            (r#"C:\new [1] {"cut": "#, r#"C:\new [1] {"cut": "#),
        ] {
            assert_eq!(laid_out(text, usize::MAX), expected);
        }
    }

    #[test]
    fn long_and_deep_json_costs_little() {
        let long = serde_json::json!(vec!["some words"; 10_000]).to_string();
        assert!(
            laid_out(&long, 100).starts_with("[\n  \"some words\",\n") && laid_out(&long, 100).len() < 200
        );
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        assert!(laid_out(&deep, usize::MAX).len() < 201_000);
    }
}
