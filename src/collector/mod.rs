//! The OTLP services and their limits.
//!
//! gRPC and HTTP share one path: read the body within a budget, then inflate, decode and store it
//! on a thread that may block. tonic writes the gRPC replies, but its server does not read the
//! requests: it cannot bound the bytes of all requests together, loses a batch to one bad string,
//! and calls an oversized request retryable.

mod body;
mod call;
mod counters;
mod inflate;
mod lane;
mod reply;
mod status;
mod work;

use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::http::Method;
use axum::response::Response;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use self::body::{Received, Room};
use self::call::{Call, Encoding};
pub use self::call::{Endpoint, is_grpc};
use self::counters::Counts;
use self::inflate::Compression;
use self::lane::Lane;
pub use self::status::{Reason, Refusal};
use self::work::Worker;
use crate::ingest::{Ingest, Receipt};
use crate::otlp::Signal;

/// The largest request, as sent and once inflated.
const MAX_REQUEST_BYTES: usize = 64 << 20;

/// The inflated bytes being decoded and stored at once: one largest request, and room beside it.
const WORK_BYTES: usize = 96 << 20;

/// The least that a request counts for, which bounds the threads that wait for a sync.
const MIN_WORK_BYTES: usize = 4 << 20;

/// Well inside the 10 s after which SDKs give up, so that they can still retry.
const WORK_WAIT: Duration = Duration::from_secs(5);

pub struct Collector {
    worker: Worker,
    room: Room,
    lane: Lane,
    work: Arc<Semaphore>,
}

impl Collector {
    pub fn new(ingest: Arc<Ingest>) -> Self {
        let worker = Worker { ingest, counters: Arc::default() };
        let (lane, work) = (Lane::start(worker.clone()), Arc::new(Semaphore::new(WORK_BYTES)));
        Self { worker, room: Room::new(), lane, work }
    }

    /// Answers an export request. Success means that its valid spans are on disk.
    pub async fn export(&self, endpoint: Endpoint, request: Request) -> Response {
        let call = match Call::new(endpoint, &request) {
            Ok(call) => call,
            Err(refusal) => return self.refuse_export(endpoint, request, refusal),
        };
        let stored = match self.room.receive(request.into_body(), call.max_body_bytes()).await {
            Ok(received) => self.store(call, received).await,
            Err(refusal) => Err(refusal),
        };
        match stored {
            Ok(receipt) => reply::success(call.encoding, &receipt),
            Err(refusal) => {
                self.note_loss(endpoint, &refusal);
                self.failure(call.encoding, &refusal)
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

    /// Metrics would have been thrown away anyway.
    fn note_loss(&self, endpoint: Endpoint, refusal: &Refusal) {
        if let Some(cause) =
            refusal.reason.lasting_cause().filter(|_| endpoint.signal != Some(Signal::Metrics))
        {
            self.worker.ingest.note_refused(cause, 1);
        }
    }

    /// Turns down a request that has not been read, in its own protocol.
    pub fn refuse(&self, request: Request, refusal: Refusal) -> Response {
        let encoding = Encoding::of(request.headers()).unwrap_or(Encoding::Json);
        // A client that waits for leave to send has nothing under way.
        if !request.headers().contains_key(axum::http::header::EXPECT) {
            body::discard(request.into_body());
        }
        self.failure(encoding, &refusal)
    }

    pub fn counts(&self) -> Counts {
        self.worker.counters.counts()
    }

    /// The bytes of the requests that are being received or stored.
    pub fn queued_bytes(&self) -> usize {
        self.room.used_bytes()
    }

    fn failure(&self, encoding: Encoding, refusal: &Refusal) -> Response {
        self.worker.counters.refused(refusal);
        reply::failure(encoding, refusal)
    }

    async fn store(&self, call: Call, received: Received) -> Result<Receipt, Refusal> {
        if call.signal == Some(Signal::Metrics) {
            return Ok(Receipt::default());
        }
        let received = Arc::new(received);
        let is_small = received.bytes.len() <= lane::MAX_BYTES;
        if let Some(answer) = is_small.then(|| self.lane.offer(call, received.clone())).flatten() {
            match timeout(WORK_WAIT, answer).await.ok().and_then(Result::ok).ok_or_else(Refusal::busy)? {
                Err(refusal) if refusal.reason == Reason::TooLarge => {}
                stored => return stored,
            }
        }
        self.store_on_own_thread(call, received).await
    }

    /// A request waits its turn holding no share of the work budget, so none can block another for
    /// good. The inflated size is a guess; past it, the request queues again for the largest size.
    async fn store_on_own_thread(&self, call: Call, received: Arc<Received>) -> Result<Receipt, Refusal> {
        let (compression, message) = call.message(&received.bytes)?;
        let growth = if compression == Compression::None { 1 } else { 16 };
        let mut size = message.len().saturating_mul(growth).clamp(MIN_WORK_BYTES, MAX_REQUEST_BYTES);
        loop {
            let turn = timeout(WORK_WAIT, self.work.clone().acquire_many_owned(size as u32));
            let share = turn.await.ok().and_then(Result::ok).ok_or_else(Refusal::busy)?;
            let (worker, received) = (self.worker.clone(), received.clone());
            // The thread holds both budgets, since it works on after a sender has hung up.
            let work = tokio::task::spawn_blocking(move || {
                let _share = share;
                worker.commit(worker.stage(call, &received.bytes, size)?)
            });
            match work.await.map_err(|error| Refusal::unwritable(&error.into()))? {
                Err(refusal) if refusal.reason == Reason::TooLarge && size < MAX_REQUEST_BYTES => {
                    size = MAX_REQUEST_BYTES;
                }
                stored => return stored,
            }
        }
    }
}
