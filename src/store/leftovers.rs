//! The places outside the listed segments where a trace may lie: logs, what killed writers left, and the cache.
//! Writers clear these in their own time, but `delete` cannot wait for that.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use foldhash::HashSet;

use super::handle::Store;
use super::log::LogFolder;
use super::manifest::{Manifest, path_of};
use super::normaliser::StampedNormaliser;
use super::record::TraceKey;
use super::segment::SegmentInfo;
use super::snapshot::Snapshot;
use super::source::FileReplaced;
use super::{failpoint, local};

/// A running collector closes its log after 10 s, and then has to flush it.
const WAIT_FOR_FLUSH: Duration = Duration::from_secs(30);
/// A half-written file of this age is taken for a killed process's. If its writer does live, that write fails, and
/// nothing is lost.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);
const WAIT_FOR_READERS: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(100);
/// Whoever writes in a folder of the cache holds the lock of this name in it.
const CACHE_LOCK_FILE: &str = "lock";

impl Store {
    /// Waits until the log files that hold one of these traces now have become segments, and gives those that have
    /// not. Later files are not waited for, so steady traffic cannot keep it waiting.
    pub fn flush_logs_holding(
        &self,
        normaliser: &StampedNormaliser,
        traces: &HashSet<TraceKey>,
    ) -> Result<Vec<PathBuf>> {
        self.flush_abandoned_logs(normaliser)?;
        let mut logs = self.logs_holding(normaliser, traces)?;
        let started = Instant::now();
        while !logs.is_empty() && started.elapsed() < WAIT_FOR_FLUSH {
            std::thread::sleep(POLL);
            // Their writer may die meanwhile.
            self.flush_abandoned_logs(normaliser)?;
            logs.retain(|log| log.exists());
        }
        Ok(logs)
    }

    /// A snapshot would leave out a file that is flushed and not yet deleted.
    fn logs_holding(
        &self,
        normaliser: &StampedNormaliser,
        traces: &HashSet<TraceKey>,
    ) -> Result<Vec<PathBuf>> {
        let mut holding = Vec::new();
        for writer in local::names_in(&self.logs_folder())? {
            let folder = LogFolder::new(&self.logs_folder(), &writer);
            for number in folder.numbers()? {
                let path = folder.file(number);
                let content = unless_gone(fs::read(&path));
                let Some(content) = content.with_context(|| format!("cannot read {}", path.display()))?
                else {
                    continue;
                };
                let log = folder.decode(number, content.into(), normaliser)?;
                if log.is_damaged || log.records.iter().any(|record| traces.contains(&record.trace_id.key()))
                {
                    holding.push(path);
                }
            }
        }
        Ok(holding)
    }

    /// Deletes the segment files that no manifest names and that may hold one of these traces, in every writer's
    /// prefix. [`Store::publish`] says why that is safe beside a running writer.
    pub fn delete_orphans_holding(
        &self,
        normaliser: &StampedNormaliser,
        traces: &HashSet<TraceKey>,
    ) -> Result<()> {
        let is_orphan =
            |name: &str, manifest: &Manifest| !manifest.holds(name) && !manifest.has_retired(name);
        for writer in self.objects.folders("writers")? {
            let files = self.objects.files(&path_of(&writer, ""))?;
            let (manifest, _) = self.manifest(&writer)?;
            let mut orphans = Vec::new();
            for (name, _) in &files {
                if name.ends_with(".parquet")
                    && is_orphan(name, &manifest)
                    && self.may_hold(normaliser, &writer, name, traces)?
                {
                    orphans.push(name);
                }
            }
            self.change_manifest(&writer, |manifest| {
                let unpublished: Vec<_> = orphans.iter().filter(|name| is_orphan(name, manifest)).collect();
                for name in &unpublished {
                    manifest.retire(name);
                }
                !unpublished.is_empty()
            })?;
            failpoint::reach("delete-after-retiring-orphans")?;
            self.delete_retired(&writer, 0)?;
        }
        Ok(())
    }

    fn may_hold(
        &self,
        normaliser: &StampedNormaliser,
        writer: &str,
        name: &str,
        traces: &HashSet<TraceKey>,
    ) -> Result<bool> {
        let Some(file) = self.objects.get(&path_of(writer, name))? else { return Ok(false) };
        let segment = SegmentInfo::recover(name, &file);
        if !segment.is_readable() {
            return Ok(true);
        }
        let snapshot = Snapshot::of_segments(self, normaliser, writer, &[&segment]);
        match snapshot.sources[0].index() {
            Ok(index) => {
                Ok(index.keys.iter().any(|key| traces.contains(key)) || !snapshot.damage().is_empty())
            }
            Err(error) if error.is::<FileReplaced>() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Sees to it that each segment, manifest and document that is half written now is completed or deleted. A bucket
    /// has no such files.
    pub fn delete_half_written_files(&self) -> Result<()> {
        let Some(top) = self.folder() else { return Ok(()) };
        let mut folders = vec![top.join("history"), top.join("deletions")];
        for parent in [top.join("writers"), top.join("notes")] {
            folders.extend(local::names_in(&parent)?.iter().map(|name| parent.join(name)));
        }
        for folder in folders {
            // `object_store` writes `x.parquet#1`, and renames it when it is complete.
            for name in local::names_in(&folder)?.iter().filter(|name| name.contains('#')) {
                let path = folder.join(name);
                delete_once_abandoned(&path).with_context(|| format!("cannot delete {}", path.display()))?;
            }
        }
        Ok(())
    }

    /// Deletes all that readers have worked out, under any settings, and gives the folders that one is still writing.
    ///
    /// A reader that is saving may have read the store before the deletion, so its lock is waited for. The lock's
    /// file stays: a new one would not keep out a reader that has the old one open.
    pub fn empty_cache(&self) -> Result<Vec<PathBuf>> {
        let deadline = Instant::now() + WAIT_FOR_READERS;
        let mut busy = Vec::new();
        for name in local::names_in(&self.cache_folder())? {
            let path = self.cache_folder().join(name);
            let emptied = unless_gone(empty_under_lock(&path, deadline));
            if emptied.with_context(|| format!("cannot empty {}", path.display()))? == Some(false) {
                busy.push(path);
            }
        }
        Ok(busy)
    }
}

fn delete_once_abandoned(path: &Path) -> io::Result<()> {
    let started = Instant::now();
    while let Some(metadata) = unless_gone(path.metadata())? {
        let age = metadata.modified()?.elapsed().unwrap_or_default();
        if age.max(started.elapsed()) >= ABANDONED_AFTER {
            unless_gone(fs::remove_file(path))?;
            break;
        }
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// False if another process still has the folder's lock at the deadline.
fn empty_under_lock(folder: &Path, deadline: Instant) -> io::Result<bool> {
    if !folder.is_dir() {
        fs::remove_file(folder)?;
        return Ok(true);
    }
    let _lock = loop {
        match local::try_lock(&folder.join(CACHE_LOCK_FILE))? {
            Some(lock) => break lock,
            None if Instant::now() < deadline => std::thread::sleep(POLL),
            None => return Ok(false),
        }
    };
    for name in local::names_in(folder)?.iter().filter(|name| *name != CACHE_LOCK_FILE) {
        let path = folder.join(name);
        unless_gone(if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) })?;
    }
    Ok(true)
}

/// `None` if another process has deleted the file.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
