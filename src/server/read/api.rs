//! The JSON API.

use axum::extract::Path;
use axum::extract::rejection::PathRejection;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::MethodFilter;
use axum::{Extension, Json};
use serde_json::json;

use super::parameters;
use crate::render::document;
use crate::render::page::Address;
use crate::server::access::Permission;
use crate::server::error::{ErrorResponse, blocking};
use crate::server::proto::{
    CompareRequest, DiagnoseRequest, GetFindingRequest, GetReportRequest, GetRunRequest, GetStatsRequest,
    ListFindingsRequest, ListRunsRequest, ListVersionsRequest,
};
use crate::server::requests::ApiRequest;
use crate::server::routes::RouteBuilder;
use crate::service::Service;

/// Reads a request from an address, asks the service, and gives the answer as JSON.
type ApiEndpoint = fn(&Address, &Service) -> anyhow::Result<String>;

const ENDPOINTS: [(&str, ApiEndpoint); 9] = [
    ("/api/v1/findings", ask::<ListFindingsRequest>),
    ("/api/v1/findings/{id}", ask::<GetFindingRequest>),
    ("/api/v1/runs", ask::<ListRunsRequest>),
    ("/api/v1/runs/{id}", ask::<GetRunRequest>),
    ("/api/v1/versions", ask::<ListVersionsRequest>),
    ("/api/v1/stats", ask::<GetStatsRequest>),
    ("/api/v1/compare", ask::<CompareRequest>),
    ("/api/v1/report", ask::<GetReportRequest>),
    ("/api/v1/doctor", ask::<DiagnoseRequest>),
];

const SCHEMA_PATH: &str = "/api/v1/query.proto";

pub fn add_routes(routes: &mut RouteBuilder) {
    for (path, endpoint) in ENDPOINTS {
        let handler = move |Extension(service), id, uri| answer(endpoint, service, id, uri);
        routes.add(Permission::Read, MethodFilter::GET, path, handler);
    }
    let schema = async || include_str!("../../../proto/query.proto");
    routes.add(Permission::Read, MethodFilter::GET, SCHEMA_PATH, schema);
}

pub fn not_found() -> Response {
    let paths = ENDPOINTS.map(|(path, _)| path).join(", ");
    error(StatusCode::NOT_FOUND, &format!("there is no such endpoint; there are {paths}, {SCHEMA_PATH}"))
}

pub fn wrong_method() -> Response {
    error(StatusCode::METHOD_NOT_ALLOWED, "the API is read-only; use GET")
}

async fn answer(
    endpoint: ApiEndpoint,
    service: Service,
    id_in_path: Result<Option<Path<String>>, PathRejection>,
    uri: Uri,
) -> Response {
    let mut address = Address::parse("/", uri.query());
    match id_in_path {
        Ok(Some(Path(id))) => address = address.with("id", id),
        Ok(None) => {}
        Err(rejection) => return error(StatusCode::BAD_REQUEST, &rejection.body_text()),
    }
    match blocking(move || endpoint(&address, &service)).await {
        Ok(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Err(ErrorResponse { status, message }) => error(status, &message),
    }
}

fn ask<R: ApiRequest>(address: &Address, service: &Service) -> anyhow::Result<String> {
    let answer = parameters::parse::<R>(address)?.ask(service)?;
    Ok(serde_json::to_string(&document(answer))? + "\n")
}

fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(document(json!({ "error": message })))).into_response()
}
