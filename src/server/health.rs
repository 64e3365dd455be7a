//! `/healthz`, and `/metrics`: the collector's own health, then the stored figures.

use axum::Router;
use axum::http::StatusCode;

use crate::ingest::Ingest;

#[derive(Clone)]
pub struct Sources {
    pub ingest: std::sync::Arc<Ingest>,
    pub collector: std::sync::Arc<crate::collector::Collector>,
    pub connections: std::sync::Arc<super::connections::Connections>,
    pub query: crate::query::Query,
}

pub fn readiness(ingest: &Ingest) -> (StatusCode, &'static str) {
    if ingest.health().writable {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the store cannot be written\n")
    }
}

pub fn routes(_sources: Sources) -> Router {
    Router::new()
}
