//! Counts what senders lost for good, and keeps the counts in the store, where `doctor` and the page find them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use chrono::{NaiveDate, SubsecRound, Utc};
use parking_lot::Mutex;
use tracing::debug;

use crate::store::{RefusalCause, RefusalCount, Store, unique_name};

/// While refusals keep coming, the pause between two writes doubles from the first of these to the second. So a
/// few show at once, and a flood costs little.
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub struct RefusalLog {
    files: Arc<RefusalFiles>,
    wake: SyncSender<()>,
}

struct RefusalFiles {
    store: Store,
    /// Each process has files of its own, so that none waits for another.
    process: String,
    counts: Mutex<DailyCounts>,
    /// Held while writing, so that older counts never replace newer ones.
    writing: Mutex<()>,
}

#[derive(Default)]
struct DailyCounts {
    by_day: BTreeMap<NaiveDate, Vec<RefusalCount>>,
    unsaved_days: BTreeSet<NaiveDate>,
}

impl RefusalLog {
    /// Its thread ends with it.
    pub fn start(store: &Store) -> std::io::Result<Self> {
        let files = Arc::new(RefusalFiles {
            store: store.clone(),
            process: unique_name(),
            counts: Mutex::default(),
            writing: Mutex::default(),
        });
        let (wake, woken) = mpsc::sync_channel(1);
        let saver = files.clone();
        std::thread::Builder::new().name("refusals".into()).spawn(move || saver.keep_saving(woken))?;
        Ok(Self { files, wake })
    }

    /// It does not block.
    pub fn add(&self, cause: RefusalCause, count: u64) {
        let now = Utc::now().trunc_subsecs(0);
        let mut counts = self.files.counts.lock();
        let today = counts.by_day.entry(now.date_naive()).or_default();
        RefusalCount { cause, count, first_at: now, last_at: now }.add_to(today);
        counts.unsaved_days.insert(now.date_naive());
        let _ = self.wake.try_send(());
    }

    pub fn save(&self) {
        self.files.save();
    }
}

impl RefusalFiles {
    fn keep_saving(&self, woken: Receiver<()>) {
        let mut pause = SHORTEST_PAUSE;
        let mut saved = Instant::now();
        // It also wakes with no new refusal, to try again after a write that failed.
        while woken.recv_timeout(LONGEST_PAUSE) != Err(RecvTimeoutError::Disconnected) {
            if self.counts.lock().unsaved_days.is_empty() {
                continue;
            }
            pause = if saved.elapsed() > 2 * LONGEST_PAUSE {
                SHORTEST_PAUSE
            } else {
                LONGEST_PAUSE.min(2 * pause)
            };
            std::thread::sleep(pause.saturating_sub(saved.elapsed()));
            self.save();
            saved = Instant::now();
        }
    }

    fn save(&self) {
        let _turn = self.writing.lock();
        let days = std::mem::take(&mut self.counts.lock().unsaved_days);
        for date in days {
            let refused = self.counts.lock().by_day[&date].clone();
            if let Err(error) = self.store.put_refusals(date, &self.process, &refused) {
                debug!("cannot note refusals in the store: {error:#}");
                self.counts.lock().unsaved_days.insert(date);
            }
        }
    }
}
