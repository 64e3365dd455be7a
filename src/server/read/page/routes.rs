//! The page's routes, and what every answer from them carries.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::MethodFilter;
use axum::{Extension, Json};
use chrono::{TimeDelta, Utc};

use super::rankings::Rankings;
use super::request::{ViewRequest, ViewResponse, as_understood};
use super::{comparisons, problems, runs, search, summaries};
use crate::query::{Filter, QueryError};
use crate::render::page::{self, Address, PageShell, assets};
use crate::server::access::{MayReview, Permission};
use crate::server::error::{ErrorResponse, blocking};
use crate::server::routes::RouteBuilder;
use crate::service::{Service, VersionList};

/// Only our own script runs, and nothing loads from elsewhere.
const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; img-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// For so long after a refusal, every view tells of it.
const WARN_OF_REFUSALS: TimeDelta = TimeDelta::days(7);

type ViewHandler = fn(&ViewRequest) -> Result<ViewResponse>;

const VIEWS: [(&str, ViewHandler); 16] = [
    ("/", problems::overview),
    ("/finding", problems::finding),
    ("/search", search::search),
    ("/runs", runs::list),
    ("/runs.csv", runs::csv),
    ("/run", runs::run),
    ("/next", runs::neighbour),
    ("/previous", runs::neighbour),
    ("/text", runs::text),
    ("/compare", comparisons::compare),
    ("/task", comparisons::task),
    ("/pair", comparisons::pair),
    ("/stats", summaries::stats),
    ("/stats.csv", summaries::stats),
    ("/report", summaries::report),
    ("/doctor", summaries::doctor),
];

/// Who asks, and by which address they reached this server.
struct Reader {
    origin: String,
    may_review: bool,
}

pub fn add_routes(routes: &mut RouteBuilder) {
    let file =
        |content_type, content: String| async move || ([(header::CONTENT_TYPE, content_type)], content);
    routes.add(Permission::Read, MethodFilter::GET, "/style.css", file("text/css", assets::stylesheet()));
    routes.add(Permission::Read, MethodFilter::GET, "/script.js", file("text/javascript", assets::script()));
    routes.add(Permission::Read, MethodFilter::GET, "/icon.svg", file("image/svg+xml", assets::ICON.into()));
    routes.add(
        Permission::Read,
        MethodFilter::GET,
        "/stamp",
        async |Extension(service): Extension<Service>| {
            blocking(move || service.stamp()).await.map_err(bare_failure)
        },
    );
    routes.add(
        Permission::Read,
        MethodFilter::GET,
        "/suggest",
        async |Extension(service): Extension<Service>, uri: Uri| {
            let here = Address::parse("/suggest", uri.query());
            blocking(move || search::suggestions(&service, &here)).await.map(Json).map_err(bare_failure)
        },
    );

    let rankings = Arc::new(Rankings::default());
    for (path, view) in VIEWS {
        let rankings = rankings.clone();
        let handler = async move |Extension(service): Extension<Service>,
                                  Extension(MayReview(may_review)),
                                  request: Request| {
            let asked = Address::parse(path, request.uri().query());
            let reader = Reader { origin: origin(request.uri(), request.headers()), may_review };
            blocking(move || show(view, &service, &asked, &reader, &rankings))
                .await
                .unwrap_or_else(bare_failure)
        };
        routes.add(Permission::Read, MethodFilter::GET, path, handler);
    }
}

pub fn not_found() -> Response {
    let message = "there is no page at this address".into();
    bare_failure(ErrorResponse { status: StatusCode::NOT_FOUND, message })
}

/// Blocks. It fails only if the page's shell cannot be made; a view's failure is shown inside that.
fn show(
    view: ViewHandler,
    service: &Service,
    asked: &Address,
    reader: &Reader,
    rankings: &Rankings,
) -> Result<Response> {
    let stamp = &service.stamp()?;
    let versions = &service.versions(&Filter::default())?;
    let refused =
        &service.refusals(&Filter { since: Some(Utc::now() - WARN_OF_REFUSALS), ..Filter::default() })?;
    let here = &as_understood(asked);
    let shell = PageShell { here, versions, damage: &service.known_damage(), refused, stamp };
    let request = ViewRequest { service, here, versions, stamp, rankings, may_review: reader.may_review };

    let has_refusals_to_show = here.path() == "/doctor" && !refused.is_empty();
    let response = if versions.versions.is_empty() && here.get("id").is_none() && !has_refusals_to_show {
        Ok(page::welcome(&reader.origin, &request.store(), &service.arrivals()?).into())
    } else {
        view(&request)
    };
    Ok(match response {
        Ok(ViewResponse::Html(view)) => with_policy(Html(shell.around(view))),
        Ok(ViewResponse::Text(text)) => with_policy(text),
        Ok(ViewResponse::Csv(bytes)) => {
            let file_name = format!("attachment; filename=\"{}\"", here.path().trim_start_matches('/'));
            let headers = [
                (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
                (header::CONTENT_DISPOSITION, &file_name),
            ];
            with_policy((headers, bytes))
        }
        Ok(ViewResponse::Redirect(address)) => Redirect::to(&address.to_string()).into_response(),
        Err(error) if error.is::<QueryError>() => {
            let ErrorResponse { status, message } = error.into();
            with_policy((status, Html(shell.around(page::query_error(here, &message)))))
        }
        Err(error) => failure(&shell, error.into()),
    })
}

/// A failure page that needs nothing from the store.
pub fn bare_failure(error: ErrorResponse) -> Response {
    let here = &Address::of("");
    failure(
        &PageShell { here, versions: &VersionList::default(), damage: &[], refused: &[], stamp: "" },
        error,
    )
}

/// It keeps the search form, so that a mistyped filter can be mended in place.
fn failure(shell: &PageShell, error: ErrorResponse) -> Response {
    let title = match error.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::BAD_REQUEST => "That cannot be done",
        _ => "The store could not be used",
    };
    // Only what was not found may be in a wider selection.
    let selection = if error.status == StatusCode::NOT_FOUND { shell.here } else { &Address::of("") };
    with_policy((error.status, Html(shell.around(page::notice(selection, title, &error.message)))))
}

fn with_policy(body: impl IntoResponse) -> Response {
    ([(header::CONTENT_SECURITY_POLICY, POLICY)], body).into_response()
}

/// Whether the reader came by HTTPS, perhaps to a proxy.
pub fn is_secure(uri: &Uri, headers: &HeaderMap) -> bool {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    header("x-forwarded-proto").or(uri.scheme_str()) == Some("https")
        || header("origin").is_some_and(|origin| origin.starts_with("https:"))
}

/// How the reader reached this server, which is how an agent can reach it too.
fn origin(uri: &Uri, headers: &HeaderMap) -> String {
    let host =
        uri.authority().map(|authority| authority.as_str()).or_else(|| headers.get("host")?.to_str().ok());
    // It goes into a line to paste into a shell.
    let host = host.filter(|host| host.chars().all(|c| c.is_ascii_alphanumeric() || "._-:[]".contains(c)));
    format!("http{}://{}", if is_secure(uri, headers) { "s" } else { "" }, host.unwrap_or("localhost:4318"))
}
