//! Requests to the service, on the loopback interface.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use reqwest::cookie::{CookieStore, Jar};
use reqwest::header::{CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue, SET_COOKIE};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde_json::Value;
use tokio::net::TcpStream;

use super::response::Response;
use super::template::Placeholders;
use crate::config::AgentService;
use crate::improve::exec::arrivals::TraceParent;
use crate::improve::exec::message::Message;
use crate::improve::exec::process::{MAX_OUTPUT_BYTES, ProcessFailure};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub struct ServiceClient<'a> {
    settings: &'a AgentService,
    http: Client,
    session: Session,
}

/// The id and the cookies by which the service knows the current conversation.
#[derive(Default)]
struct Session {
    id: Option<Value>,
    cookies: Jar,
}

pub enum RequestFailure {
    /// The connection was refused, or closed too soon.
    BrokeOff,
    TimedOut,
    /// It answered, but gave no answer. `what` completes the sentence "The service …".
    Unusable {
        what: String,
        body: String,
    },
}

/// A port that is free now, and that no other service of ours has been given.
pub fn free_port() -> Result<u16> {
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let mut held = Vec::new();
    loop {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context("cannot find a free port on 127.0.0.1")?;
        let port = listener.local_addr()?.port();
        if GIVEN.lock().insert(port) {
            return Ok(port);
        }
        // Held open, so that the system offers another.
        held.push(listener);
    }
}

pub async fn is_open(port: u16) -> bool {
    TcpStream::connect(loopback(port).as_slice()).await.is_ok()
}

/// When told "localhost", some servers listen on the one address alone, and some on the other.
fn loopback(port: u16) -> [SocketAddr; 2] {
    [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()]
}

impl<'a> ServiceClient<'a> {
    pub fn new(settings: &'a AgentService) -> Result<Self> {
        let mut http = Client::builder().no_proxy();
        // A redirect could take a held-out task elsewhere.
        http = http.redirect(reqwest::redirect::Policy::none());
        // A kept connection may be closed by the server just as the next message goes out.
        http = http.pool_max_idle_per_host(0);
        let http = http.resolve_to_addrs("localhost", &loopback(0)).build()?;
        Ok(Self { settings, http, session: Session::default() })
    }

    /// An `Err` says what the service did in place of being ready.
    pub async fn probe(&self, port: u16) -> Result<(), String> {
        let path = self.settings.ready.as_deref().unwrap_or("/");
        let sent =
            self.http.get(format!("http://localhost:{port}{path}")).timeout(PROBE_TIMEOUT).send().await;
        match sent.map(|response| response.status()) {
            Ok(status) if status.is_success() || self.settings.ready.is_none() => Ok(()),
            Ok(status) => Err(format!("GET {path} gives {status}")),
            Err(error) if error.is_connect() => {
                Err("nothing listens on the port that {port} and PORT give it".into())
            }
            Err(_) => Err(format!("GET {path} gets no response")),
        }
    }

    pub fn request(&mut self, port: u16, message: &Message, parent: TraceParent) -> Result<RequestBuilder> {
        if message.position() == 0 {
            self.session = Session::default();
        }
        let conversation = match self.settings.conversation {
            Some(_) => self.session.id.clone(),
            None => Some(message.run.conversation_id.as_str().into()),
        };
        let placeholders = Placeholders { message, conversation };
        let url =
            Url::parse(&format!("http://localhost:{port}{}", placeholders.fill_path(&self.settings.path)))?;

        let mut headers = HeaderMap::new();
        for (name, value) in &self.settings.headers {
            let Some(value) = placeholders.fill_text(value) else { continue };
            let unusable = || format!("cannot use the header {name:?} under [service]");
            headers.insert(
                HeaderName::try_from(name).with_context(unusable)?,
                HeaderValue::try_from(value).with_context(unusable)?,
            );
        }
        headers.insert("traceparent", parent.header().try_into()?);
        if let Some(cookies) = self.session.cookies.cookies(&url) {
            headers.append(COOKIE, cookies);
        }
        Ok(self.http.post(url).headers(headers).json(&placeholders.fill_body(&self.settings.body)))
    }

    pub async fn ask(
        &mut self,
        request: RequestBuilder,
        message: &Message<'_>,
    ) -> Result<String, RequestFailure> {
        let mut response = request.send().await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend(chunk);
            if body.len() > MAX_OUTPUT_BYTES {
                return Err(RequestFailure::Unusable {
                    what: ProcessFailure::Flood.to_string(),
                    body: String::new(),
                });
            }
        }
        let body = String::from_utf8_lossy(&body).into_owned();
        if self.settings.cookies {
            self.session
                .cookies
                .set_cookies(&mut response.headers().get_all(SET_COOKIE).iter(), response.url());
        }
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        self.read(response.status(), &Response::new(content_type.unwrap_or_default(), &body), message)
            .map_err(|what| RequestFailure::Unusable { what, body })
    }

    fn read(&mut self, status: StatusCode, response: &Response, message: &Message) -> Result<String, String> {
        if !status.is_success() {
            return Err(format!("answered POST {} with {status}", self.settings.path));
        }
        let answer = response.answer(self.settings.answer.as_deref())?;
        if let Some(pointer) = &self.settings.conversation {
            // Some services give the id once, and some give a new one with each answer.
            self.session.id = response.values_at(pointer).pop().cloned().or(self.session.id.take());
            if self.session.id.is_none() && !message.is_last() {
                return Err(format!("answered with nothing at conversation = {pointer:?}"));
            }
        }
        Ok(answer)
    }
}

impl From<reqwest::Error> for RequestFailure {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() { Self::TimedOut } else { Self::BrokeOff }
    }
}
