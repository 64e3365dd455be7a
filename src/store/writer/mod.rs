//! Appends requests to the log, and keeps turning the log into segments.
//!
//! ```text
//! write, commit ──▶ open log file ──▶ closed log files ──▶ segments ──▶ merged segments
//!                   └────────── appender ───────────┘      └───────── flusher ────────┘
//! ```

mod appender;
mod flusher;
mod state;

use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tracing::warn;

pub use self::appender::WriteMode;
use self::appender::{AppendedFrame, Appender};
use self::flusher::Flusher;
pub use self::state::WriterHealth;
use self::state::WriterState;
use super::batch::BatchEncoder;
use super::handle::Store;
use super::normaliser::StampedNormaliser;
use super::prefix::WriterPrefix;
use super::space::Disk;

pub struct Writer {
    appender: Arc<Appender>,
    flusher: Arc<Flusher>,
    /// Only under [`WriteMode::Live`].
    flusher_thread: Mutex<Option<JoinHandle<()>>>,
}

/// A batch that is in the log, and perhaps not yet on the disk. It holds nothing for an empty batch.
#[must_use]
pub struct PendingWrite(Option<AppendedFrame>);

impl Writer {
    pub fn open(store: &Store, normaliser: &StampedNormaliser, mode: WriteMode) -> Result<Self> {
        let prefix = WriterPrefix::claim(store, normaliser)?;
        let (manifest, _) = store.manifest(&prefix.name)?;
        let state = WriterState::recover(&prefix.logs, &manifest)?;
        let appender = Arc::new(Appender::new(prefix, mode, state));
        let flusher = Arc::new(Flusher::new(appender.clone(), manifest));

        let mut flusher_thread = None;
        if let WriteMode::Live { .. } = mode {
            flusher.keep_reserve();
            let flusher = flusher.clone();
            flusher_thread =
                Some(std::thread::Builder::new().name("flusher".into()).spawn(move || flusher.run())?);
        }
        Ok(Self { appender, flusher, flusher_thread: Mutex::new(flusher_thread) })
    }

    /// From now on, segments get their facts from this normaliser.
    pub fn change_normaliser(&self, normaliser: &StampedNormaliser) {
        self.appender.prefix.change_normaliser(normaliser);
    }

    /// Stores all of the batch's records or none.
    pub fn write(&self, batch: BatchEncoder) -> Result<PendingWrite> {
        if batch.is_empty() {
            return Ok(PendingWrite(None));
        }
        Ok(PendingWrite(Some(self.appender.write(batch)?)))
    }

    /// Does what the writer's [`WriteMode`] promises for the batch.
    pub fn commit(&self, pending: PendingWrite) -> Result<()> {
        let Some(frame) = pending.0 else { return Ok(()) };
        self.appender.commit(&frame)?;
        if frame.filled_the_file {
            match self.appender.mode {
                WriteMode::Live { .. } => self.appender.wake_flusher(),
                WriteMode::Bulk => self.flusher.flush_closed_logs()?,
            }
        }
        Ok(())
    }

    pub fn health(&self) -> WriterHealth {
        let disk_free_bytes = Disk::of(&self.appender.prefix.logs.path).map(|disk| disk.free_bytes);
        let state = self.appender.state.lock();
        WriterHealth { log_bytes: state.unflushed_bytes(), disk_free_bytes, ..state.health.clone() }
    }

    /// Flushes everything and deletes retired files. After an error the log still holds what was not flushed.
    pub fn close(&self) -> Result<()> {
        self.stop();
        self.appender.state.lock().close_open_log();
        self.flusher.flush_closed_logs().with_context(|| {
            format!(
                "some spans stay in {} until the next `serve` or `import` takes them over",
                self.appender.prefix.logs.path.display()
            )
        })?;
        // The spans are safe by now, so failing to tidy is no reason to fail the command.
        if let Err(error) = self.flusher.tidy_for_exit() {
            warn!("could not tidy the store: {error:#}");
        }
        self.flusher.keep_reserve();
        Ok(())
    }

    /// Refuses further appends, and waits for the flusher's thread to end.
    fn stop(&self) {
        self.appender.state.lock().is_stopping = true;
        self.appender.wake_flusher();
        if let Some(thread) = self.flusher_thread.lock().take() {
            let _ = thread.join();
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.stop();
    }
}
