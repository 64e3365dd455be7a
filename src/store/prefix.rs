//! One writer's prefix and log, held by one process at a time: turning its log files into segments.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::sync::{PoisonError, RwLock};

use anyhow::{Context, Result};
use bytes::Bytes;
use object_store::ObjectMeta;
use tracing::warn;

use super::log::LogFolder;
use super::manifest::{Manifest, path_of};
use super::reading::NormaliserStamp;
use super::segment::{SegmentInfo, SegmentWriter};
use super::source::log_id;
use super::{Record, StampedNormaliser, Store, failpoint, local};

/// Starts the name of a segment that `prune` wrote, perhaps from another process.
pub const PRUNED: &str = "pruned-";
/// Log files differ a little in size, and their buffer should not grow for each.
const BUFFER_STEP_BYTES: usize = 4 << 20;
const DAY_S: i64 = 86_400;

pub struct Prefix {
    pub store: Store,
    reading: RwLock<StampedNormaliser>,
    pub name: String,
    pub logs: LogFolder,
    _lock: File,
}

impl Prefix {
    /// Takes over a prefix whose process has ended, so that prefixes stay few; else starts a new one.
    pub fn claim(store: &Store, reading: &StampedNormaliser) -> Result<Self> {
        let folder = store.logs_folder();
        let mut names = local::names_in(&folder)?.into_iter();
        loop {
            let name = names.next().unwrap_or_else(|| format!("{:016x}", rand::random::<u64>()));
            let claimed = Self::try_claim(store, reading, name);
            if let Some(prefix) = claimed.map_err(|error| cannot_write(store, error))? {
                return Ok(prefix);
            }
        }
    }

    fn try_claim(store: &Store, reading: &StampedNormaliser, name: String) -> std::io::Result<Option<Self>> {
        let logs = LogFolder::new(&store.logs_folder(), &name);
        if logs.path.is_file() {
            return Ok(None);
        }
        local::create_private_dir(&logs.path)?;
        let lock = local::try_lock(&logs.path.join("lock"))?;
        Ok(lock.map(|_lock| Self {
            store: store.clone(),
            reading: RwLock::new(reading.clone()),
            name,
            logs,
            _lock,
        }))
    }

    pub fn reading(&self) -> StampedNormaliser {
        self.reading.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn change_normaliser(&self, reading: &StampedNormaliser) {
        *self.reading.write().unwrap_or_else(PoisonError::into_inner) = reading.clone();
    }

    /// Flushes the logs that dead processes left.
    pub fn flush_abandoned(store: &Store, reading: &StampedNormaliser) -> Result<()> {
        for name in local::names_in(&store.logs_folder())? {
            if !LogFolder::new(&store.logs_folder(), &name).numbers()?.is_empty()
                && let Some(prefix) = Self::try_claim(store, reading, name)?
            {
                prefix
                    .logs
                    .numbers()?
                    .into_iter()
                    .try_for_each(|number| prefix.flush(number, &mut Bytes::new()).map(drop))?;
            }
        }
        Ok(())
    }

    /// Publishes one log file as a segment, then deletes it. Files must be flushed in order.
    pub fn flush(&self, number: u64, buffer: &mut Bytes) -> Result<Manifest> {
        let (path, mut content) = (self.logs.file(number), Vec::from(std::mem::take(buffer)));
        content.clear();
        let read = File::open(&path).and_then(|mut file| {
            let metadata = file.metadata()?;
            content.reserve_exact((metadata.len() as usize).next_multiple_of(BUFFER_STEP_BYTES));
            file.read_to_end(&mut content)?;
            log_id(&self.name, number, &metadata)
        });
        if read.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            warn!("{} was deleted before it was flushed; the spans in it are lost", path.display());
            return Ok(self.store.manifest(&self.name)?.0);
        }
        let id = read.with_context(|| format!("cannot read {}", path.display()))?;
        *buffer = content.into();
        let contents = self.logs.decode(number, buffer.clone(), &self.reading())?;
        let lengths: Vec<_> = Record::traces(&contents.records).map(<[_]>::len).collect();
        let (mut segment, mut records) = (SegmentWriter::new()?, contents.records.into_iter());
        lengths.into_iter().try_for_each(|length| segment.add(records.by_ref().take(length)))?;

        failpoint::reach("flush-before-segment")?;
        let made_from = if contents.facts_unchanged && !contents.damaged { vec![id] } else { Vec::new() };
        let segment = self.store.put_segment(&self.name, "", segment, contents.stamp, made_from)?;
        failpoint::reach("flush-before-publish")?;
        let manifest = self.store.change_manifest(&self.name, |manifest| {
            let is_new = manifest.flushed_through < number;
            if is_new {
                manifest.flushed_through = number;
                let unlisted = segment.clone().filter(|segment| !manifest.holds(&segment.name));
                manifest.segments.extend(unlisted);
            }
            is_new
        })?;
        failpoint::reach("flush-after-publish")?;
        if contents.damaged {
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

    /// Deletes what a crash or a failed publish left behind. It must not run beside a flush or a compaction.
    pub fn delete_litter(&self) -> Result<()> {
        let files = self.store.objects.files(&path_of(&self.name, ""))?;
        let now_s = chrono::Utc::now().timestamp();
        let litter = |manifest: &Manifest| -> Vec<&String> {
            let is_litter = |(name, file): &&(String, ObjectMeta)| {
                let listed =
                    manifest.holds(name) || manifest.retired.iter().any(|retired| retired.name == *name);
                let may_be_published_soon =
                    name.starts_with(PRUNED) && now_s - file.last_modified.timestamp() < DAY_S;
                name.ends_with(".parquet") && !listed && !may_be_published_soon
            };
            files.iter().filter(is_litter).map(|(name, _)| name).collect()
        };
        // A publish that timed out may still reach the bucket. Once the manifest has moved on, it is refused.
        let manifest = self.store.change_manifest(&self.name, |manifest| !litter(manifest).is_empty())?;
        for name in litter(&manifest) {
            self.store.objects.delete(&path_of(&self.name, name))?;
        }
        if let Some(folder) = self.store.folder().map(|folder| folder.join(path_of(&self.name, ""))) {
            let half_written = |name: &&String| name.contains(".parquet#") && !name.starts_with(PRUNED);
            for name in local::names_in(&folder)?.iter().filter(half_written) {
                fs::remove_file(folder.join(name))?;
            }
        }
        Ok(())
    }
}

fn cannot_write(store: &Store, error: std::io::Error) -> anyhow::Error {
    let advice = match error.kind() {
        ErrorKind::PermissionDenied => " (if another user left files there, give them back with `chown -R`)",
        _ => "",
    };
    anyhow::Error::new(error).context(format!("cannot write in {}{advice}", store.logs_folder().display()))
}

impl Store {
    /// Writes a segment's file. It counts only once a manifest names it.
    pub(super) fn put_segment(
        &self,
        writer: &str,
        lead: &str,
        segment: SegmentWriter,
        stamp: NormaliserStamp,
        made_from: Vec<String>,
    ) -> Result<Option<SegmentInfo>> {
        let name = format!("{lead}{}.parquet", local::unique_name());
        let Some((file, info)) = segment.finish(&name, stamp)? else { return Ok(None) };
        self.objects.put(&path_of(writer, &name), file)?;
        Ok(Some(SegmentInfo { made_from, ..info }))
    }

    /// Deletes the segments that were retired at least `age_s` ago.
    pub(super) fn delete_retired(&self, writer: &str, manifest: Manifest, age_s: i64) -> Result<Manifest> {
        let now_s = chrono::Utc::now().timestamp();
        let due: Vec<_> =
            manifest.retired.iter().filter(|retired| age_s == 0 || now_s - retired.at_s >= age_s).collect();
        if due.is_empty() {
            return Ok(manifest);
        }
        due.iter().try_for_each(|retired| self.objects.delete(&path_of(writer, &retired.name)))?;
        self.change_manifest(writer, |manifest| {
            manifest.retired.retain(|retired| !due.contains(&retired));
            true
        })
    }
}
