//! The JSON API.

use std::sync::Arc;

use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use serde_json::json;

use super::question;
use crate::query::Query;
use crate::render::document;
use crate::render::page::Address;
use crate::server::fault::{Fault, blocking};
use crate::server::proto::*;
use crate::server::question::Question;

type Endpoint = (&'static str, MethodRouter<Arc<Query>>);

fn endpoints() -> [Endpoint; 9] {
    [
        ("/api/v1/findings", get(ask::<ListFindingsRequest>)),
        ("/api/v1/findings/{id}", get(ask::<GetFindingRequest>)),
        ("/api/v1/runs", get(ask::<ListRunsRequest>)),
        ("/api/v1/runs/{id}", get(ask::<GetRunRequest>)),
        ("/api/v1/versions", get(ask::<ListVersionsRequest>)),
        ("/api/v1/compare", get(ask::<CompareRequest>)),
        ("/api/v1/report", get(ask::<GetReportRequest>)),
        ("/api/v1/doctor", get(ask::<DiagnoseRequest>)),
        ("/api/v1/query.proto", get(async || include_str!("../../../proto/query.proto"))),
    ]
}

pub fn routes() -> Router<Arc<Query>> {
    let read_only = async || error(StatusCode::METHOD_NOT_ALLOWED, "the API is read-only; use GET");
    let add = |router: Router<_>, (path, handler): Endpoint| router.route(path, handler.fallback(read_only));
    endpoints().into_iter().fold(Router::new(), add)
}

pub fn not_found() -> Response {
    let paths = endpoints().map(|(path, _)| path).join(", ");
    error(StatusCode::NOT_FOUND, &format!("there is no such endpoint; there are {paths}"))
}

async fn ask<Q: Question>(
    State(query): State<Arc<Query>>,
    id: Result<Option<Path<String>>, PathRejection>,
    uri: Uri,
) -> Response {
    let mut address = Address::parse("/", uri.query());
    match id {
        Ok(Some(Path(id))) => address = address.with("id", id),
        Ok(None) => {}
        Err(refusal) => return error(StatusCode::BAD_REQUEST, &refusal.body_text()),
    }
    match blocking(move || Ok(question::<Q>(&address)?.answer(&query)?.to_string() + "\n")).await {
        Ok(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
        Err(Fault { status, message }) => error(status, &message),
    }
}

fn error(status: StatusCode, message: &str) -> Response {
    (status, Json(document(json!({ "error": message })))).into_response()
}
