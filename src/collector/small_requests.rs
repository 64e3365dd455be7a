//! One thread for small requests. It writes all that are waiting and then syncs once, where a thread
//! for each would spend most of its time on being woken.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::body::ReceivedBody;
use super::request::RequestFormat;
use super::status::Refusal;
use super::work::Worker;
use crate::ingest::Receipt;

/// The largest request for this queue, once inflated.
pub const MAX_BYTES: usize = 32 << 10;

/// When this many wait, further requests take threads of their own, and so the other cores.
const WAITING_REQUESTS: usize = 256;

/// `None` when the request inflates to more than [`MAX_BYTES`].
type Answer = Result<Option<Receipt>, Refusal>;

pub struct SmallRequestQueue(mpsc::Sender<QueuedRequest>);

struct QueuedRequest {
    format: RequestFormat,
    received: Arc<ReceivedBody>,
    answer: oneshot::Sender<Answer>,
}

impl SmallRequestQueue {
    /// The thread ends with the queue. If it cannot start, the queue takes nothing.
    pub fn start(worker: Worker) -> Self {
        let (sender, mut receiver) = mpsc::channel(WAITING_REQUESTS);
        let _ = std::thread::Builder::new().name("small-requests".into()).spawn(move || {
            let mut requests = Vec::new();
            while receiver.blocking_recv_many(&mut requests, WAITING_REQUESTS) > 0 {
                store(&worker, requests.drain(..));
            }
        });
        Self(sender)
    }

    /// `None` when the queue is full.
    pub fn offer(
        &self,
        format: RequestFormat,
        received: Arc<ReceivedBody>,
    ) -> Option<oneshot::Receiver<Answer>> {
        let (answer, answered) = oneshot::channel();
        self.0.try_send(QueuedRequest { format, received, answer }).ok().map(|()| answered)
    }
}

fn store(worker: &Worker, requests: impl Iterator<Item = QueuedRequest>) {
    let mut written = Vec::new();
    for request in requests {
        let stage = || worker.stage(request.format, &request.received.bytes, MAX_BYTES);
        // A panic costs one request its answer, and leaves the thread running.
        if let Ok(staged) = catch_unwind(AssertUnwindSafe(stage)) {
            written.push((staged, request.answer));
        }
    }
    // The first commit syncs for all.
    for (staged, answer) in written {
        let _ = answer.send(staged.and_then(|staged| staged.map(|it| worker.commit(it)).transpose()));
    }
}
