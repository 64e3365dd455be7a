//! Turns closed log files into segments, merges segments, and deletes the files that are no longer needed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;
use parking_lot::Mutex;
use tracing::{info, warn};

use super::appender::Appender;
use super::state::WriterState;
use crate::store::compact::Compaction;
use crate::store::manifest::Manifest;
use crate::store::overlap::Overlaps;

/// A log file that does not fill up is closed at this age.
const MAX_LOG_AGE: Duration = Duration::from_secs(10);
/// The longest that the thread sleeps.
const TICK: Duration = Duration::from_secs(1);
const TIDY_EVERY: Duration = Duration::from_secs(60);
/// How long a replaced segment stays for its readers. A reader that takes longer starts again.
const KEEP_RETIRED_S: i64 = 600;
/// A new segment is merged only after this long. By then the tables have taken it in, and so need not resolve the
/// runs of the merged segment again.
const MIN_AGE_TO_MERGE: Duration = Duration::from_secs(5);
/// At exit only segments under this size are merged, so that many short imports leave few files and an exit is quick.
const MAX_EXIT_MERGE_BYTES: u64 = 1 << 20;

pub struct Flusher {
    appender: Arc<Appender>,
    /// Held while flushing, compacting or tidying, which must take turns. Take it before the appender's `state`.
    segments: Mutex<Segments>,
}

struct Segments {
    manifest: Manifest,
    /// The names of the segments that compaction must leave as they are.
    damaged: BTreeSet<String>,
    overlaps: Overlaps,
    /// Reused to read each log file, since the kernel must clear fresh memory.
    log_buffer: Bytes,
    last_tidied: Option<Instant>,
    /// By its name, when each segment was first seen. `None` for those that were there at the start.
    first_seen: BTreeMap<String, Option<Instant>>,
}

impl Flusher {
    pub fn new(appender: Arc<Appender>, manifest: Manifest) -> Self {
        let segments = Segments {
            first_seen: manifest.segments.iter().map(|segment| (segment.name.clone(), None)).collect(),
            manifest,
            damaged: BTreeSet::new(),
            overlaps: Overlaps::default(),
            log_buffer: Bytes::new(),
            last_tidied: None,
        };
        Self { appender, segments: Mutex::new(segments) }
    }

    /// The flusher's thread. It returns when the writer stops.
    pub fn run(&self) {
        let mut is_failing = false;
        let mut may_merge_more = true;
        loop {
            let mut state = self.appender.state.lock();
            // After a failure it waits a whole tick before it tries again.
            let should_wait = |state: &mut WriterState| {
                let has_work = may_merge_more || !state.closed_logs.is_empty();
                !state.is_stopping && (is_failing || !has_work)
            };
            self.appender.flusher_wake.wait_while_for(&mut state, should_wait, TICK);
            if state.is_stopping {
                return;
            }
            close_open_log_if_due(&mut state);
            let was_writable = state.health.writable;
            let traffic_is_light = state.last_filled.is_none_or(|filled| filled.elapsed() >= MAX_LOG_AGE);
            drop(state);

            match self.work(traffic_is_light) {
                Ok(merged) => {
                    if is_failing {
                        info!("segments can be written again");
                    }
                    is_failing = false;
                    may_merge_more = merged;
                }
                Err(error) => {
                    if !is_failing {
                        warn!("cannot write segments; spans wait in the log: {error:#}");
                    }
                    is_failing = true;
                    may_merge_more = false;
                    self.appender.state.lock().health.flush_failures += 1;
                }
            }
            self.keep_reserve();
            if !was_writable {
                self.appender.try_to_recover();
            }
        }
    }

    /// One round of the thread. True when it rewrote segments, so that more may be due.
    fn work(&self, traffic_is_light: bool) -> Result<bool> {
        self.flush_closed_logs()?;
        let mut segments = self.segments.lock();
        if segments.last_tidied.is_none_or(|tidied| tidied.elapsed() >= TIDY_EVERY) {
            self.tidy(&mut segments, KEEP_RETIRED_S)?;
        }
        if !traffic_is_light {
            return Ok(false);
        }
        let inputs = segments.old_enough_to_merge();
        self.compact(&mut segments, &inputs, Compaction::MergeOrRenewFacts)
    }

    pub fn flush_closed_logs(&self) -> Result<()> {
        let mut segments = self.segments.lock();
        loop {
            let oldest = self.appender.state.lock().closed_logs.front().copied();
            let Some(log) = oldest else { return Ok(()) };
            let flushed = self.appender.prefix.flush(log.number, &mut segments.log_buffer)?;
            let earlier = std::mem::replace(&mut segments.manifest, flushed);
            let mut state = self.appender.state.lock();
            state.closed_logs.pop_front();
            state.count_segments(&segments.manifest);
            drop(state);
            // The spans are safe by now, and the next piece of the run brings another try.
            if let Err(error) = self.merge_overlapping(&mut segments, &earlier) {
                warn!("could not merge the pieces of long runs: {error:#}");
            }
        }
    }

    /// This does not wait for light traffic, since each further piece of a long run would repeat its history.
    fn merge_overlapping(&self, segments: &mut Segments, before_flush: &Manifest) -> Result<()> {
        let newest = segments.manifest.segments.iter().rev();
        let flushed = newest.take_while(|segment| !before_flush.holds(&segment.name));
        let with_chunks: Vec<_> = flushed.filter(|it| it.chunk_bytes > 0).map(|it| it.name.clone()).collect();
        for name in with_chunks {
            let Segments { manifest, overlaps, damaged, .. } = segments;
            if let Some(merged) =
                self.appender.prefix.merge_overlapping(manifest, &name, overlaps, damaged)?
            {
                self.appender.state.lock().count_segments(&merged);
                *manifest = merged;
                // An import tidies only at its end, and these merges replace many files.
                *manifest =
                    self.appender.prefix.store.delete_retired(&self.appender.prefix.name, KEEP_RETIRED_S)?;
            }
        }
        Ok(())
    }

    pub fn tidy_for_exit(&self) -> Result<()> {
        let mut segments = self.segments.lock();
        loop {
            let mut small = segments.manifest.clone();
            small.segments.retain(|segment| segment.bytes < MAX_EXIT_MERGE_BYTES);
            if !self.compact(&mut segments, &small, Compaction::MergeOnly)? {
                return self.tidy(&mut segments, 0);
            }
        }
    }

    pub fn keep_reserve(&self) {
        let largest_segment_bytes = self.appender.state.lock().largest_segment_bytes;
        self.appender.prefix.store.keep_reserve(largest_segment_bytes);
    }

    /// `inputs` lists the segments that may be rewritten. False when there was nothing to do.
    fn compact(&self, segments: &mut Segments, inputs: &Manifest, compaction: Compaction) -> Result<bool> {
        let changed = self.appender.prefix.compact(inputs, compaction, &mut segments.damaged)?;
        let Some(manifest) = changed else { return Ok(false) };
        self.appender.state.lock().count_segments(&manifest);
        segments.manifest = manifest;
        Ok(true)
    }

    fn tidy(&self, segments: &mut Segments, keep_retired_s: i64) -> Result<()> {
        let prefix = &self.appender.prefix;
        prefix.store.flush_abandoned_logs(&prefix.normaliser())?;
        prefix.delete_orphans()?;
        segments.manifest = prefix.store.delete_retired(&prefix.name, keep_retired_s)?;
        segments.last_tidied = Some(Instant::now());
        self.appender.state.lock().count_segments(&segments.manifest);
        Ok(())
    }
}

impl Segments {
    /// A copy of the manifest without the segments that are too new.
    fn old_enough_to_merge(&mut self) -> Manifest {
        let mut earlier = std::mem::take(&mut self.first_seen);
        for segment in &self.manifest.segments {
            let first_seen = earlier.remove(&segment.name).unwrap_or(Some(Instant::now()));
            self.first_seen.insert(segment.name.clone(), first_seen);
        }
        let mut old = self.manifest.clone();
        old.segments.retain(|segment| {
            self.first_seen[&segment.name].is_none_or(|seen| seen.elapsed() >= MIN_AGE_TO_MERGE)
        });
        old
    }
}

/// While closed files still wait, the open one grows on, so that an outage of the bucket does not leave thousands.
fn close_open_log_if_due(state: &mut WriterState) {
    let Some(log) = &state.open_log else { return };
    let is_due = log.opened.elapsed() >= MAX_LOG_AGE || !state.health.writable;
    if is_due && state.closed_logs.is_empty() {
        state.close_open_log();
    }
}
