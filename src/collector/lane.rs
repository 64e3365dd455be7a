//! One thread for small requests. It writes all that are waiting and then syncs once, where a thread
//! for each would spend most of its time on being woken.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::Refusal;
use super::body::Received;
use super::call::Call;
use super::work::Worker;
use crate::ingest::Receipt;

/// The largest request for the lane, once inflated.
pub const MAX_BYTES: usize = 32 << 10;

/// When this many wait, further requests take threads of their own, and so the other cores.
const WAITING_REQUESTS: usize = 256;

pub struct Lane(mpsc::Sender<Job>);

struct Job {
    call: Call,
    received: Arc<Received>,
    answer: oneshot::Sender<Result<Receipt, Refusal>>,
}

impl Lane {
    /// The thread ends with the lane. If it cannot start, the lane takes nothing.
    pub fn start(worker: Worker) -> Self {
        let (sender, mut receiver) = mpsc::channel(WAITING_REQUESTS);
        let _ = std::thread::Builder::new().name("lane".into()).spawn(move || {
            let mut jobs = Vec::new();
            while receiver.blocking_recv_many(&mut jobs, WAITING_REQUESTS) > 0 {
                store(&worker, jobs.drain(..));
            }
        });
        Self(sender)
    }

    /// `None` when the lane is full.
    pub fn offer(
        &self,
        call: Call,
        received: Arc<Received>,
    ) -> Option<oneshot::Receiver<Result<Receipt, Refusal>>> {
        let (answer, answered) = oneshot::channel();
        self.0.try_send(Job { call, received, answer }).ok().map(|()| answered)
    }
}

fn store(worker: &Worker, jobs: impl Iterator<Item = Job>) {
    let stage = |job: Job| {
        // A panic costs one request its answer, and leaves the lane open.
        let staged =
            catch_unwind(AssertUnwindSafe(|| worker.stage(job.call, &job.received.bytes, MAX_BYTES)));
        Some((staged.ok()?, job.answer))
    };
    let all: Vec<_> = jobs.filter_map(stage).collect();
    for (staged, answer) in all {
        let _ = answer.send(staged.and_then(|staged| worker.commit(staged)));
    }
}
