//! One try to deliver a message to a webhook.

use std::time::Duration;

use serde_json::Value;

use super::post::{PostResponse, post_once};
use crate::config::Alert;
use crate::service::Attempt;

pub const TIMEOUT: Duration = Duration::from_secs(15);

pub fn send(alert: &Alert, body: &Value) -> Attempt {
    match alert.url().and_then(|url| post_once(TIMEOUT, |client| client.post(url.clone()).json(body))) {
        Ok(reply) if reply.status.is_success() => Attempt::Sent,
        Ok(reply) => Attempt::Failed {
            reason: format!("the webhook answered {}", refusal(&reply)),
            retry_after: reply.retry_after,
        },
        Err(error) => Attempt::Failed { reason: cause(&error), retry_after: None },
    }
}

/// The status, with Slack's reason such as `no_service`. Other servers repeat the path, which is the secret.
pub fn refusal(reply: &PostResponse) -> String {
    let is_reason = reply.body.len() < 60 && reply.body.iter().all(|c| c.is_ascii_lowercase() || *c == b'_');
    let reason = if is_reason { String::from_utf8_lossy(&reply.body) } else { "".into() };
    format!("{} {reason}", reply.status).trim().to_owned()
}

fn cause(error: &anyhow::Error) -> String {
    match error.downcast_ref::<reqwest::Error>() {
        Some(error) if error.is_timeout() => format!("the webhook gave no answer in {} s", TIMEOUT.as_secs()),
        Some(_) => format!("the webhook could not be reached ({})", error.root_cause()),
        None => format!("{error:#}"),
    }
}
