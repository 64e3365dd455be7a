//! Asking the model: waiting for a busy server, leaving out what it does not take, and saying why it refused.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;
use tracing::{info, warn};

use super::connection::{Connection, Response};
use super::error::{ChatError, says_filtered, says_no_credit, says_too_long};
use super::reply::{Reply, error_message};
use super::request::{Parameters, Prompt};
use crate::config::Llm;
use crate::service::wording::clip;

/// It doubles with each try.
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// The waits add up to over a minute, which is what most rate limits are counted in.
const TRIES_WHEN_LIMITED: u32 = 8;
const TRIES_WHEN_FAILING: u32 = 5;
/// A server that asks for a longer wait is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(25);
const MAX_MESSAGE_CHARS: usize = 300;

/// It blocks, and may be used from many threads at once.
pub struct ChatClient {
    connection: Connection,
    /// Those of the first request that got a reply.
    accepted: OnceLock<Parameters>,
    /// A rate limit holds for all threads.
    paused_until: Mutex<Instant>,
}

impl ChatClient {
    /// It reads the key, and sends nothing yet.
    pub fn new(settings: &Llm) -> Result<Self> {
        let paused_until = Mutex::new(Instant::now());
        Ok(Self { connection: Connection::new(settings)?, accepted: OnceLock::new(), paused_until })
    }

    /// Once `stop` is set it sends nothing more, and still waits for a reply that is on its way.
    pub fn ask(&self, prompt: &Prompt, stop: &AtomicBool) -> Result<Reply, ChatError> {
        let accepted = self.accepted.get().copied();
        let mut parameters = accepted.unwrap_or(Parameters::ALL);
        loop {
            let response = self.post_patiently(&parameters.body(self.settings(), prompt), stop)?;
            if response.status.is_success() {
                return self.read_reply(&response, parameters);
            }
            let error = self.refusal(&response);
            let may_be_a_parameter = matches!(error, ChatError::Failed(_)) && accepted.is_none();
            let fewer = parameters
                .without_named(&error_message(&response.body))
                .or_else(|| parameters.plainer().filter(|_| response.status.is_client_error()));
            match fewer {
                Some(fewer) if may_be_a_parameter => parameters = fewer,
                _ => return Err(error),
            }
        }
    }

    /// As [`Self::ask`], for a caller that has no use for a reply once `stop` is set. A blocking request cannot be
    /// cancelled, so it is left behind on a thread of its own.
    pub fn ask_until_stopped(
        self: &Arc<Self>,
        prompt: &Prompt,
        stop: &AtomicBool,
    ) -> Result<Reply, ChatError> {
        let abandoned = Arc::new(AtomicBool::new(stop.load(Ordering::Relaxed)));
        let (sender, replies) = mpsc::channel();
        let (client, prompt, own_stop) = (self.clone(), prompt.clone(), abandoned.clone());
        std::thread::spawn(move || sender.send(client.ask(&prompt, &own_stop)).ok());
        while !stop.load(Ordering::Relaxed) {
            match replies.recv_timeout(STOP_CHECK_INTERVAL) {
                Ok(reply) => return reply,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(ChatError::Lost("the request crashed".into()));
                }
            }
        }
        abandoned.store(true, Ordering::Relaxed);
        Err(ChatError::Cancelled)
    }

    fn settings(&self) -> &Llm {
        &self.connection.settings
    }

    /// Gives the first response that is not worth another try, or else the last.
    fn post_patiently(&self, body: &Value, stop: &AtomicBool) -> Result<Response, ChatError> {
        let (mut tries, mut not_before) = (0, Instant::now());
        loop {
            self.wait_until(not_before, stop)?;
            // Spread out, so that the threads do not all come back at once.
            let backoff = (FIRST_WAIT * (1 << tries)).mul_f64(rand::random_range(1.0..1.25));
            tries += 1;
            let response = match self.connection.post(body) {
                Ok(response) => response,
                // A server that has replied before may be starting again.
                Err(ChatError::Unusable(_))
                    if self.accepted.get().is_some() && tries < TRIES_WHEN_FAILING =>
                {
                    not_before = Instant::now() + backoff;
                    continue;
                }
                Err(error) => return Err(error),
            };
            let is_limited = response.status == 429 && !says_no_credit(&response.body);
            let is_failing = response.status.is_server_error() && !says_too_long(&response.body);
            if !(is_limited && tries < TRIES_WHEN_LIMITED || is_failing && tries < TRIES_WHEN_FAILING) {
                return Ok(response);
            }
            let wait = response.retry_after.map_or(backoff, |asked| asked.max(backoff / 4));
            if wait > LONGEST_WAIT {
                let said = self.said(&response);
                return Err(ChatError::Unusable(format!(
                    "{said}; it asks for a wait of {} s",
                    wait.as_secs()
                )));
            }
            not_before = Instant::now() + wait;
            if is_limited || response.retry_after.is_some() {
                self.pause_all(not_before, &response);
            }
        }
    }

    fn pause_all(&self, until: Instant, response: &Response) {
        let (mut paused_until, now) = (self.paused_until.lock(), Instant::now());
        if *paused_until <= now {
            let seconds = until.saturating_duration_since(now).as_secs_f64();
            info!("The server answered {}; waiting {seconds:.1} s.", response.status);
        }
        *paused_until = until.max(*paused_until);
    }

    fn wait_until(&self, not_before: Instant, stop: &AtomicBool) -> Result<(), ChatError> {
        while !stop.load(Ordering::Relaxed) {
            if Instant::now() >= not_before.max(*self.paused_until.lock()) {
                return Ok(());
            }
            std::thread::sleep(STOP_CHECK_INTERVAL);
        }
        Err(ChatError::Cancelled)
    }

    fn read_reply(&self, response: &Response, parameters: Parameters) -> Result<Reply, ChatError> {
        let body: Value = serde_json::from_str(&response.body).unwrap_or_default();
        let Some(mut reply) = Reply::read(&body) else {
            let said = self.said(response);
            // A gateway that has begun to answer can only report its provider's error under a 200.
            if self.accepted.get().is_some() || body.get("error").is_some() {
                return Err(ChatError::Lost(format!("{said}, which is no chat completion")));
            }
            return Err(ChatError::Unusable(format!("{said}; is `url` that of an OpenAI-style API?")));
        };
        if self.accepted.set(parameters).is_ok() && parameters.token_limit.is_none() {
            warn!(
                "the server takes no limit on a reply's tokens, so a reply can cost more than was allowed for"
            );
        }
        reply.text = self.connection.without_key(&reply.text);
        Ok(reply)
    }

    fn refusal(&self, response: &Response) -> ChatError {
        let said = self.said(response);
        let advice = match (response.status.as_u16(), &self.settings().key_env) {
            (300..=399, _) => "redirects are not followed, so give the final address as `url`".to_owned(),
            _ if says_filtered(&response.body) => return ChatError::Filtered(said),
            (401 | 403, Some(variable)) => format!("check the key in {variable}"),
            (401 | 403, None) => "no key was sent, since [llm] has no `key_env`".to_owned(),
            (404 | 405, _) => "check `model` and `url` in [llm]; most APIs end in /v1".to_owned(),
            (status, _) if status == 402 || says_no_credit(&response.body) => "it needs credit".to_owned(),
            (429, _) => format!("it did so {TRIES_WHEN_LIMITED} times in a row, so try again later"),
            (status, _) if status == 413 || says_too_long(&response.body) => return ChatError::TooLong(said),
            _ => return ChatError::Failed(said),
        };
        ChatError::Unusable(format!("{said}; {advice}"))
    }

    /// `ADDRESS answered 404 Not Found: "no such model"`
    fn said(&self, response: &Response) -> String {
        let answered = format!("{} answered {}", self.settings().address(), response.status);
        let message = self.connection.without_key(&error_message(&response.body));
        let one_line = Vec::from_iter(message.split_whitespace()).join(" ");
        match one_line.as_str() {
            "" => answered,
            _ => format!("{answered}: \"{}\"", clip(&one_line, MAX_MESSAGE_CHARS)),
        }
    }
}
