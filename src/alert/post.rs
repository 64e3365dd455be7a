//! One POST to somebody else's server, tried again while that is busy.

use std::io::Read;
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use reqwest::StatusCode;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::RETRY_AFTER;

const TRIES: u32 = 4;
/// A server that asks for a longer wait is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: u64 = 64 << 10;

pub struct PostResponse {
    pub status: StatusCode,
    pub body: Vec<u8>,
    pub retry_after: Option<Duration>,
}

/// No error names the URL, which may be a secret.
pub fn post(timeout: Duration, request: impl Fn(&Client) -> RequestBuilder) -> Result<PostResponse> {
    let mut tries = 1;
    loop {
        let response = post_once(timeout, &request)?;
        let wait = response.retry_after.unwrap_or(Duration::from_secs(1 << (tries - 1)));
        if !is_busy(response.status) || tries == TRIES || wait > LONGEST_WAIT {
            return Ok(response);
        }
        tracing::info!("The server answered {}; trying again in {} s.", response.status, wait.as_secs());
        std::thread::sleep(wait);
        tries += 1;
    }
}

/// For a caller that decides itself when to try again.
pub fn post_once(timeout: Duration, request: impl Fn(&Client) -> RequestBuilder) -> Result<PostResponse> {
    // A followed redirect would turn the POST into a GET, and look like a success.
    let client = Client::builder().timeout(timeout).redirect(reqwest::redirect::Policy::none()).build()?;
    let response = request(&client).send().map_err(reqwest::Error::without_url)?;
    let (status, retry_after) = (response.status(), asked_wait(&response));
    let mut body = Vec::new();
    // The status has told whether the request was taken, so an answer that breaks off is no failure.
    let _ = response.take(MAX_ANSWER_BYTES).read_to_end(&mut body);
    Ok(PostResponse { status, body, retry_after })
}

impl PostResponse {
    /// What to do about a refusal: `usual`, unless the server was only busy.
    pub fn advice(&self, usual: &'static str) -> &'static str {
        if is_busy(self.status) { "it is busy, so try again later" } else { usual }
    }
}

/// The statuses that OTLP calls retryable. Slack uses 429.
fn is_busy(status: StatusCode) -> bool {
    matches!(status.as_u16(), 429 | 502 | 503 | 504)
}

/// `Retry-After` holds seconds or a date.
fn asked_wait(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let until = DateTime::parse_from_rfc2822(text).ok()?.to_utc();
    Some((until - Utc::now()).to_std().unwrap_or_default())
}
