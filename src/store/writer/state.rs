//! What the appending threads and the flusher share: the log files that are not in segments yet, and the health.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use crate::store::log::{LogFolder, OpenLog};
use crate::store::manifest::Manifest;

/// What a writer can say about itself.
#[derive(Debug, Clone, Default)]
pub struct WriterHealth {
    /// False from a failed write or sync until a write of that size would succeed.
    pub writable: bool,
    pub syncs: u64,
    pub sync_seconds: f64,
    /// Acknowledged, and not yet in a segment.
    pub log_bytes: u64,
    pub segments: u64,
    pub segment_bytes: u64,
    pub flush_failures: u64,
    pub disk_free_bytes: Option<u64>,
}

#[derive(Default)]
pub struct WriterState {
    /// The file that takes appends. The next append creates one if there is none.
    pub open_log: Option<Arc<OpenLog>>,
    /// The size of the open file's compressed blocks, once unpacked.
    pub open_log_unpacked_bytes: u64,
    /// The files that wait for the flusher, oldest first.
    pub closed_logs: VecDeque<ClosedLog>,
    pub last_log_number: u64,
    /// When a file was last closed for its size, which shows that traffic is heavy.
    pub last_filled: Option<Instant>,
    pub is_stopping: bool,
    /// The largest frame that failed since the log was last writable. On a full disk a smaller one may still fit.
    pub largest_failed_bytes: u64,
    pub largest_segment_bytes: u64,
    pub health: WriterHealth,
}

#[derive(Clone, Copy)]
pub struct ClosedLog {
    pub number: u64,
    bytes: u64,
}

impl WriterState {
    /// The files that an earlier process left in the folder wait for the flusher.
    pub fn recover(folder: &LogFolder, manifest: &Manifest) -> io::Result<Self> {
        let mut state = Self { last_log_number: manifest.flushed_through, ..Self::default() };
        for number in folder.numbers()? {
            let bytes = std::fs::metadata(folder.file(number))?.len();
            state.closed_logs.push_back(ClosedLog { number, bytes });
            state.last_log_number = state.last_log_number.max(number);
        }
        state.health.writable = true;
        state.count_segments(manifest);
        Ok(state)
    }

    pub fn close_open_log(&mut self) {
        self.open_log_unpacked_bytes = 0;
        if let Some(log) = self.open_log.take() {
            self.closed_logs.push_back(ClosedLog { number: log.number, bytes: log.length() });
        }
    }

    pub fn unflushed_bytes(&self) -> u64 {
        let closed_bytes: u64 = self.closed_logs.iter().map(|log| log.bytes).sum();
        closed_bytes + self.open_log.as_ref().map_or(0, |log| log.length())
    }

    pub fn note_failure(&mut self, frame_bytes: u64) {
        self.health.writable = false;
        self.largest_failed_bytes = self.largest_failed_bytes.max(frame_bytes);
    }

    pub fn note_success(&mut self, frame_bytes: u64) {
        if frame_bytes >= self.largest_failed_bytes {
            self.health.writable = true;
            self.largest_failed_bytes = 0;
        }
    }

    pub fn count_segments(&mut self, manifest: &Manifest) {
        let sizes = || manifest.segments.iter().map(|segment| segment.bytes);
        self.largest_segment_bytes = sizes().max().unwrap_or(0);
        self.health.segments = manifest.segments.len() as u64;
        self.health.segment_bytes = sizes().sum();
    }
}
