//! Appends to the log, and keeps turning it into segments.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use tracing::{info, warn};

use super::batch::BatchEncoder;
use super::log::OpenLog;
use super::manifest::Manifest;
use super::prefix::Prefix;
use super::space::Disk;
use super::{StampedNormaliser, Store};

/// A log file is flushed at this size, which bounds the flusher's memory; when its packed bodies
/// would unpack to the next, which bounds a reader's; or at this age.
const LOG_BYTES: u64 = 12 << 20;
const LOG_PACKED_BYTES: u64 = 32 << 20;
const LOG_AGE: Duration = Duration::from_secs(10);
const TICK: Duration = Duration::from_secs(1);
const TIDY_EVERY: Duration = Duration::from_secs(60);
/// How long a replaced segment waits for its readers. One that takes longer starts again.
const RETIRED_S: i64 = 600;

#[derive(Clone, Copy)]
pub enum WriteMode {
    /// Each append is synced, and a thread flushes. Appends fail while `spool_limit` bytes wait for it.
    Live { spool_limit: u64 },
    /// Appends flush for themselves, and are durable once the writer is closed.
    Bulk,
}

/// What a writer can say about itself.
#[derive(Debug, Clone, Default)]
pub struct WriterHealth {
    /// False after a failed write or sync, until there is room for as much again.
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

pub struct Writer {
    shared: Arc<Shared>,
    flusher: Mutex<Option<JoinHandle<()>>>,
}

/// Nothing for an empty frame.
#[must_use]
pub struct PendingWrite(Option<Place>);

/// A frame's log file, and its end there.
struct Place {
    log: Arc<OpenLog>,
    end: u64,
    bytes: u64,
    filled_it: bool,
}

struct Shared {
    prefix: Prefix,
    mode: WriteMode,
    logs: Mutex<Logs>,
    wake: Condvar,
    /// Held while flushing, compacting or tidying, which must take turns.
    segments: Mutex<Segments>,
}

#[derive(Default)]
struct Logs {
    open: Option<Arc<OpenLog>>,
    open_packed_bytes: u64,
    last_filled: Option<Instant>,
    /// The numbers and sizes of the files that wait for the flusher.
    sealed: VecDeque<(u64, u64)>,
    last_number: u64,
    closed: bool,
    /// The largest frame that failed since the log was last writable. On a full disk a smaller one may still fit.
    refused_bytes: u64,
    largest_segment_bytes: u64,
    health: WriterHealth,
}

struct Segments {
    manifest: Manifest,
    damaged: BTreeSet<String>,
    /// Reused for each log file, since the kernel must clear fresh memory.
    buffer: Bytes,
}

/// A panic elsewhere leaves these values sound, and must not stop the collector.
fn hold<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Writer {
    pub fn open(store: &Store, reading: &StampedNormaliser, mode: WriteMode) -> Result<Self> {
        let prefix = Prefix::claim(store, reading)?;
        let manifest = store.manifest(&prefix.name)?.0;
        let mut logs = Logs { last_number: manifest.flushed_through, ..Default::default() };
        for number in prefix.logs.numbers()? {
            logs.sealed.push_back((number, std::fs::metadata(prefix.logs.file(number))?.len()));
            logs.last_number = logs.last_number.max(number);
        }
        logs.health.writable = true;
        logs.count(&manifest);
        let segments = Mutex::new(Segments { manifest, damaged: BTreeSet::new(), buffer: Bytes::new() });
        let shared =
            Arc::new(Shared { prefix, mode, logs: Mutex::new(logs), wake: Condvar::new(), segments });
        let flusher = matches!(mode, WriteMode::Live { .. }).then(|| {
            shared.keep_reserve();
            let shared = shared.clone();
            std::thread::Builder::new().name("flusher".into()).spawn(move || shared.keep_flushing())
        });
        Ok(Self { shared, flusher: Mutex::new(flusher.transpose()?) })
    }

    /// From now on, segments get their facts by this reading.
    pub fn change_normaliser(&self, reading: &StampedNormaliser) {
        self.shared.prefix.change_normaliser(reading);
    }

    /// Stores all of the frame's records or none.
    pub fn write(&self, frame: BatchEncoder) -> Result<PendingWrite> {
        (!frame.is_empty()).then(|| self.shared.write(frame)).transpose().map(PendingWrite)
    }

    /// Does what the writer's [`WriteMode`] promises for the frame.
    pub fn settle(&self, written: PendingWrite) -> Result<()> {
        let (shared, Some(place)) = (&self.shared, written.0) else { return Ok(()) };
        shared.settle(&place)?;
        match shared.mode {
            WriteMode::Live { .. } if place.filled_it => shared.wake.notify_one(),
            WriteMode::Bulk if place.filled_it => shared.flush_sealed(&mut hold(&shared.segments))?,
            _ => {}
        }
        Ok(())
    }

    pub fn health(&self) -> WriterHealth {
        let disk_free_bytes = Disk::of(&self.shared.prefix.logs.path).map(|disk| disk.free_bytes);
        let logs = hold(&self.shared.logs);
        WriterHealth { log_bytes: logs.waiting_bytes(), disk_free_bytes, ..logs.health.clone() }
    }

    /// Flushes everything and deletes retired files. After an error the log still holds what was not flushed.
    pub fn close(&self) -> Result<()> {
        self.stop_flusher();
        let (shared, prefix) = (&self.shared, &self.shared.prefix);
        hold(&shared.logs).seal();
        let mut segments = hold(&shared.segments);
        shared.flush_sealed(&mut segments).with_context(|| {
            format!(
                "some spans stay in {} until the next `serve` or `import` takes them over",
                prefix.logs.path.display()
            )
        })?;
        // The spans are safe by now, so failing to tidy is no reason to fail the command.
        if let Err(error) = shared.tidy_for_exit(&mut segments) {
            warn!("could not tidy the store: {error:#}");
        }
        shared.keep_reserve();
        Ok(())
    }

    fn stop_flusher(&self) {
        hold(&self.shared.logs).closed = true;
        self.shared.wake.notify_one();
        if let Some(flusher) = hold(&self.flusher).take() {
            let _ = flusher.join();
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.stop_flusher();
    }
}

impl Logs {
    fn seal(&mut self) {
        self.open_packed_bytes = 0;
        self.sealed.extend(self.open.take().map(|log| (log.number, log.length())));
    }

    fn waiting_bytes(&self) -> u64 {
        self.sealed.iter().map(|(_, bytes)| bytes).sum::<u64>()
            + self.open.as_ref().map_or(0, |log| log.length())
    }

    fn note_failure(&mut self, frame_bytes: u64) {
        self.health.writable = false;
        self.refused_bytes = self.refused_bytes.max(frame_bytes);
    }

    fn count(&mut self, manifest: &Manifest) {
        self.largest_segment_bytes = manifest.segments.iter().map(|segment| segment.bytes).max().unwrap_or(0);
        self.health.segments = manifest.segments.len() as u64;
        self.health.segment_bytes = manifest.segments.iter().map(|segment| segment.bytes).sum();
    }
}

impl Shared {
    fn write(&self, frame: BatchEncoder) -> Result<Place> {
        let (frame, packed_bytes) = frame.finish();
        let frame = self.prefix.logs.seal(frame)?;
        self.append(&frame, packed_bytes).inspect_err(|_| hold(&self.logs).note_failure(frame.len() as u64))
    }

    fn settle(&self, Place { log, end, bytes, .. }: &Place) -> Result<()> {
        let settled = if matches!(self.mode, WriteMode::Live { .. }) { self.sync(log, *end) } else { Ok(()) };
        let mut logs = hold(&self.logs);
        if settled.is_err() {
            logs.note_failure(*bytes);
        } else if *bytes >= logs.refused_bytes {
            (logs.health.writable, logs.refused_bytes) = (true, 0);
        }
        settled
    }

    /// A load balancer sends nothing to an unhealthy collector, so it must notice recovery by itself.
    fn try_to_recover(&self) {
        let refused_bytes = hold(&self.logs).refused_bytes;
        if !self.prefix.store.is_reserve_in_use() && self.prefix.logs.has_room_for(refused_bytes) {
            let probe = self.write(self.prefix.reading().frame(None, 0));
            let _ = probe.and_then(|place| self.settle(&Place { bytes: refused_bytes, ..place }));
        }
    }

    fn keep_reserve(&self) {
        let largest_segment_bytes = hold(&self.logs).largest_segment_bytes;
        self.prefix.store.keep_reserve(largest_segment_bytes);
    }

    fn append(&self, frame: &[u8], packed_bytes: u64) -> Result<Place> {
        let folder = &self.prefix.logs;
        let failed = || format!("cannot write the log in {}", folder.path.display());
        let mut logs = hold(&self.logs);
        ensure!(!logs.closed, "the store is closing");
        ensure!(
            logs.health.writable || !self.prefix.store.is_reserve_in_use(),
            "`prune` is freeing space on a full disk"
        );
        if let WriteMode::Live { spool_limit } = self.mode {
            let limit = ByteSize(spool_limit);
            ensure!(
                logs.waiting_bytes() < spool_limit,
                "the log has reached --spool-limit ({limit}) and waits to be flushed"
            );
        }
        if logs.open.as_ref().is_some_and(|log| log.is_gone()) {
            logs.seal();
        }
        let log = match &logs.open {
            Some(log) => log.clone(),
            None => {
                logs.last_number += 1;
                let log = Arc::new(OpenLog::create(folder, logs.last_number).with_context(failed)?);
                logs.open.insert(log).clone()
            }
        };
        let end = log.append(frame).with_context(failed)?;
        logs.open_packed_bytes += packed_bytes;
        let filled_it = end >= LOG_BYTES || logs.open_packed_bytes >= LOG_PACKED_BYTES;
        if filled_it {
            logs.seal();
            logs.last_filled = Some(Instant::now());
        }
        Ok(Place { log, end, bytes: frame.len() as u64, filled_it })
    }

    fn sync(&self, log: &OpenLog, end: u64) -> Result<()> {
        let synced = log.sync_through(end);
        let mut logs = hold(&self.logs);
        match &synced {
            Ok(None) => {}
            Ok(Some(took)) => {
                logs.health.syncs += 1;
                logs.health.sync_seconds += took.as_secs_f64();
            }
            Err(_) if logs.open.as_ref().is_some_and(|open| open.number == log.number) => logs.seal(),
            Err(_) => {}
        }
        synced
            .map(drop)
            .with_context(|| format!("cannot sync the log in {}", self.prefix.logs.path.display()))
    }

    fn flush_sealed(&self, segments: &mut Segments) -> Result<()> {
        while let Some((number, _)) = { hold(&self.logs).sealed.front().copied() } {
            segments.manifest = self.prefix.flush(number, &mut segments.buffer)?;
            let mut logs = hold(&self.logs);
            logs.sealed.pop_front();
            logs.count(&segments.manifest);
        }
        Ok(())
    }

    /// False when there was nothing to do.
    fn compact(&self, segments: &mut Segments, renew: bool) -> Result<bool> {
        let Some(manifest) = self.prefix.compact(&segments.manifest, renew, &mut segments.damaged)? else {
            return Ok(false);
        };
        hold(&self.logs).count(&manifest);
        segments.manifest = manifest;
        Ok(true)
    }

    fn tidy(&self, segments: &mut Segments, retired_s: i64) -> Result<()> {
        let Prefix { store, name, .. } = &self.prefix;
        Prefix::flush_abandoned(store, &self.prefix.reading())?;
        self.prefix.delete_litter()?;
        segments.manifest = store.delete_retired(name, store.manifest(name)?.0, retired_s)?;
        hold(&self.logs).count(&segments.manifest);
        Ok(())
    }

    /// Merges only small segments, so that many short imports leave few files and an exit stays quick.
    fn tidy_for_exit(&self, segments: &mut Segments) -> Result<()> {
        loop {
            segments.manifest.segments.retain(|segment| segment.bytes < 1 << 20);
            if !self.compact(segments, false)? {
                return self.tidy(segments, 0);
            }
        }
    }

    fn keep_flushing(&self) {
        let (mut tidied, mut failing) = (None::<Instant>, false);
        let mut more_to_do = true;
        loop {
            let logs = hold(&self.logs);
            let idle = |logs: &mut Logs| !logs.closed && (failing || (logs.sealed.is_empty() && !more_to_do));
            let mut logs =
                self.wake.wait_timeout_while(logs, TICK, idle).unwrap_or_else(PoisonError::into_inner).0;
            if logs.closed {
                return;
            }
            // While flushing fails, the open file grows on, so that an outage does not leave thousands.
            let due = |log: &Arc<OpenLog>| log.opened.elapsed() >= LOG_AGE || !logs.health.writable;
            if logs.sealed.is_empty() && logs.open.as_ref().is_some_and(due) {
                logs.seal();
            }
            let writable = logs.health.writable;
            let quiet = logs.last_filled.is_none_or(|filled| filled.elapsed() >= LOG_AGE);
            drop(logs);

            let worked = self.work(&mut tidied, quiet);
            more_to_do = *worked.as_ref().unwrap_or(&false);
            match &worked {
                Err(error) if !failing => warn!("cannot write segments; spans wait in the log: {error:#}"),
                Ok(_) if failing => info!("segments can be written again"),
                _ => {}
            }
            failing = worked.is_err();
            hold(&self.logs).health.flush_failures += u64::from(failing);
            self.keep_reserve();
            if !writable {
                self.try_to_recover();
            }
        }
    }

    /// Compacts only when traffic leaves time for it. True when more may be waiting.
    fn work(&self, tidied: &mut Option<Instant>, quiet: bool) -> Result<bool> {
        let mut segments = hold(&self.segments);
        self.flush_sealed(&mut segments)?;
        if tidied.is_none_or(|tidied| tidied.elapsed() >= TIDY_EVERY) {
            self.tidy(&mut segments, RETIRED_S)?;
            *tidied = Some(Instant::now());
        }
        Ok(quiet && self.compact(&mut segments, true)?)
    }
}
