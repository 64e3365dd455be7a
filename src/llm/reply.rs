//! Reading what a server sends back.

use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::dialect::Tokens;

pub struct Reply {
    /// Without the model's thinking. It may be empty.
    pub text: String,
    /// It stopped at the limit on tokens.
    pub is_cut_off: bool,
    /// `None` if the server did not count them.
    pub tokens: Option<Tokens>,
}

impl Reply {
    /// `None` if this is no chat completion.
    pub(super) fn read(body: &Value) -> Option<Self> {
        let choice = body["choices"].as_array()?.first().unwrap_or(&Value::Null);
        let content = match &choice["message"]["content"] {
            Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        Some(Self {
            text: after_thinking(&content).trim().to_owned(),
            is_cut_off: choice["finish_reason"] == "length",
            tokens: tokens(&body["usage"]),
        })
    }
}

/// Some chat templates open the tag themselves, so that only its end is in the reply.
fn after_thinking(content: &str) -> &str {
    for (start, end) in [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")] {
        if let Some((_, rest)) = content.rsplit_once(end) {
            return rest;
        }
        if content.trim_start().starts_with(start) {
            return "";
        }
    }
    content
}

fn tokens(usage: &Value) -> Option<Tokens> {
    // No prompt is empty, so a server that says 0 does not count.
    let input = usage["prompt_tokens"].as_u64().filter(|tokens| *tokens > 0)?;
    // Gemini leaves the thinking, which it bills, out of the completion's tokens.
    let rest_of_total = usage["total_tokens"].as_u64().map(|total| total.saturating_sub(input));
    Some(Tokens {
        input: Some(input),
        output: Some(usage["completion_tokens"].as_u64().max(rest_of_total)?),
        cache_read: usage["prompt_tokens_details"]["cached_tokens"].as_u64(),
        ..Tokens::default()
    })
}

/// The message in an error's body, or else the whole body.
pub(super) fn error_message(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail"];
    places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body).to_owned()
}

/// `Retry-After` holds seconds, which may have a fraction, or a date.
pub(super) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let until = DateTime::parse_from_rfc2822(text).ok()?.to_utc();
    Some((until - Utc::now()).to_std().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn thinking_is_no_part_of_the_reply_but_is_paid_for() {
        for (content, text) in [
            (json!("<think>Yes, perhaps.</think>\nNo."), "No."),
            (json!("Yes, perhaps.</think>No."), "No."),
            (json!("<think>Yes, perhaps"), ""),
            (json!([{"type": "thinking", "thinking": "Yes"}, {"type": "text", "text": "No."}]), "No."),
            (json!(null), ""),
        ] {
            let usage = json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 50});
            let body = json!({"choices": [{"message": {"content": content}}], "usage": usage});
            let reply = Reply::read(&body).unwrap();
            assert_eq!((reply.text.as_str(), reply.tokens.unwrap().output), (text, Some(40)));
        }
    }
}
