//! Everything that needs the reading token: the page, the JSON API and the gRPC query service.

mod api;
mod grpc;
mod grpc_answers;
mod page;
mod parameters;

use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};

pub use self::page::{bare_failure, is_secure};
use super::routes::RouteBuilder;

pub fn add_routes(routes: &mut RouteBuilder) {
    api::add_routes(routes);
    page::add_routes(routes);
    grpc::add_routes(routes);
}

pub async fn unknown_path(uri: Uri) -> Response {
    if is_of_the_api(&uri) { api::not_found() } else { page::not_found() }
}

pub async fn wrong_method(uri: Uri) -> Response {
    if is_of_the_api(&uri) { api::wrong_method() } else { StatusCode::METHOD_NOT_ALLOWED.into_response() }
}

fn is_of_the_api(uri: &Uri) -> bool {
    uri.path().split('/').nth(1) == Some("api")
}
