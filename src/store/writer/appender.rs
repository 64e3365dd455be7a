//! Appends frames to the open log file, syncs them, and closes the file when it is full.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use parking_lot::{Condvar, Mutex};

use super::state::WriterState;
use crate::store::batch::BatchEncoder;
use crate::store::log::OpenLog;
use crate::store::prefix::WriterPrefix;

/// A log file is closed at this size, which bounds the flusher's memory.
const MAX_LOG_BYTES: u64 = 12 << 20;
/// It is also closed when its compressed blocks would unpack to this size, which bounds a reader's memory.
const MAX_UNPACKED_BYTES: u64 = 32 << 20;

#[derive(Clone, Copy)]
pub enum WriteMode {
    /// Each commit syncs, and a thread flushes. Writes fail while `spool_limit` bytes wait for that thread.
    Live { spool_limit: u64 },
    /// The commit that fills a log file flushes it. Writes are durable only once the writer is closed.
    Bulk,
}

pub struct Appender {
    pub prefix: WriterPrefix,
    pub mode: WriteMode,
    pub state: Mutex<WriterState>,
    /// The flusher waits on this, with the lock of `state`.
    pub flusher_wake: Condvar,
}

pub struct AppendedFrame {
    log: Arc<OpenLog>,
    /// The offset in the file at which the frame ends.
    end: u64,
    bytes: u64,
    pub filled_the_file: bool,
}

impl Appender {
    pub fn new(prefix: WriterPrefix, mode: WriteMode, state: WriterState) -> Self {
        Self { prefix, mode, state: Mutex::new(state), flusher_wake: Condvar::new() }
    }

    pub fn wake_flusher(&self) {
        self.flusher_wake.notify_one();
    }

    pub fn write(&self, batch: BatchEncoder) -> Result<AppendedFrame> {
        let mut batch = batch.finish()?;
        self.prefix.logs.fill_in_header(&mut batch.frame)?;
        let appended = self.append(&batch.frame, batch.unpacked_bytes);
        if appended.is_err() {
            self.state.lock().note_failure(batch.frame.len() as u64);
        }
        appended
    }

    pub fn commit(&self, frame: &AppendedFrame) -> Result<()> {
        if let WriteMode::Live { .. } = self.mode
            && let Err(error) = self.sync(frame)
        {
            self.state.lock().note_failure(frame.bytes);
            return Err(error);
        }
        self.state.lock().note_success(frame.bytes);
        Ok(())
    }

    /// A load balancer sends nothing to an unhealthy collector, so it must notice recovery by itself. It is writable
    /// again when there is room for the largest frame that failed, and an empty frame can be written and synced.
    pub fn try_to_recover(&self) {
        let failed_bytes = self.state.lock().largest_failed_bytes;
        if self.prefix.store.is_reserve_in_use() || !self.prefix.logs.has_room_for(failed_bytes) {
            return;
        }
        if let Ok(probe) = self.write(BatchEncoder::new(&self.prefix.normaliser(), None, 0))
            && self.commit(&probe).is_ok()
        {
            self.state.lock().note_success(failed_bytes);
        }
    }

    fn append(&self, frame: &[u8], unpacked_bytes: u64) -> Result<AppendedFrame> {
        let failed = || format!("cannot write the log in {}", self.prefix.logs.path.display());
        let mut state = self.state.lock();
        self.check_may_append(&state)?;
        let log = self.open_log(&mut state).with_context(failed)?;
        let end = log.append(frame).with_context(failed)?;

        state.open_log_unpacked_bytes += unpacked_bytes;
        let filled_the_file = end >= MAX_LOG_BYTES || state.open_log_unpacked_bytes >= MAX_UNPACKED_BYTES;
        if filled_the_file {
            state.close_open_log();
            state.last_filled = Some(Instant::now());
        }
        Ok(AppendedFrame { log, end, bytes: frame.len() as u64, filled_the_file })
    }

    fn check_may_append(&self, state: &WriterState) -> Result<()> {
        ensure!(!state.is_stopping, "the store is closing");
        ensure!(
            state.health.writable || !self.prefix.store.is_reserve_in_use(),
            "`prune` is freeing space on a full disk"
        );
        if let WriteMode::Live { spool_limit } = self.mode {
            ensure!(
                state.unflushed_bytes() < spool_limit,
                "the log has reached --spool-limit ({}) and waits to be flushed",
                ByteSize(spool_limit)
            );
        }
        Ok(())
    }

    /// The file to append to, which is a new one if the last was closed or deleted.
    fn open_log(&self, state: &mut WriterState) -> std::io::Result<Arc<OpenLog>> {
        if let Some(log) = &state.open_log
            && !log.is_deleted()
        {
            return Ok(log.clone());
        }
        state.close_open_log();
        state.last_log_number += 1;
        let log = Arc::new(OpenLog::create(&self.prefix.logs, state.last_log_number)?);
        state.open_log = Some(log.clone());
        Ok(log)
    }

    fn sync(&self, frame: &AppendedFrame) -> Result<()> {
        match frame.log.sync_through(frame.end) {
            Ok(None) => Ok(()),
            Ok(Some(duration)) => {
                let mut state = self.state.lock();
                state.health.syncs += 1;
                state.health.sync_seconds += duration.as_secs_f64();
                Ok(())
            }
            Err(error) => {
                // No later sync of this file can be trusted, so appends go on in a new one.
                let mut state = self.state.lock();
                if state.open_log.as_ref().is_some_and(|open| open.number == frame.log.number) {
                    state.close_open_log();
                }
                Err(error)
                    .with_context(|| format!("cannot sync the log in {}", self.prefix.logs.path.display()))
            }
        }
    }
}
