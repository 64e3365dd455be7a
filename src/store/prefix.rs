//! One writer's prefix, `writers/W/`, and its log folder, `logs/W/`. One process at a time holds them, and turns the
//! log files into segments.
//!
//! A flush has three steps, and a crash after any of them loses nothing:
//!
//! 1. Write the segments' files. No manifest names them yet, so a crash leaves orphans, which are deleted later.
//! 2. Swap the manifest, which now names the segments and says that this log file is flushed.
//! 3. Delete the log file. If it stays, readers skip it, and its next flush publishes nothing.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};

use anyhow::{Context, Result};
use bytes::Bytes;
use object_store::ObjectMeta;
use parking_lot::RwLock;
use tracing::warn;

use super::handle::Store;
use super::log::LogFolder;
use super::manifest::{Manifest, SegmentOrigin, path_of};
use super::new_segments::{NewSegments, TraceKind};
use super::normaliser::StampedNormaliser;
use super::record::Record;
use super::source::log_id;
use super::{failpoint, local};

/// Log files differ a little in size, so their buffer grows in steps and not for each.
const BUFFER_STEP_BYTES: usize = 4 << 20;
/// `prune` writes segments from another process. One that no manifest names after this long is an orphan.
const MAX_PRUNE_S: i64 = 86_400;

pub struct WriterPrefix {
    pub store: Store,
    normaliser: RwLock<StampedNormaliser>,
    pub name: String,
    pub logs: LogFolder,
    _lock: File,
}

impl Store {
    /// Turns the logs of dead writers into segments.
    pub fn flush_abandoned_logs(&self, normaliser: &StampedNormaliser) -> Result<()> {
        for name in local::names_in(&self.logs_folder())? {
            if LogFolder::new(&self.logs_folder(), &name).numbers()?.is_empty() {
                continue;
            }
            let Some(prefix) = WriterPrefix::try_claim(self, normaliser, name)? else { continue };
            for number in prefix.logs.numbers()? {
                prefix.flush(number, &mut Bytes::new())?;
            }
        }
        Ok(())
    }
}

impl WriterPrefix {
    /// Takes over a prefix whose process has ended, so that prefixes stay few; else starts a new one.
    pub fn claim(store: &Store, normaliser: &StampedNormaliser) -> Result<Self> {
        let mut existing = local::names_in(&store.logs_folder())?.into_iter();
        loop {
            let name = existing.next().unwrap_or_else(|| format!("{:016x}", rand::random::<u64>()));
            match Self::try_claim(store, normaliser, name) {
                Ok(Some(prefix)) => return Ok(prefix),
                Ok(None) => {}
                Err(error) => return Err(cannot_write(store, error)),
            }
        }
    }

    /// `None` when a living process holds it, or when the name is that of a stray file.
    fn try_claim(store: &Store, normaliser: &StampedNormaliser, name: String) -> io::Result<Option<Self>> {
        let logs = LogFolder::new(&store.logs_folder(), &name);
        if logs.path.is_file() {
            return Ok(None);
        }
        local::create_private_dir(&logs.path)?;
        let Some(lock) = local::try_lock(&logs.path.join("lock"))? else { return Ok(None) };
        let normaliser = RwLock::new(normaliser.clone());
        Ok(Some(Self { store: store.clone(), normaliser, name, logs, _lock: lock }))
    }

    pub fn normaliser(&self) -> StampedNormaliser {
        self.normaliser.read().clone()
    }

    pub fn change_normaliser(&self, normaliser: &StampedNormaliser) {
        *self.normaliser.write() = normaliser.clone();
    }

    /// Publishes one log file as segments, then deletes it. Files must be flushed in order.
    pub fn flush(&self, number: u64, buffer: &mut Bytes) -> Result<Manifest> {
        let path = self.logs.file(number);
        let source_id = match self.read_log(number, buffer) {
            Ok(id) => id,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                warn!("{} was deleted before it was flushed; the spans in it are lost", path.display());
                let (manifest, _) = self.store.manifest(&self.name)?;
                return Ok(manifest);
            }
            Err(error) => return Err(error).with_context(|| format!("cannot read {}", path.display())),
        };
        let log = self.logs.decode(number, buffer.clone(), &self.normaliser())?;
        let made_from = if log.facts_unchanged && !log.is_damaged { vec![source_id] } else { Vec::new() };
        let origin = SegmentOrigin::FlushOrMerge { made_from };
        let mut segments = NewSegments::new(&self.store, &self.name, log.stamp, origin);
        add_traces(log.records, &mut segments)?;

        failpoint::reach("flush-before-segment")?;
        let segments = segments.finish()?;
        failpoint::reach("flush-before-publish")?;
        let published = self.store.publish(&self.name, &segments, |manifest| {
            if manifest.flushed_through >= number {
                return false;
            }
            manifest.flushed_through = number;
            for segment in &segments {
                manifest.add(segment);
            }
            true
        })?;
        let manifest = published.context("a new segment was deleted before it could be published")?;
        failpoint::reach("flush-after-publish")?;

        if log.is_damaged {
            let kept = path.with_extension("damaged");
            fs::rename(&path, &kept)?;
            warn!(
                "{} is damaged; its sound parts were stored, and it is kept as {}",
                path.display(),
                kept.display()
            );
        } else {
            fs::remove_file(&path)?;
        }
        Ok(manifest)
    }

    /// Reads a log file into the memory of `buffer`, and gives the id that a snapshot would give the file.
    fn read_log(&self, number: u64, buffer: &mut Bytes) -> io::Result<String> {
        let mut file = File::open(self.logs.file(number))?;
        let metadata = file.metadata()?;
        let mut content = Vec::from(std::mem::take(buffer));
        content.clear();
        content.reserve_exact((metadata.len() as usize).next_multiple_of(BUFFER_STEP_BYTES));
        file.read_to_end(&mut content)?;
        *buffer = content.into();
        log_id(&self.name, number, &metadata)
    }

    /// Deletes the files that a crash or a failed publish left. It must not run beside a flush or a compaction.
    pub fn delete_orphans(&self) -> Result<()> {
        let files = self.store.objects.files(&path_of(&self.name, ""))?;
        let now_s = chrono::Utc::now().timestamp();
        // A publish that timed out may still reach the bucket, and name one of these files. Writing the manifest
        // anew makes the bucket refuse that publish.
        let manifest = self
            .store
            .change_manifest(&self.name, |manifest| !orphans(&files, manifest, now_s).is_empty())?;
        for name in orphans(&files, &manifest, now_s) {
            self.store.objects.delete(&path_of(&self.name, name))?;
        }

        let Some(store_folder) = self.store.folder() else { return Ok(()) };
        let folder = store_folder.join(path_of(&self.name, ""));
        for name in local::names_in(&folder)? {
            // `object_store` writes `x.parquet#1`, and renames it when it is complete.
            let is_half_written = name.contains(".parquet#");
            if is_half_written && !SegmentOrigin::is_from_prune(&name) {
                fs::remove_file(folder.join(name))?;
            }
        }
        Ok(())
    }
}

/// `records` are sorted as a segment holds them.
fn add_traces(records: Vec<Record>, segments: &mut NewSegments) -> Result<()> {
    let traces: Vec<_> =
        Record::traces(&records).map(|trace| (TraceKind::of(trace, 1), trace.len())).collect();
    let mut records = records.into_iter();
    for (kind, length) in traces {
        segments.add(kind, records.by_ref().take(length))?;
    }
    Ok(())
}

/// The segment files that the manifest does not know, and never will.
fn orphans<'a>(files: &'a [(String, ObjectMeta)], manifest: &Manifest, now_s: i64) -> Vec<&'a str> {
    let mut orphans = Vec::new();
    for (name, file) in files {
        let is_listed = manifest.holds(name) || manifest.has_retired(name);
        let age_s = now_s - file.last_modified.timestamp();
        let may_be_published_soon = SegmentOrigin::is_from_prune(name) && age_s < MAX_PRUNE_S;
        if name.ends_with(".parquet") && !is_listed && !may_be_published_soon {
            orphans.push(name.as_str());
        }
    }
    orphans
}

fn cannot_write(store: &Store, error: io::Error) -> anyhow::Error {
    let advice = match error.kind() {
        ErrorKind::PermissionDenied => " (if another user left files there, give them back with `chown -R`)",
        _ => "",
    };
    anyhow::Error::new(error).context(format!("cannot write in {}{advice}", store.logs_folder().display()))
}
