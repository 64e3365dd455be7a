//! Fills `[service]`'s path, headers and body for one message.
//!
//! Each text is filled in one pass, so a message that itself says `{conversation}` is sent as it is.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::improve::exec::message::Message;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(input|conversation|messages)\}").expect("a valid pattern"));

pub fn fill_path(path: &str, message: &Message) -> String {
    let encoded = |text: String| {
        url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
    };
    PLACEHOLDER.replace_all(path, |found: &Captures| encoded(text_of(&found[1], message))).into_owned()
}

pub fn fill_text(text: &str, message: &Message) -> String {
    PLACEHOLDER.replace_all(text, |found: &Captures| text_of(&found[1], message)).into_owned()
}

/// A string that is only `{input}` or `{messages}` gives way to that value, which need not be a string.
pub fn fill_body(body: &Value, message: &Message) -> Value {
    match body {
        Value::String(text) if text == "{input}" => message.task.message_as_json(message.position()),
        Value::String(text) if text == "{messages}" => history(message),
        Value::String(text) => fill_text(text, message).into(),
        Value::Array(items) => items.iter().map(|item| fill_body(item, message)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), fill_body(value, message))).collect()
        }
        other => other.clone(),
    }
}

fn text_of(placeholder: &str, message: &Message) -> String {
    match placeholder {
        "input" => message.task.messages[message.position()].clone(),
        "conversation" => message.run.conversation_id.clone(),
        _ => history(message).to_string(),
    }
}

/// The conversation so far, in the form of a chat API.
fn history(message: &Message) -> Value {
    let from_user = |position| json!({"role": "user", "content": message.task.message_as_json(position)});
    let mut messages = Vec::new();
    for (position, reply) in message.earlier.iter().enumerate() {
        messages.push(from_user(position));
        messages.push(json!({"role": "assistant", "content": reply.answer}));
    }
    messages.push(from_user(message.position()));
    messages.into()
}
