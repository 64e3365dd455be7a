//! The page's addresses, and what every answer from them carries.

use std::sync::Arc;

use anyhow::Result;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use chrono::{TimeDelta, Utc};

use super::views::{self, Reply, Visit};
use crate::analysis::versions::versions;
use crate::query::{Filter, Query};
use crate::render::html;
use crate::render::page::{self, Address, Frame};
use crate::server::fault::{Fault, blocking};

/// No script runs, and nothing loads from elsewhere.
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// For so long after a refusal, every view tells of it.
const WARN_OF_REFUSALS: TimeDelta = TimeDelta::days(7);

type Show = fn(&Visit) -> Result<Reply>;

const VIEWS: [(&str, Show); 9] = [
    ("/", views::overview),
    ("/finding", views::finding),
    ("/runs", views::runs),
    ("/run", views::run),
    ("/text", views::text),
    ("/compare", views::compare),
    ("/task", views::task),
    ("/report", views::report),
    ("/doctor", views::doctor),
];

pub fn routes() -> Router<Arc<Query>> {
    let styles =
        async || ([(header::CONTENT_TYPE, "text/css")], [html::STYLESHEET, page::STYLESHEET].concat());
    let icon = async || ([(header::CONTENT_TYPE, "image/svg+xml")], page::ICON);
    let assets = Router::new().route("/style.css", get(styles)).route("/icon.svg", get(icon));
    VIEWS.into_iter().fold(assets, |router, (path, show)| {
        router.route(path, get(move |State(query), request| visit(query, request, path, show)))
    })
}

pub fn not_found() -> Response {
    bare_failure(Fault { status: StatusCode::NOT_FOUND, message: "there is no page at this address".into() })
}

async fn visit(query: Arc<Query>, request: Request, path: &'static str, show: Show) -> Response {
    let (here, origin) = (Address::parse(path, request.uri().query()), origin(&request));
    let answer = blocking(move || {
        let versions = versions(&query.days()?);
        let damage = query.known_damage();
        let refused =
            query.refusals(&Filter { since: Some(Utc::now() - WARN_OF_REFUSALS), ..Filter::default() })?;
        let frame = Frame {
            here: &here,
            versions: &versions,
            kinds: query.detectors.kinds(),
            damage: &damage,
            refused: &refused,
        };
        let has_refusals_to_show = path == "/doctor" && !refused.is_empty();
        let reply = if versions.is_empty() && here.get("id").is_none() && !has_refusals_to_show {
            Ok(Reply::View(page::welcome(&origin)))
        } else {
            show(&Visit { query: &query, here: &here, versions: &versions })
        };
        Ok(match reply {
            Ok(Reply::View(view)) => guarded(Html(frame.around(view))),
            Ok(Reply::Text(text)) => guarded(text),
            Ok(Reply::Elsewhere(address)) => Redirect::to(&address.to_string()).into_response(),
            Err(error) => failure(&frame, error.into()),
        })
    });
    answer.await.unwrap_or_else(bare_failure)
}

/// A failure page that needs nothing from the store.
fn bare_failure(fault: Fault) -> Response {
    failure(&Frame { here: &Address::of(""), versions: &[], kinds: &[], damage: &[], refused: &[] }, fault)
}

/// It keeps the view's form, so that a mistyped filter can be mended in place.
fn failure(frame: &Frame, Fault { status, message }: Fault) -> Response {
    let title = match status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::BAD_REQUEST => "That cannot be shown",
        _ => "The store could not be read",
    };
    guarded((status, Html(frame.around(page::notice(title, &message)))))
}

fn guarded(body: impl IntoResponse) -> Response {
    ([(header::CONTENT_SECURITY_POLICY, POLICY)], body).into_response()
}

/// How the reader reached this server, which is how an agent can reach it too.
fn origin(request: &Request) -> String {
    let header = |name: &str| request.headers().get(name)?.to_str().ok();
    let secure = header("x-forwarded-proto").or(request.uri().scheme_str()) == Some("https");
    let host = request.uri().authority().map(|authority| authority.as_str()).or(header("host"));
    // It goes into a line to paste into a shell.
    let host = host.filter(|host| host.chars().all(|c| c.is_ascii_alphanumeric() || "._-:[]".contains(c)));
    format!("http{}://{}", if secure { "s" } else { "" }, host.unwrap_or("localhost:4318"))
}
