//! A task, and what it takes to pass it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::query::{Field, Query, Term, parse_query};

#[derive(Debug, Clone)]
pub struct Task {
    pub id: String,
    /// What the agent is sent: the `input`, or each of `turns`. There is at least one.
    pub messages: Vec<String>,
    /// For each message, whether it was written as something other than a string, and so is JSON.
    is_json: Vec<bool>,
    pub expect: Option<Expected>,
    pub contains: Vec<String>,
    pub forbid: Vec<String>,
    /// The task's `where`, which must hold of what the agent did.
    pub conduct: Option<Query>,
    pub must_pass: bool,
    /// Keys that are left to the gate's `check`, each with the criterion that it looks like.
    pub lookalike_keys: Vec<(String, &'static str)>,
    /// The line as written, with any fields of the user's own.
    pub line: String,
}

#[derive(Debug, Clone)]
pub struct Expected {
    pub text: String,
    /// Set when `expect` is not a string: any spelling of the same JSON then passes.
    json: Option<Value>,
}

const KEYS: [&str; 8] = ["id", "input", "turns", "expect", "contains", "forbid", "where", "must_pass"];

pub const EXAMPLE: &str = r#"{"id": "t1", "input": "2 + 2", "expect": "4"}"#;

impl Task {
    pub fn parse(line: &str, has_check: bool) -> Result<Self> {
        let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(line).map_err(|error| {
            // The parser saw this line alone, so its own line number would mislead.
            let cause = error.to_string().replace("at line 1 column", "at column");
            anyhow!(
                "not a task ({cause}); write one object a line, with no list around them, such as {EXAMPLE}"
            )
        })?;
        fields.retain(|_, value| value.get() != "null");
        let lookalike_keys = check_spelling(&fields, has_check)?;
        let field = |key: &str| fields.get(key).copied();
        let required = |key: &str| field(key).with_context(|| format!("the task has no {key:?}"));
        let id = value_text(required("id")?).trim().to_owned();
        ensure!(
            !id.is_empty() && !id.contains(char::is_control),
            "the id must be one line of text, or a number"
        );
        ensure!(
            has_check || ["expect", "contains", "forbid", "where"].iter().any(|key| field(key).is_some()),
            "nothing says when task {id:?} passes; give it \"expect\", \"contains\", \"forbid\" or \"where\", or \
             give the gate a `check` command"
        );
        let must_pass = match field("must_pass").map(RawValue::get) {
            None | Some("false") => false,
            Some("true") => true,
            Some(other) => bail!("\"must_pass\" is {other}; write true or false, without quotes"),
        };
        let messages = messages(field("input"), field("turns"))?;
        Ok(Self {
            id,
            messages: messages.iter().map(|message| value_text(message)).collect(),
            is_json: messages.iter().map(|message| !message.get().starts_with('"')).collect(),
            expect: field("expect").map(|raw| Expected {
                text: normalised_output(&value_text(raw)),
                json: serde_json::from_str(raw.get()).ok().filter(|value: &Value| !value.is_string()),
            }),
            contains: value_list(field("contains")),
            forbid: value_list(field("forbid")),
            conduct: field("where").map(conduct).transpose().context("cannot use \"where\"")?,
            must_pass,
            lookalike_keys,
            line: line.into(),
        })
    }

    /// Whether the output meets the task's own criteria.
    pub fn accepts(&self, output: &str) -> bool {
        let output = normalised_output(output);
        self.expect.as_ref().is_none_or(|expected| expected.matches(&output))
            && self.contains.iter().all(|part| output.contains(part))
            && !self.forbid.iter().any(|part| output.contains(part))
    }

    pub fn has_criteria(&self) -> bool {
        self.expect.is_some()
            || !self.contains.is_empty()
            || !self.forbid.is_empty()
            || self.conduct.is_some()
    }

    /// The messages, one below the other.
    pub fn text(&self) -> String {
        self.messages.join("\n")
    }

    /// The message at this position as it was written: a string, or any other JSON.
    pub fn message_as_json(&self, position: usize) -> Value {
        let text = &self.messages[position];
        let json = self.is_json[position].then(|| serde_json::from_str(text).ok());
        json.flatten().unwrap_or_else(|| text.as_str().into())
    }

    /// The messages without differences of spacing or key order, to tell when two tasks are one.
    pub fn normalised_input(&self) -> String {
        let normalised = |message: &String| match serde_json::from_str::<Value>(message) {
            Ok(mut value @ (Value::Object(_) | Value::Array(_))) => {
                value.sort_all_objects();
                value.to_string()
            }
            _ => message.split_whitespace().collect::<Vec<_>>().join(" "),
        };
        self.messages.iter().map(normalised).collect::<Vec<_>>().join("\n")
    }
}

fn messages<'a>(input: Option<&'a RawValue>, turns: Option<&'a RawValue>) -> Result<Vec<&'a RawValue>> {
    match (input, turns) {
        (Some(input), None) => Ok(vec![input]),
        (None, Some(turns)) => match serde_json::from_str::<Vec<&RawValue>>(turns.get()) {
            Ok(messages) if messages.iter().any(|message| is_chat_message(message)) => bail!(
                r#""turns" has objects with a role; list only the texts of the user's messages, as in ["Hello", "Refund it"]"#
            ),
            Ok(messages) if !messages.is_empty() => Ok(messages),
            _ => bail!(r#""turns" must list the user's messages, as in ["Where is my order?", "Refund it"]"#),
        },
        (Some(_), Some(_)) => bail!(r#"the task has both "input" and "turns"; keep one"#),
        (None, None) => bail!(r#"the task has no "input", nor "turns""#),
    }
}

fn is_chat_message(message: &RawValue) -> bool {
    serde_json::from_str::<Value>(message.get())
        .is_ok_and(|it| it["role"].is_string() && it.get("content").is_some())
}

fn conduct(written: &RawValue) -> Result<Query> {
    let text: String =
        serde_json::from_str(written.get()).ok().context(r#"give a query, such as "-tool:refund""#)?;
    let query = parse_query(&text)?.context("it is empty; give a query, or leave it out")?;
    let is_outcome = |term: &Term| matches!(term, Term::Field(Field::Failed | Field::Column("passed", _), _));
    if let Some(position) = query.terms().iter().position(is_outcome) {
        bail!(query.error_at(
            position,
            "whether the task passes is what this decides, so it cannot ask that".into()
        ));
    }
    Ok(query)
}

impl Expected {
    fn matches(&self, output: &str) -> bool {
        if self.text == output {
            return true;
        }
        let Some(expected) = &self.json else { return false };
        serde_json::from_str(output).is_ok_and(|given| same_json(expected, &given))
    }
}

/// A task may have keys of the user's own, but a misspelt criterion would silently pass every answer. So a key that
/// looks like a criterion is refused, unless the gate's `check` may read it. Those keys are returned.
fn check_spelling(
    fields: &BTreeMap<String, &RawValue>,
    has_check: bool,
) -> Result<Vec<(String, &'static str)>> {
    let mut lookalikes = Vec::new();
    for key in fields.keys().filter(|key| !KEYS.contains(&key.as_str())) {
        let meant =
            KEYS.into_iter().find(|known| is_misspelling_of(key, known) && !fields.contains_key(*known));
        let Some(known) = meant else { continue };
        // A `check` command may well read a key such as `expected`. But it cannot make a task `must_pass`.
        ensure!(has_check && known != "must_pass", "unknown key {key:?}; write {known:?}");
        lookalikes.push((key.clone(), known));
    }
    Ok(lookalikes)
}

/// True of `mustPass`, `expected` and `contain`. The short keys `id` and `input` must match whole, so that `idea` and
/// `input_language` stay the user's own.
fn is_misspelling_of(key: &str, known: &str) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let key = letters(key);
    let known = letters(known);
    key == known || (known.len() > "input".len() && key.starts_with(known.trim_end_matches('s')))
}

/// A string's content, or any other value as it was written, so that `20.50` keeps its zero.
fn value_text(raw: &RawValue) -> String {
    serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned())
}

/// A lone value stands for a list of one.
fn value_list(raw: Option<&RawValue>) -> Vec<String> {
    let Some(raw) = raw else { return Vec::new() };
    let items = serde_json::from_str(raw.get()).unwrap_or_else(|_| vec![raw]);
    items.into_iter().map(|item| value_text(item).replace("\r\n", "\n")).collect()
}

/// JSON has one kind of number, so 5 is 5.0. Two whole numbers are compared exactly.
fn same_json(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same_json(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same_json(a, b)))
        }
        _ => a == b,
    }
}

fn normalised_output(output: &str) -> String {
    output.trim().replace("\r\n", "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(fields: &str) -> Result<Task> {
        Task::parse(&format!(r#"{{"id": 7, "input": "q", {fields}}}"#), false)
    }

    #[test]
    fn an_answer_must_meet_every_criterion() {
        for (fields, output, passes) in [
            (r#""expect": "4""#, " 4\r\n", true),
            (r#""expect": "4""#, "4.0", false),
            (r#""expect": "a\nb""#, "a\r\nb", true),
            (r#""expect": 20.50"#, "20.50", true),
            (r#""expect": {"a": 1, "b": 2}"#, r#"{"b":2,"a":1}"#, true),
            (r#""expect": {"a": [5.0]}"#, r#"{"a":[5]}"#, true),
            (r#""expect": 9007199254740993"#, "9007199254740992", false),
            (r#""expect": {"a": 1}"#, "not JSON", false),
            (r#""contains": ["a", 5]"#, "a 5", true),
            (r#""contains": ["a", "b"]"#, "a", false),
            (r#""contains": "a", "forbid": "secret""#, "a secret", false),
            (r#""forbid": ["secret"], "note": "mine""#, "no", true),
        ] {
            assert_eq!(task(fields).unwrap().accepts(output), passes, "{fields} on {output:?}");
        }
    }

    #[test]
    fn a_misspelt_or_missing_criterion_is_refused() {
        for (fields, message) in [
            (r#""expected": "4""#, "write \"expect\""),
            (r#""expect": "4", "mustPass": true"#, "write \"must_pass\""),
            (r#""expect": "4", "forbidden": ["x"]"#, "write \"forbid\""),
            (r#""expect": "4", "must_pass": "yes""#, "true or false"),
            (r#""answer": "4""#, "nothing says when"),
            (r#""expect": "4", "Where": "tool:a""#, "write \"where\""),
            (r#""expect": "4", "turns": ["a"]"#, "keep one"),
            (r#""where": "toool:refund""#, "did you mean tool?"),
            (r#""where": ["tool:refund"]"#, "give a query"),
            (r#""where": " ""#, "it is empty"),
            (r#""where": "-failed:true""#, "cannot ask that"),
        ] {
            let error = format!("{:#}", task(fields).unwrap_err());
            assert!(error.contains(message), "{fields}: {error}");
        }
    }
}
