//! The OTLP services and their limits.
//!
//! gRPC and HTTP share one path: read the body within a budget, then inflate, decode and store it
//! on a thread that may block. Only a request over 64 MiB is stored as it arrives.
//!
//! tonic writes the gRPC replies, but its server does not read the requests: it cannot bound the
//! bytes of all requests together, loses a batch to one bad string, and calls an oversized request retryable.

mod body;
mod counters;
mod inflate;
mod large_requests;
mod limits;
mod reply;
mod request;
mod small_requests;
mod status;
mod work;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::Method;
use axum::response::Response;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use self::body::{BodyBudget, ReceivedBody};
use self::counters::CollectorCounts;
use self::inflate::Compression;
use self::large_requests::LargeRequests;
use self::limits::{MAX_HELD_BYTES, WORK_WAIT};
use self::request::{Encoding, RequestFormat};
pub use self::request::{Endpoint, is_grpc};
use self::small_requests::SmallRequestQueue;
pub use self::status::{Reason, Refusal};
use self::work::Worker;
use crate::ingest::{Ingest, Receipt};
use crate::otlp::Signal;

/// The inflated bytes being decoded and stored at once: one of the largest that are held whole, and room beside it.
const WORK_BYTES: usize = 96 << 20;

/// The least that a request counts for, which bounds the threads that wait for a sync.
const MIN_WORK_BYTES: usize = 4 << 20;

/// A compressed request is first taken to inflate to this many times its size.
const USUAL_INFLATION: usize = 16;

pub struct Collector {
    worker: Worker,
    body_budget: BodyBudget,
    small_requests: SmallRequestQueue,
    large_requests: LargeRequests,
    /// One permit for each of [`WORK_BYTES`].
    work_budget: Arc<Semaphore>,
}

impl Collector {
    pub fn new(ingest: Arc<Ingest>) -> Self {
        let worker = Worker { ingest, counters: Arc::default() };
        Self {
            small_requests: SmallRequestQueue::start(worker.clone()),
            large_requests: LargeRequests::new(worker.clone()),
            worker,
            body_budget: BodyBudget::new(),
            work_budget: Arc::new(Semaphore::new(WORK_BYTES)),
        }
    }

    /// Answers an export request. Success means that its valid spans are on disk.
    pub async fn export(&self, endpoint: Endpoint, request: Request) -> Response {
        let format = match RequestFormat::new(endpoint, &request) {
            Ok(format) => format,
            Err(refusal) => return self.refuse_export(endpoint, request, refusal),
        };
        let mut body = request.into_body();
        let stored = match self.body_budget.receive(&mut body, format).await {
            Ok(received) => self.store(format, received, body).await,
            Err(refusal) => Err(refusal),
        };
        match stored {
            Ok(receipt) => reply::success(format.encoding, &receipt),
            Err(refusal) => {
                self.note_loss(endpoint, &refusal);
                self.failure(format.encoding, &refusal)
            }
        }
    }

    /// As [`Self::refuse`], for a request to an endpoint that takes telemetry.
    pub fn refuse_export(&self, endpoint: Endpoint, request: Request, refusal: Refusal) -> Response {
        if request.method() == Method::POST {
            self.note_loss(endpoint, &refusal);
        }
        self.refuse(request, refusal)
    }

    /// Counts a request that its sender will drop. Metrics are no loss, since they would have been thrown away anyway.
    fn note_loss(&self, endpoint: Endpoint, refusal: &Refusal) {
        if endpoint.signal != Some(Signal::Metrics)
            && let Some(cause) = refusal.reason.lasting_cause()
        {
            self.worker.ingest.note_refused(cause, 1);
        }
    }

    /// Turns down a request that has not been read, in its own protocol.
    pub fn refuse(&self, request: Request, refusal: Refusal) -> Response {
        let encoding = Encoding::of(request.headers()).unwrap_or(Encoding::Json);
        // A client that sent `Expect: 100-continue` has not begun its body.
        if !request.headers().contains_key(axum::http::header::EXPECT) {
            body::discard(request.into_body());
        }
        self.failure(encoding, &refusal)
    }

    /// Counts and logs a refusal that a route words itself.
    pub fn count_refusal(&self, refusal: &Refusal) {
        self.worker.counters.refused(refusal);
    }

    pub fn counts(&self) -> CollectorCounts {
        self.worker.counters.counts()
    }

    /// The bytes of the requests that are being received or stored.
    pub fn queued_bytes(&self) -> usize {
        self.body_budget.used_bytes()
    }

    fn failure(&self, encoding: Encoding, refusal: &Refusal) -> Response {
        self.count_refusal(refusal);
        reply::failure(encoding, refusal)
    }

    /// `rest` is what is still to come of a large body.
    async fn store(
        &self,
        format: RequestFormat,
        received: ReceivedBody,
        rest: Body,
    ) -> Result<Receipt, Refusal> {
        if format.signal == Some(Signal::Metrics) {
            body::discard(rest);
            return Ok(Receipt::default());
        }
        let received = Arc::new(received);
        if received.is_large {
            return self.large_requests.store(format, received, rest).await;
        }
        if received.bytes.len() <= small_requests::MAX_BYTES
            && let Some(answer) = self.small_requests.offer(format, received.clone())
        {
            let Ok(Ok(stored)) = timeout(WORK_WAIT, answer).await else { return Err(Refusal::busy()) };
            if let Some(receipt) = stored? {
                return Ok(receipt);
            }
        }
        match self.store_on_own_thread(format, received.clone()).await? {
            Some(receipt) => Ok(receipt),
            None => self.large_requests.store(format, received, Body::empty()).await,
        }
    }

    /// A request takes its inflated size from the work budget, all at once, so that no two can each hold what the
    /// other waits for. That size is a guess. A request that outgrows it gives it back, and queues for the largest size.
    /// `None` when it outgrows that too.
    async fn store_on_own_thread(
        &self,
        format: RequestFormat,
        received: Arc<ReceivedBody>,
    ) -> Result<Option<Receipt>, Refusal> {
        let (compression, message) = format.message(&received.bytes)?;
        let growth = if compression == Compression::None { 1 } else { USUAL_INFLATION };
        let mut size = message.len().saturating_mul(growth).clamp(MIN_WORK_BYTES, MAX_HELD_BYTES);
        loop {
            let turn = timeout(WORK_WAIT, self.work_budget.clone().acquire_many_owned(size as u32));
            let Ok(Ok(permit)) = turn.await else { return Err(Refusal::busy()) };
            let worker = self.worker.clone();
            let received = received.clone();
            // The thread holds both budgets, since it works on after a sender has hung up.
            let work = tokio::task::spawn_blocking(move || {
                let _permit = permit;
                worker.stage(format, &received.bytes, size)?.map(|staged| worker.commit(staged)).transpose()
            });
            match work.await.map_err(|error| Refusal::unwritable(&error.into()))? {
                Ok(None) if size < MAX_HELD_BYTES => size = MAX_HELD_BYTES,
                stored => return stored,
            }
        }
    }
}
