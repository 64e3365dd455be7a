//! Sends each request to the collector or to the reading routes, once it may go there.

use std::sync::{Arc, PoisonError, RwLock};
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
use super::peer::Peer;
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
    reading: RwLock<Router>,
    readers: Arc<Semaphore>,
}

impl Site {
    /// It only collects, until it is given a query.
    pub fn new(ingest: Arc<Ingest>, access: Access) -> Self {
        Self {
            connections: Arc::new(Connections::new()),
            collector: Arc::new(Collector::new(ingest.clone())),
            ingest,
            access,
            reading: RwLock::default(),
            readers: Arc::new(Semaphore::new(READERS)),
        }
    }

    /// Answers readers from this query, in place of any earlier one.
    pub fn read_through(&self, query: Query) {
        let sources = health::Sources {
            ingest: self.ingest.clone(),
            collector: self.collector.clone(),
            connections: self.connections.clone(),
            query: query.clone(),
        };
        *self.reading.write().unwrap_or_else(PoisonError::into_inner) =
            health::routes(sources).merge(read::routes(query));
    }

    pub(super) async fn answer(&self, request: Request, peer: &Peer) -> Response {
        if request.uri().path() == "/healthz" {
            return health::readiness(&self.ingest).into_response();
        }
        if let Some(endpoint) = Endpoint::of(&request) {
            return match self.access.check(Purpose::Send, &request) {
                Ok(()) => self.collector.export(endpoint, request).await,
                Err(refusal) => self.collector.refuse_export(endpoint, request, refusal),
            };
        }
        let mut allowed = self.access.check(Purpose::Read, &request);
        // The figures hold no content, and Prometheus runs as a user of its own.
        if allowed.is_ok() && request.uri().path() != "/metrics" {
            allowed = self.access.check_user(peer).await;
        }
        match allowed {
            Ok(()) => self.read(request).await,
            Err(refusal) => self.collector.refuse(request, refusal),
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
        let answer = self.reading.read().unwrap_or_else(PoisonError::into_inner).clone().oneshot(request);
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
