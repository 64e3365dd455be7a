//! What happens between a request's arrival and its route's handler.
//!
//! 1. The caller must have the route's permission.
//! 2. The body is read, so that a client that sends slowly holds up nobody else.
//! 3. The request waits for a slot. Pages and APIs share a few; scrapes and writes each have their own, so
//!    neither waits behind pages.
//! 4. The handler runs, and keeps the slot until it is done.
//!
//! If a reader's client goes away during step 3, its request leaves the queue. During step 4, the handler's service
//! is cancelled, and stops before its next read of the store.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::access::{Access, MayReview, Permission};
use super::error::ErrorResponse;
use super::peer::Peer;
use crate::collector::{Collector, Reason, Refusal, is_grpc};
use crate::service::{Cancellation, QuestionError, Service};

/// Reading analyses the store, so only a few do it at once, and leave threads and memory to the collector.
pub const READ_SLOTS: usize = 4;
const SCRAPE_SLOTS: usize = 2;
const WRITE_SLOTS: usize = 4;

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_WAIT: Duration = Duration::from_secs(10);

/// Keep other sites from framing or embedding an answer, and caches from keeping one.
const PROTECTIVE_HEADERS: [(&str, &str); 5] = [
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub struct Admission {
    pub access: Access,
    /// It words and counts refusals.
    collector: Arc<Collector>,
    read_slots: Arc<Semaphore>,
    scrape_slots: Arc<Semaphore>,
    write_slots: Arc<Semaphore>,
}

impl Admission {
    pub fn new(access: Access, collector: Arc<Collector>) -> Self {
        Self {
            access,
            collector,
            read_slots: Arc::new(Semaphore::new(READ_SLOTS)),
            scrape_slots: Arc::new(Semaphore::new(SCRAPE_SLOTS)),
            write_slots: Arc::new(Semaphore::new(WRITE_SLOTS)),
        }
    }

    /// The request must carry its `Arc<Peer>` as an extension.
    pub async fn admit(
        self: Arc<Self>,
        permission: Permission,
        service: Option<Service>,
        request: Request,
        handler: Next,
    ) -> Response {
        let Some(peer) = request.extensions().get::<Arc<Peer>>().cloned() else {
            return StatusCode::INTERNAL_SERVER_ERROR.into_response();
        };
        let mut allowed = self.access.check(permission, &request);
        if allowed.is_ok() && matches!(permission, Permission::Read | Permission::Review) {
            allowed = self.access.check_user(&peer).await;
        }
        if let Err(refusal) = allowed {
            return self.collector.refuse(request, refusal);
        }

        let (head, mut body) = request.into_parts();
        let body = match read_body(&mut body).await {
            Ok(body) => body,
            Err(_) if is_grpc(&head.headers) => {
                return tonic::Status::invalid_argument("the request is cut off, too slow, or over 1 MiB")
                    .into_http();
            }
            Err(refusal) if permission == Permission::Write => {
                return self.collector.refuse(Request::from_parts(head, body), refusal);
            }
            // An export to a wrong path must still get its 404. A route that needs a body refuses an empty one.
            Err(_) => Body::empty(),
        };
        let mut request = Request::from_parts(head, body);

        if permission == Permission::Read {
            let may_review = MayReview(self.access.may_review(&request));
            request.extensions_mut().insert(may_review);
        }

        let mut response = if matches!(permission, Permission::Write | Permission::Review) {
            if let Some(service) = service {
                request.extensions_mut().insert(service);
            }
            self.run_in_slot(permission, request, handler).await
        } else {
            let cancellation = CancelOnDrop(Cancellation::default());
            if let Some(service) = service {
                request.extensions_mut().insert(service.cancelled_by(cancellation.0.clone()));
            }
            // When an HTTP/2 client goes away, hyper drops this future, which has the same effect.
            tokio::select! {
                response = self.run_in_slot(permission, request, handler) => response,
                () = peer.hung_up() => {
                    let error = ErrorResponse::from(anyhow::Error::from(QuestionError::Cancelled));
                    (error.status, error.message).into_response()
                }
            }
        };
        for (name, value) in PROTECTIVE_HEADERS {
            response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
        }
        response
    }

    async fn run_in_slot(&self, permission: Permission, request: Request, handler: Next) -> Response {
        let slots = match permission {
            Permission::Read => &self.read_slots,
            Permission::Scrape => &self.scrape_slots,
            Permission::Write | Permission::Review => &self.write_slots,
        };
        let slot = slots.clone().acquire_owned().await;
        // A task of its own keeps the slot until the work has really stopped, even if this future is dropped.
        let work = tokio::spawn(async move {
            let _slot = slot;
            handler.run(request).await
        });
        work.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
    }
}

async fn read_body(body: &mut Body) -> Result<Body, Refusal> {
    match timeout(BODY_WAIT, Limited::new(body, MAX_BODY_BYTES).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes().into()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(Refusal::new(Reason::TooLarge, "a request to this path may be 1 MiB; send smaller lists"))
        }
        Ok(Err(_)) => Err(Refusal::new(Reason::Malformed, "the body was cut short")),
        Err(_) => Err(Refusal::too_slow()),
    }
}

struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
