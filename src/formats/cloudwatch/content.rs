//! The prompts and replies that AWS's distribution of OpenTelemetry takes out of a span, and logs apart:
//!
//! ```text
//! {"input":  {"messages": [{"role": "user", "content": …}]},
//!  "output": {"messages": [{"role": "assistant", "content": …}]}}
//! ```
//!
//! A `content` is whatever the span held: one message's words, a whole request as JSON text, or an event's attributes.
//! The messages are sorted by role, so the model's earlier ones stand under `output`, before its reply.

use serde_json::{Value, json};

use crate::formats::attributes::Attributes;
use crate::formats::record::{Record, decoded};

const DETAILS_EVENT: &str = "gen_ai.client.inference.operation.details";

/// If the body is such a one, adds its messages as the GenAI conventions log them, and gives the name of that event.
pub fn restore(body: &Record, attributes: &mut Attributes) -> Option<&'static str> {
    let mut given = body.object("input").objects("messages");
    let mut replies = body.object("output").objects("messages");
    if given.is_empty() && replies.is_empty() {
        return None;
    }
    // Strands' event for an earlier message has `content`, and that for the reply has `message`.
    let is_earlier =
        |message: &mut Record| message.get("content").is_some_and(|it| it.get("content").is_some());
    let first_result = given.iter().position(|message| has_role(message, "tool")).unwrap_or(0);
    given.splice(first_result..first_result, replies.extract_if(.., is_earlier).collect::<Vec<_>>());

    let (instructions, given): (Vec<_>, Vec<_>) = given.into_iter().partition(|it| has_role(it, "system"));
    let instructions = instructions.first().and_then(|message| message.get("content"));
    attributes.add_flat("gen_ai.system_instructions", instructions.map(|it| it.get("content").unwrap_or(it)));
    let input = whole(&given).unwrap_or_else(|| given.iter().map(message).collect());
    let output = whole(&replies).unwrap_or_else(|| replies.last().map(message).into_iter().collect());
    for (key, messages) in [("gen_ai.input.messages", input), ("gen_ai.output.messages", output)] {
        attributes.add_flat(key, Some(&messages).filter(|messages| **messages != json!([])));
    }
    Some(DETAILS_EVENT)
}

fn has_role(message: &Record, role: &str) -> bool {
    message.text("role").as_deref() == Some(role)
}

/// A whole request or response comes first. The messages after it repeat its words, without their tool calls.
fn whole(messages: &[Record]) -> Option<Value> {
    let text = messages.first()?.get("content").filter(|content| content.is_string())?;
    Some(decoded(text).into_owned()).filter(|whole| !whole.is_string())
}

fn message(logged: &Record) -> Value {
    let role = logged.get("role");
    let Some(event) = logged.get("content").filter(|content| content.is_object()) else {
        return json!({"role": role, "content": logged.get("content")});
    };
    let content = event.get("message").or(event.get("content")).map(decoded);
    json!({"role": role, "content": content, "id": event.get("id"), "finish_reason": event.get("finish_reason")})
}
