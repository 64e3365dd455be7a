//! Who may write, and who may read.

use std::net::IpAddr;
use std::str::FromStr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{Method, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::peer::Peer;
use crate::collector::{Reason, Refusal};

/// The default suits loopback: no tokens, and only local names.
#[derive(Default)]
pub struct Access {
    pub send_token: Option<Token>,
    pub read_token: Option<Token>,
    /// Names that this server goes by, besides addresses and `localhost`.
    pub hosts: Vec<String>,
    /// It listens on more than loopback.
    pub exposed: bool,
    /// Who besides root may read content where no token is asked for. `None` lets everyone.
    pub local_readers: Option<Vec<u32>>,
}

/// What a request needs. Every route declares one.
#[derive(Clone, Copy, PartialEq)]
pub enum Permission {
    /// It changes the store, and needs the sending token.
    Write,
    /// It gives out content, and needs the reading token. Where none is set, it must come from a local reader.
    Read,
    /// It is a form of the page that changes the store. It needs all that reading does, and the sending token or its
    /// pass. A browser must vouch that the page itself sent it.
    Review,
    /// It gives out figures but no content, and needs the reading token. Where none is set, any local user may ask,
    /// since Prometheus runs as a user of its own.
    Scrape,
}

/// Tells a view whether its reader could send a review.
#[derive(Clone, Copy)]
pub struct MayReview(pub bool);

/// A browser has only one password for a site, which is the reading token. So the right to review comes in a cookie.
pub const REVIEW_COOKIE: &str = "tracemend_review";

impl Access {
    pub(super) fn check(&self, permission: Permission, request: &Request) -> Result<(), Refusal> {
        let forbidden = |message: &str| Err(Refusal::new(Reason::Forbidden, message));
        let writes = permission == Permission::Write;
        let token = if writes { &self.send_token } else { &self.read_token };
        // The Host check stops DNS rebinding: a web site points a name of its own at this server, and a browser then
        // takes the two for one site. Such a site has no token, and its posts carry an Origin. So a server on the
        // network that lists no names can skip the check where a token is needed, and for a post without an Origin.
        let is_post_of_a_program = writes && !request.headers().contains_key(header::ORIGIN);
        let any_host_will_do =
            self.exposed && self.hosts.is_empty() && (token.is_some() || is_post_of_a_program);
        if !any_host_will_do && !self.knows_host(request) {
            return forbidden("the Host header is not a name of this server; list it with --allow-host");
        }
        if is_from_another_site(request) {
            return forbidden("other web sites may not use this server");
        }
        if permission == Permission::Review {
            if header_of(request, "origin").is_none()
                && header_of(request, "sec-fetch-site") != Some(b"same-origin")
            {
                return forbidden(
                    "only the page itself may send this; programs post scores to /api/v1/scores",
                );
            }
            if !self.may_review(request) {
                return forbidden("a review takes the sending token; give it on a run's page");
            }
        }
        match token {
            Some(token) if token.is_in(request) => Ok(()),
            Some(_) => Err(unauthenticated(if writes { "sending" } else { "reading" })),
            None if writes || self.allows_reading() => Ok(()),
            None => {
                forbidden("reading is off, since only a sending token is set; start serve with --read-token")
            }
        }
    }

    /// For a request that has passed [`Self::check`], and would give content. The store's files are private, so
    /// the port must not show them to every user of the machine.
    pub(super) async fn check_user(&self, peer: &Peer) -> Result<(), Refusal> {
        let (None, Some(readers)) = (&self.read_token, &self.local_readers) else { return Ok(()) };
        let why = match peer.user().await {
            Some(user) if user == 0 || readers.contains(&user) => return Ok(()),
            Some(_) => "only the store's owner and root may read without a token",
            None => "this system does not tell which user is asking, so reading needs a token",
        };
        Err(Refusal::new(Reason::Forbidden, format!("{why}; start serve with TRACEMEND_READ_TOKEN")))
    }

    pub(super) fn may_review(&self, request: &Request) -> bool {
        let Some(token) = &self.send_token else { return true };
        let lines = request.headers().get_all(header::COOKIE).into_iter();
        let mut cookies = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let pass = format!("{REVIEW_COOKIE}={}", token.review_pass());
        token.is_in(request) || cookies.any(|cookie| cookie.trim_ascii().ct_eq(pass.as_bytes()).into())
    }

    /// `None` unless this is the sending token.
    pub(super) fn review_pass(&self, given: &str) -> Option<String> {
        self.send_token.as_ref().filter(|token| token.is(given.trim().as_bytes())).map(Token::review_pass)
    }

    /// Whoever guards sending does not mean to leave the prompts open to all.
    pub fn allows_reading(&self) -> bool {
        self.read_token.is_some() || self.send_token.is_none()
    }

    fn knows_host(&self, request: &Request) -> bool {
        // Every browser names a host.
        let Some(authority) = authority(request) else { return true };
        let Ok(authority) = Authority::try_from(authority) else { return false };
        let name = authority.host().trim_end_matches('.').to_ascii_lowercase();
        name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || name.rsplit('.').next() == Some("localhost")
            || name == "host.docker.internal"
            || self.hosts.contains(&name)
    }
}

fn unauthenticated(which: &str) -> Refusal {
    let message =
        format!("give the {which} token, as `Authorization: Bearer TOKEN` or as the Basic password");
    Refusal::new(Reason::Unauthenticated, message)
}

fn authority(request: &Request) -> Option<&[u8]> {
    let in_uri = request.uri().authority().map(|authority| authority.as_str().as_bytes());
    in_uri.or_else(|| header_of(request, "host"))
}

fn header_of<'a>(request: &'a Request, name: &str) -> Option<&'a [u8]> {
    request.headers().get(name).map(|value| value.as_bytes())
}

/// Following a link to the page is fine: the other site sees nothing of it.
fn is_from_another_site(request: &Request) -> bool {
    let follows_link = request.method() == Method::GET
        && header_of(request, "sec-fetch-mode") == Some(b"navigate")
        && header_of(request, "sec-fetch-dest").is_none_or(|target| target == b"document");
    let origin_differs = header_of(request, "origin").is_some_and(|origin| {
        let site = origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://"));
        !site.zip(authority(request)).is_some_and(|(site, own)| site.eq_ignore_ascii_case(own))
    });
    match header_of(request, "sec-fetch-site") {
        // The browser's word holds behind a proxy too, which may have changed the Host.
        Some(b"same-origin") => false,
        Some(b"none") | None => origin_differs,
        Some(_) => origin_differs || !follows_link,
    }
}

/// Only a hash is kept, so that comparing takes the same time whatever was guessed.
#[derive(Clone)]
pub struct Token([u8; 32]);

impl FromStr for Token {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            "" => Err("a token cannot be empty; make one with `openssl rand -hex 24`"),
            token => Ok(Self(Sha256::digest(token).into())),
        }
    }
}

impl Token {
    fn is_in(&self, request: &Request) -> bool {
        let given = header_of(request, "authorization").and_then(|value| split_once(value, b' '));
        let Some((scheme, credentials)) = given else { return false };
        if scheme.eq_ignore_ascii_case(b"bearer") {
            return self.is(credentials.trim_ascii());
        }
        let pair = BASE64_STANDARD.decode(credentials.trim_ascii()).unwrap_or_default();
        // Langfuse's SDKs send their two keys as the user and the password, so a token may be `user:password`.
        let (user, password) = split_once(&pair, b':').unwrap_or_default();
        // `|` and `&` work out both sides, so the time taken does not tell which form matched.
        scheme.eq_ignore_ascii_case(b"basic")
            && (self.is(password) | self.is(&pair) | (password.is_empty() & self.is(user)))
    }

    /// Other ports of the same host get a cookie too, so it must not be the token, nor lead to it.
    fn review_pass(&self) -> String {
        hex::encode(Sha256::new_with_prefix("review").chain_update(self.0).finalize())
    }

    fn is(&self, guess: &[u8]) -> bool {
        self.0.ct_eq(&Sha256::digest(guess)).into()
    }
}

fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = memchr::memchr(separator, bytes)?;
    Some((&bytes[..at], &bytes[at + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_let_in(access: &Access, permission: Permission, origin: Option<&str>) -> bool {
        let mut request =
            Request::builder().header("host", "collector.internal").header("authorization", "Bearer t");
        if let Some(origin) = origin {
            request = request.header("origin", origin);
        }
        access.check(permission, &request.body(Default::default()).unwrap()).is_ok()
    }

    /// Whether a program may send, a browser may send, and anyone may read, by the name `collector.internal`.
    fn lets_in(access: Access) -> [bool; 3] {
        [
            is_let_in(&access, Permission::Write, None),
            is_let_in(&access, Permission::Write, Some("http://collector.internal")),
            is_let_in(&access, Permission::Read, None),
        ]
    }

    #[test]
    fn beyond_loopback_an_unlisted_name_works_only_where_a_browser_cannot_misuse_it() {
        let anonymous = || Access { exposed: true, ..Access::default() };
        let guarded = || Access { send_token: "t".parse().ok(), read_token: "t".parse().ok(), ..anonymous() };
        assert_eq!(lets_in(anonymous()), [true, false, false]);
        assert_eq!(lets_in(guarded()), [true; 3]);
        assert_eq!(lets_in(Access { hosts: vec!["collector.internal".into()], ..anonymous() }), [true; 3]);
        assert_eq!(lets_in(Access { hosts: vec!["other.internal".into()], ..guarded() }), [false; 3]);
        assert_eq!(lets_in(Access { exposed: false, ..guarded() }), [false; 3]);
    }
}
