//! A writer's list of segments. Replacing it is the one step that publishes new segments and retires old ones.

use anyhow::Result;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tracing::warn;

use super::format::FORMAT;
use super::handle::Store;
use super::local;
use super::normaliser::NormaliserStamp;
use super::segment::{SegmentInfo, SegmentWriter};

pub const FILE_NAME: &str = "manifest.json";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Counts the changes, so that a reader can tell a store that was restored from a backup.
    pub generation: u64,
    /// Rises when records are deleted.
    pub epoch: u64,
    /// Log files up to this number are in segments.
    pub flushed_through: u64,
    pub segments: Vec<SegmentInfo>,
    /// Replaced segments, kept a while for the readers who began before.
    pub retired: Vec<RetiredSegment>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RetiredSegment {
    pub name: String,
    pub at_s: i64,
}

/// A segment among those of all writers.
#[derive(Clone)]
pub struct SegmentName {
    pub(super) writer: String,
    pub(super) name: String,
}

/// What wrote a new segment.
pub enum SegmentOrigin {
    /// The process that holds the prefix. See `Source::made_from`.
    FlushOrMerge { made_from: Vec<String> },
    /// Perhaps another process. The segment's name says so, or the holder would delete it before it is published.
    Prune,
}

impl SegmentOrigin {
    const PRUNED: &str = "pruned-";

    pub fn is_from_prune(file_name: &str) -> bool {
        file_name.starts_with(Self::PRUNED)
    }
}

/// The manifest with a checksum. Without one, a flipped byte in a name would get that segment deleted as an orphan.
#[derive(Serialize, Deserialize)]
struct ManifestFile<'a> {
    format: u32,
    crc: u32,
    #[serde(borrow)]
    manifest: &'a RawValue,
}

impl Manifest {
    fn encode(&self) -> Result<Vec<u8>> {
        let manifest = serde_json::value::to_raw_value(self)?;
        let crc = crc32fast::hash(manifest.get().as_bytes());
        Ok(serde_json::to_vec(&ManifestFile { format: FORMAT, crc, manifest: &manifest })?)
    }

    /// `None` when it is damaged.
    fn decode(json: &[u8]) -> Option<Self> {
        let file = serde_json::from_slice::<ManifestFile>(json).ok()?;
        let json = file.manifest.get();
        if crc32fast::hash(json.as_bytes()) != file.crc {
            return None;
        }
        serde_json::from_str(json).ok()
    }

    pub fn holds(&self, name: &str) -> bool {
        self.segments.iter().any(|segment| segment.name == name)
    }

    pub fn has_retired(&self, name: &str) -> bool {
        self.retired.iter().any(|retired| retired.name == name)
    }

    pub fn retire(&mut self, name: &str) {
        self.segments.retain(|segment| segment.name != name);
        self.retired.push(RetiredSegment { name: name.into(), at_s: chrono::Utc::now().timestamp() });
    }

    pub fn add(&mut self, segment: &SegmentInfo) {
        // A writer's first manifest is built from its files, and so has an entry from the footer already.
        self.segments.retain(|listed| listed.name != segment.name);
        self.segments.push(segment.clone());
    }

    /// Puts `new` in place of `old`. False, with no change, if one of `old` is gone already.
    pub fn replace(&mut self, old: &[&str], new: &[SegmentInfo]) -> bool {
        if !old.iter().all(|name| self.holds(name)) {
            return false;
        }
        for name in old {
            self.retire(name);
        }
        for segment in new {
            self.add(segment);
        }
        true
    }
}

pub fn path_of(writer: &str, name: &str) -> String {
    format!("writers/{writer}/{name}")
}

impl Store {
    /// A writer's manifest, and a message if its file was damaged.
    pub(super) fn manifest(&self, writer: &str) -> Result<(Manifest, Option<String>)> {
        self.manifest_from(writer, self.objects.get(&path_of(writer, FILE_NAME))?)
    }

    fn manifest_from(&self, writer: &str, json: Option<Bytes>) -> Result<(Manifest, Option<String>)> {
        let Some(json) = json else { return Ok((self.rebuild_manifest(writer)?, None)) };
        self.refuse_newer(&json)?;
        if let Some(manifest) = Manifest::decode(&json) {
            return Ok((manifest, None));
        }
        let name = self.name_of(&path_of(writer, FILE_NAME));
        let damage = format!("{name} is damaged; its segments were found without it");
        Ok((self.rebuild_manifest(writer)?, Some(damage)))
    }

    /// Lists every segment in the prefix, retired ones too. Readers drop repeated records, so that costs only time.
    fn rebuild_manifest(&self, writer: &str) -> Result<Manifest> {
        let mut manifest = Manifest::default();
        for (name, _) in self.objects.files(&path_of(writer, ""))? {
            if name.ends_with(".parquet")
                && let Some(file) = self.objects.get(&path_of(writer, &name))?
            {
                manifest.segments.push(SegmentInfo::recover(&name, &file));
            }
        }
        Ok(manifest)
    }

    /// Applies `change`, which says whether it changed anything, and gives the manifest as it then is.
    /// When another process writes first, `change` is called again, perhaps on its own result.
    pub(super) fn change_manifest(
        &self,
        writer: &str,
        mut change: impl FnMut(&mut Manifest) -> bool,
    ) -> Result<Manifest> {
        let mut latest = Manifest::default();
        self.objects.swap(&path_of(writer, FILE_NAME), |json| {
            let (manifest, damage) = self.manifest_from(writer, json)?;
            latest = manifest;
            if let Some(damage) = &damage {
                warn!("{damage}, and it is written anew");
            }
            let is_changed = change(&mut latest);
            if !is_changed && damage.is_none() {
                return Ok(None);
            }
            latest.generation += 1;
            Ok(Some(latest.encode()?))
        })?;
        Ok(latest)
    }

    /// As [`Self::change_manifest`], for a change that adds the segments `new`. If the change declines, their files go.
    ///
    /// `delete` cannot tell a file that is about to be published from one that a killed writer left. It retires the
    /// file, deletes it, and drops the entry. At each of those stages this gives `None` and changes nothing, so no
    /// manifest ever names a file that is gone.
    pub(super) fn publish(
        &self,
        writer: &str,
        new: &[SegmentInfo],
        mut change: impl FnMut(&mut Manifest) -> bool,
    ) -> Result<Option<Manifest>> {
        let mut are_there = Ok(true);
        let manifest = self.change_manifest(writer, |manifest| {
            are_there = self.are_all_there(writer, new, manifest);
            matches!(are_there, Ok(true)) && change(manifest)
        })?;
        if !are_there? {
            return Ok(None);
        }
        for declined in new.iter().filter(|segment| !manifest.holds(&segment.name)) {
            self.objects.delete(&path_of(writer, &declined.name))?;
        }
        Ok(Some(manifest))
    }

    fn are_all_there(&self, writer: &str, segments: &[SegmentInfo], manifest: &Manifest) -> Result<bool> {
        for segment in segments {
            if manifest.has_retired(&segment.name) || !self.has_file(writer, segment)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn has_file(&self, writer: &str, segment: &SegmentInfo) -> Result<bool> {
        let first_byte = 0..1;
        match self.objects.get_ranges(&path_of(writer, &segment.name), &[first_byte]) {
            Ok(_) => Ok(true),
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            Err(error) => Err(self.objects.explain(error)),
        }
    }

    /// Writes a segment's file, unless it has no records. It counts only once a manifest names it.
    pub(super) fn put_segment(
        &self,
        writer: &str,
        segment: SegmentWriter,
        stamp: NormaliserStamp,
        origin: &SegmentOrigin,
    ) -> Result<Option<SegmentInfo>> {
        let (name_start, made_from) = match origin {
            SegmentOrigin::FlushOrMerge { made_from } => ("", made_from.clone()),
            SegmentOrigin::Prune => (SegmentOrigin::PRUNED, Vec::new()),
        };
        let name = format!("{name_start}{}.parquet", local::unique_name());
        let Some((file, info)) = segment.finish(&name, stamp)? else { return Ok(None) };
        self.objects.put(&path_of(writer, &name), file)?;
        Ok(Some(SegmentInfo { made_from, ..info }))
    }

    /// Deletes the segments that were retired at least `min_age_s` ago, and gives the manifest as it then is.
    /// With 0 it deletes all, even those that a machine with a fast clock retired.
    pub(super) fn delete_retired(&self, writer: &str, min_age_s: i64) -> Result<Manifest> {
        let (manifest, _) = self.manifest(writer)?;
        let now_s = chrono::Utc::now().timestamp();
        let is_due = |retired: &&RetiredSegment| min_age_s == 0 || now_s - retired.at_s >= min_age_s;
        let due: Vec<_> = manifest.retired.iter().filter(is_due).collect();
        if due.is_empty() {
            return Ok(manifest);
        }
        for retired in &due {
            self.objects.delete(&path_of(writer, &retired.name))?;
        }
        self.change_manifest(writer, |manifest| {
            manifest.retired.retain(|retired| !due.contains(&retired));
            true
        })
    }
}
