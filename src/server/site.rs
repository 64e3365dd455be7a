//! Sends each request to the collector or to the reading routes, once it may go there.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tower::ServiceExt;

use super::access::{Access, Purpose};
use super::connections::Connections;
use super::{health, read};
use crate::collector::{Collector, Endpoint, is_grpc};
use crate::ingest::Ingest;
use crate::query::Query;

/// Reading analyses the store, so readers take turns and leave threads and memory to the collector.
const READERS: usize = 4;

const MAX_QUESTION_BYTES: usize = 1 << 20;
const QUESTION_WAIT: Duration = Duration::from_secs(10);

/// Keep other sites from framing or embedding an answer, and caches from keeping one.
const READING_HEADERS: [(&str, &str); 5] = [
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Site {
    pub(super) connections: Arc<Connections>,
    ingest: Arc<Ingest>,
    collector: Arc<Collector>,
    access: Access,
    reading: Router,
    readers: Arc<Semaphore>,
}

impl Site {
    /// Without a query it only collects.
    pub fn new(ingest: Arc<Ingest>, query: Option<Query>, access: Access) -> Self {
        let (collector, connections) =
            (Arc::new(Collector::new(ingest.clone())), Arc::new(Connections::new()));
        let reading = query.map_or_else(Router::new, |query| {
            let sources = health::Sources {
                ingest: ingest.clone(),
                collector: collector.clone(),
                connections: connections.clone(),
                query: query.clone(),
            };
            health::routes(sources).merge(read::routes(query))
        });
        Self { connections, ingest, collector, access, reading, readers: Arc::new(Semaphore::new(READERS)) }
    }

    pub(super) async fn answer(&self, request: Request) -> Response {
        if request.uri().path() == "/healthz" {
            return health::readiness(&self.ingest).into_response();
        }
        let endpoint = Endpoint::of(&request);
        let purpose = if endpoint.is_some() { Purpose::Send } else { Purpose::Read };
        match (self.access.check(purpose, &request), endpoint) {
            (Err(refusal), _) => self.collector.refuse(request, refusal),
            (Ok(()), Some(endpoint)) => self.collector.export(endpoint, request).await,
            (Ok(()), None) => self.read(request).await,
        }
    }

    async fn read(&self, request: Request) -> Response {
        let by_grpc = is_grpc(request.headers());
        // A question that comes slowly must not hold a turn. Without its body, the route refuses it.
        let (head, body) = request.into_parts();
        let body = timeout(QUESTION_WAIT, axum::body::to_bytes(body, MAX_QUESTION_BYTES)).await;
        let request =
            Request::from_parts(head, Body::from(body.ok().and_then(Result::ok).unwrap_or_default()));
        let turn = self.readers.clone().acquire_owned().await;
        let answer = self.reading.clone().oneshot(request);
        // A task of its own keeps the turn until the work is done, even if the reader hangs up.
        let answered = tokio::spawn(async move {
            let _turn = turn;
            answer.await
        });
        let Ok(Ok(mut response)) = answered.await else {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        };
        if by_grpc && response.status() == StatusCode::NOT_FOUND {
            return tonic::Status::unimplemented("there is no such service").into_http();
        }
        for (name, value) in READING_HEADERS {
            response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
        }
        response
    }
}
