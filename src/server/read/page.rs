//! The page's routes, and what every answer from them carries.

use anyhow::Result;
use axum::Extension;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::MethodFilter;
use chrono::{TimeDelta, Utc};

use super::views::{self, ViewRequest, ViewResponse};
use crate::query::{Filter, QueryError};
use crate::render::html;
use crate::render::page::{self, Address, PageShell};
use crate::server::access::Permission;
use crate::server::error::{ErrorResponse, blocking};
use crate::server::routes::RouteBuilder;
use crate::service::{Service, VersionList};

/// No script runs, and nothing loads from elsewhere.
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// For so long after a refusal, every view tells of it.
const WARN_OF_REFUSALS: TimeDelta = TimeDelta::days(7);

type ViewHandler = fn(&ViewRequest) -> Result<ViewResponse>;

const VIEWS: [(&str, ViewHandler); 10] = [
    ("/", views::overview),
    ("/finding", views::finding),
    ("/runs", views::runs),
    ("/run", views::run),
    ("/text", views::text),
    ("/stats", views::stats),
    ("/compare", views::compare),
    ("/task", views::task),
    ("/report", views::report),
    ("/doctor", views::doctor),
];

pub fn add_routes(routes: &mut RouteBuilder) {
    let styles =
        async || ([(header::CONTENT_TYPE, "text/css")], [html::STYLESHEET, page::STYLESHEET].concat());
    let icon = async || ([(header::CONTENT_TYPE, "image/svg+xml")], page::ICON);
    routes.add(Permission::Read, MethodFilter::GET, "/style.css", styles);
    routes.add(Permission::Read, MethodFilter::GET, "/icon.svg", icon);
    for (path, view) in VIEWS {
        let handler = move |Extension(service): Extension<Service>, request: Request| {
            let here = Address::parse(path, request.uri().query());
            let origin = origin(&request);
            async move {
                blocking(move || show(view, &service, &here, &origin)).await.unwrap_or_else(bare_failure)
            }
        };
        routes.add(Permission::Read, MethodFilter::GET, path, handler);
    }
}

pub fn not_found() -> Response {
    let message = "there is no page at this address".into();
    bare_failure(ErrorResponse { status: StatusCode::NOT_FOUND, message })
}

/// Blocks. It fails only if the page's shell cannot be made; a view's failure is shown inside that.
fn show(view: ViewHandler, service: &Service, here: &Address, origin: &str) -> Result<Response> {
    let versions = service.versions(&Filter::default())?;
    let damage = service.known_damage();
    let refused =
        service.refusals(&Filter { since: Some(Utc::now() - WARN_OF_REFUSALS), ..Filter::default() })?;
    let shell =
        PageShell { here, versions: &versions, kinds: service.kinds(), damage: &damage, refused: &refused };

    let has_refusals_to_show = here.path() == "/doctor" && !refused.is_empty();
    let response = if versions.versions.is_empty() && here.get("id").is_none() && !has_refusals_to_show {
        Ok(ViewResponse::Html(page::welcome(origin)))
    } else {
        view(&ViewRequest { service, here, versions: &versions })
    };
    Ok(match response {
        Ok(ViewResponse::Html(view)) => with_policy(Html(shell.around(view))),
        Ok(ViewResponse::Text(text)) => with_policy(text),
        Ok(ViewResponse::Redirect(address)) => Redirect::to(&address.to_string()).into_response(),
        Err(error) if error.is::<QueryError>() => {
            let ErrorResponse { status, message } = error.into();
            with_policy((status, Html(shell.around(page::query_error(&message)))))
        }
        Err(error) => failure(&shell, error.into()),
    })
}

/// A failure page that needs nothing from the store.
fn bare_failure(error: ErrorResponse) -> Response {
    let here = &Address::of("");
    failure(
        &PageShell { here, versions: &VersionList::default(), kinds: &[], damage: &[], refused: &[] },
        error,
    )
}

/// It keeps the view's form, so that a mistyped filter can be mended in place.
fn failure(shell: &PageShell, error: ErrorResponse) -> Response {
    let title = match error.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::BAD_REQUEST => "That cannot be shown",
        _ => "The store could not be read",
    };
    with_policy((error.status, Html(shell.around(page::notice(title, &error.message)))))
}

fn with_policy(body: impl IntoResponse) -> Response {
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
