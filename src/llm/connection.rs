//! One POST to the model's server. Only this file sees the key.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result};
use reqwest::StatusCode;
use reqwest::blocking::Client;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use serde_json::Value;
use tracing::warn;
use url::Host;

use super::error::ChatError;
use super::reply::asked_wait;
use crate::config::Llm;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BODY_BYTES: u64 = 16 << 20;
/// A local server takes any key, and people give it `x` or `none`. Hiding that would garble the replies.
const SHORTEST_SECRET: usize = 8;

pub struct Connection {
    pub settings: Llm,
    http: Client,
    key: Option<String>,
}

pub struct Response {
    pub status: StatusCode,
    pub body: String,
    pub retry_after: Option<Duration>,
}

impl Connection {
    /// It sends nothing yet.
    pub fn new(settings: &Llm) -> Result<Self> {
        let key = settings.key_env.as_deref().map(key_in).transpose()?;
        let mut headers = HeaderMap::new();
        if let Some(key) = &key {
            let mut value = HeaderValue::from_str(&format!("Bearer {key}"))
                .context("the variable that `key_env` names holds a character that no key has")?;
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let mut builder = Client::builder()
            .default_headers(headers)
            .user_agent(concat!("tracemend/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(Duration::from_secs(settings.timeout_seconds))
            // A redirect would take the text, and perhaps the key, to an address that the user never gave.
            .redirect(reqwest::redirect::Policy::none());
        if is_loopback(settings) {
            builder = builder.no_proxy();
        } else if settings.url.scheme() == "http" {
            warn!("{} is not https, so what is sent there can be read on the way", settings.address());
        }
        Ok(Self { settings: settings.clone(), http: builder.build()?, key })
    }

    /// `Unusable` says that no connection was made.
    pub fn post(&self, body: &Value) -> Result<Response, ChatError> {
        let sent = self.http.post(self.settings.url.clone()).json(body).send();
        let response = sent.map_err(|error| self.no_response(error))?;
        let (status, retry_after) = (response.status(), asked_wait(response.headers()));
        let mut body = Vec::new();
        let read = response.take(MAX_BODY_BYTES).read_to_end(&mut body);
        if read.is_err() && status.is_success() {
            return Err(ChatError::Lost(format!("the reply of {} broke off", self.settings.address())));
        }
        Ok(Response { status, body: String::from_utf8_lossy(&body).into_owned(), retry_after })
    }

    /// Servers repeat a key that they refuse. Whatever a server says must pass through this.
    pub fn without_key(&self, text: &str) -> String {
        match &self.key {
            Some(key) if key.len() >= SHORTEST_SECRET => text.replace(key, "[key]"),
            _ => text.to_owned(),
        }
    }

    fn no_response(&self, error: reqwest::Error) -> ChatError {
        let address = self.settings.address();
        let (is_connect, is_timeout) = (error.is_connect(), error.is_timeout());
        let cause = anyhow::Error::from(error.without_url()).root_cause().to_string();
        if is_connect {
            ChatError::Unusable(format!("cannot reach {address}: {cause}"))
        } else if is_timeout {
            let seconds = self.settings.timeout_seconds;
            ChatError::TimedOut(format!(
                "{address} gave no reply in {seconds} s, the `timeout_seconds` of [llm]"
            ))
        } else {
            ChatError::Lost(format!("{address} gave no reply: {cause}"))
        }
    }
}

fn key_in(variable: &str) -> Result<String> {
    let key = std::env::var(variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    key.with_context(|| {
        format!(
            "the environment variable {variable} is empty or not set; put the API key in it, or leave `key_env` out \
             of [llm] if the server needs none"
        )
    })
}

fn is_loopback(settings: &Llm) -> bool {
    match settings.url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
