//! Reads request bodies within one budget for all of them.
//!
//! Bytes count as they arrive, not as they are announced, so a slow sender holds only what it has sent. Many slow senders
//! could still use up the budget and never finish. So a request that finds no room wakes the others, and each body that
//! has been arriving for over a second gives up. Its sender is told to try again.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::limits::MAX_HELD_BYTES;
use super::request::RequestFormat;
use super::status::{Reason, Refusal};

/// The bytes of all requests, from their arrival to their answer.
const QUEUE_BYTES: usize = 192 << 20;

/// How long a request waits for room before it is told to come back.
const BUDGET_WAIT: Duration = Duration::from_secs(3);

/// When room runs out, bodies that have been arriving for longer than this give theirs up.
const SLOW_AFTER: Duration = Duration::from_secs(1);

/// The longest pause within a body, and the longest time for all of it.
const MAX_PAUSE: Duration = Duration::from_secs(20);
const MAX_ARRIVAL: Duration = Duration::from_secs(120);

/// How long a refused body is read and thrown away.
const MAX_DISCARD: Duration = Duration::from_secs(10);

pub struct BodyBudget {
    /// One permit for each byte.
    free: Arc<Semaphore>,
    /// Signalled while a request waits for room.
    needed: Notify,
}

pub struct ReceivedBody {
    pub bytes: Vec<u8>,
    /// It is too large to hold, and `bytes` are only its start.
    pub is_large: bool,
    permit: Option<OwnedSemaphorePermit>,
}

impl ReceivedBody {
    /// Grows with what has come: a length that is merely announced must take no memory.
    fn push(&mut self, data: &[u8], permit: OwnedSemaphorePermit, at_most_to_come: usize) {
        let length = self.bytes.len() + data.len();
        if length > self.bytes.capacity() {
            // Growing copies the body, so a small one grows eightfold, and the usual request is copied once at most.
            let growth = if length < 1 << 20 { 8 } else { 2 };
            let ahead = length.saturating_mul(growth - 1).min(at_most_to_come);
            self.bytes.reserve_exact(data.len() + ahead);
        }
        self.bytes.extend_from_slice(data);
        match &mut self.permit {
            Some(held) => held.merge(permit),
            None => self.permit = Some(permit),
        }
    }
}

impl BodyBudget {
    pub fn new() -> Self {
        Self { free: Arc::new(Semaphore::new(QUEUE_BYTES)), needed: Notify::new() }
    }

    pub fn used_bytes(&self) -> usize {
        QUEUE_BYTES - self.free.available_permits()
    }

    /// Reads a body to its end, or until it turns out to be large.
    pub async fn receive(&self, body: &mut Body, format: RequestFormat) -> Result<ReceivedBody, Refusal> {
        let received = self.read(body, format).await;
        if received.as_ref().is_err_and(|refusal| refusal.reason != Reason::TooSlow) {
            discard(std::mem::take(body));
        }
        received
    }

    async fn read(&self, body: &mut Body, format: RequestFormat) -> Result<ReceivedBody, Refusal> {
        let started = Instant::now();
        let mut received = ReceivedBody { bytes: Vec::new(), is_large: false, permit: None };
        loop {
            let deadline = (Instant::now() + MAX_PAUSE).min(started + MAX_ARRIVAL);
            let frame = tokio::select! {
                biased;
                frame = timeout_at(deadline, body.frame()) => frame.map_err(|_| Refusal::too_slow())?,
                () = self.needed.notified(), if !received.bytes.is_empty() => {
                    if started.elapsed() > SLOW_AFTER { return Err(Refusal::busy()) }
                    continue;
                }
            };
            let Some(frame) = frame else { return Ok(received) };
            let Ok(data) = frame.map_err(|_| cut_short())?.into_data() else { continue };
            let permit = self.take(data.len()).await?;
            let allowed = MAX_HELD_BYTES.saturating_sub(received.bytes.len() + data.len());
            let at_most = body.size_hint().upper().map_or(allowed, |left| left.min(allowed as u64) as usize);
            received.push(&data, permit, at_most);
            if format.is_large(&received.bytes, body.size_hint().lower()) {
                received.is_large = true;
                return Ok(received);
            }
        }
    }

    async fn take(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Refusal> {
        let ask_for_room = async {
            let started = Instant::now();
            while started.elapsed() < BUDGET_WAIT {
                self.needed.notify_waiters();
                sleep(Duration::from_millis(100)).await;
            }
        };
        if let Ok(permit) = self.free.clone().try_acquire_many_owned(bytes as u32) {
            return Ok(permit);
        }
        tokio::select! {
            permit = self.free.clone().acquire_many_owned(bytes as u32) => permit.map_err(|_| Refusal::busy()),
            () = ask_for_room => Err(Refusal::busy()),
        }
    }
}

/// Passes the rest of a large body on, for as long as its receiver wants it. The time that the receiver takes does not
/// count against the sender.
pub async fn forward(mut body: Body, max_bytes: u64, frames: mpsc::Sender<Bytes>) -> Result<(), Refusal> {
    let mut waited = Duration::ZERO;
    let mut bytes = 0;
    loop {
        let started = Instant::now();
        let patience = MAX_PAUSE.min(MAX_ARRIVAL.saturating_sub(waited));
        let frame = tokio::select! {
            frame = timeout(patience, body.frame()) => frame.map_err(|_| Refusal::too_slow())?,
            () = frames.closed() => break,
        };
        waited += started.elapsed();
        let Some(frame) = frame else { return Ok(()) };
        let Ok(data) = frame.map_err(|_| cut_short())?.into_data() else { continue };
        bytes += data.len() as u64;
        if bytes > max_bytes {
            discard(body);
            return Err(Refusal::too_large());
        }
        if frames.send(data).await.is_err() {
            break;
        }
    }
    discard(body);
    Ok(())
}

fn cut_short() -> Refusal {
    Refusal::new(Reason::Malformed, "the body was cut short")
}

/// Reads a refused body to its end. Closing on a sender that is still writing would hide the answer
/// from it, and it would send the same request again.
pub fn discard(mut body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(MAX_DISCARD, async move { while let Some(Ok(_)) = body.frame().await {} }));
    }
}
