//! Fills `[service]`'s path, headers and body for one message.
//!
//! Each text is filled in one pass, so a message that itself says `{conversation}` is sent as it is.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::response::as_text;
use crate::improve::exec::exporter::percent_encoded;
use crate::improve::exec::message::Message;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(input|conversation|messages)\}").expect("a valid pattern"));

pub struct Placeholders<'a> {
    pub message: &'a Message<'a>,
    /// `None` while a service that chooses the id has yet to give one.
    pub conversation: Option<Value>,
}

impl Placeholders<'_> {
    pub fn fill_path(&self, path: &str) -> String {
        let encoded = |found: &Captures| percent_encoded(&self.text_of(&found[1]));
        PLACEHOLDER.replace_all(path, encoded).into_owned()
    }

    /// `None` if it needs the conversation's id, and there is none yet.
    pub fn fill_text(&self, text: &str) -> Option<String> {
        if self.conversation.is_none() && text.contains("{conversation}") {
            return None;
        }
        Some(PLACEHOLDER.replace_all(text, |found: &Captures| self.text_of(&found[1])).into_owned())
    }

    /// A string that is only a placeholder gives way to its value, which need not be a string. What cannot be filled yet
    /// is left out.
    pub fn fill_body(&self, body: &Value) -> Option<Value> {
        let Message { task, .. } = self.message;
        match body {
            Value::String(text) if text == "{input}" => Some(task.message_as_json(self.message.position())),
            Value::String(text) if text == "{messages}" => Some(self.history()),
            Value::String(text) if text == "{conversation}" => self.conversation.clone(),
            Value::String(text) => self.fill_text(text).map(Value::from),
            Value::Array(items) => Some(items.iter().filter_map(|item| self.fill_body(item)).collect()),
            Value::Object(fields) => {
                Some(fields.iter().filter_map(|(key, value)| Some((key, self.fill_body(value)?))).collect())
            }
            other => Some(other.clone()),
        }
    }

    fn text_of(&self, placeholder: &str) -> String {
        match placeholder {
            "input" => self.message.task.messages[self.message.position()].clone(),
            "conversation" => self.conversation.as_ref().map(as_text).unwrap_or_default(),
            _ => self.history().to_string(),
        }
    }

    /// The conversation so far, in the form of a chat API.
    fn history(&self) -> Value {
        let Message { task, earlier, .. } = self.message;
        let from_user = |position| json!({"role": "user", "content": task.message_as_json(position)});
        let mut messages = Vec::new();
        for (position, reply) in earlier.iter().enumerate() {
            messages.push(from_user(position));
            messages.push(json!({"role": "assistant", "content": reply.answer}));
        }
        messages.push(from_user(earlier.len()));
        messages.into()
    }
}
