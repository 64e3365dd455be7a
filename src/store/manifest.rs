//! A writer's list of segments. Replacing it is the one step that publishes and retires.

use anyhow::Result;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tracing::warn;

use super::segment::SegmentInfo;
use super::{FORMAT, Store};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Counts the changes, so that a reader can tell a store that was restored from a backup.
    pub generation: u64,
    /// Changes when records are deleted; anything worked out before then is void.
    pub epoch: u64,
    /// Log files up to this number are in segments.
    pub flushed_through: u64,
    pub segments: Vec<SegmentInfo>,
    /// Replaced segments, kept a while for readers who began before.
    pub retired: Vec<Retired>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Retired {
    pub name: String,
    pub at_s: i64,
}

/// A silently changed name would make its segment look like litter, so the manifest has a checksum.
#[derive(Serialize, Deserialize)]
struct Sealed<'a> {
    format: u32,
    crc: u32,
    #[serde(borrow)]
    manifest: &'a RawValue,
}

impl Manifest {
    fn encode(&self) -> Result<Vec<u8>> {
        let manifest = serde_json::value::to_raw_value(self)?;
        let crc = crc32fast::hash(manifest.get().as_bytes());
        Ok(serde_json::to_vec(&Sealed { format: FORMAT, crc, manifest: &manifest })?)
    }

    fn decode(json: &[u8]) -> Option<Self> {
        let sealed = serde_json::from_slice::<Sealed>(json).ok()?;
        let json = sealed.manifest.get();
        serde_json::from_str(json).ok().filter(|_| crc32fast::hash(json.as_bytes()) == sealed.crc)
    }

    pub fn holds(&self, name: &str) -> bool {
        self.segments.iter().any(|segment| segment.name == name)
    }

    /// Puts `new` in place of `old`. False, with no change, if one of `old` is gone already.
    pub fn replace(&mut self, old: &[&str], new: Option<&SegmentInfo>) -> bool {
        if !old.iter().all(|name| self.holds(name)) {
            return false;
        }
        self.segments.retain(|segment| !old.contains(&segment.name.as_str()));
        self.segments.extend(new.cloned());
        let at_s = chrono::Utc::now().timestamp();
        self.retired.extend(old.iter().map(|name| Retired { name: (*name).into(), at_s }));
        true
    }
}

pub fn path_of(writer: &str, name: &str) -> String {
    format!("writers/{writer}/{name}")
}

pub const FILE_NAME: &str = "manifest.json";

impl Store {
    /// The manifest, and what was damaged on the way to it.
    pub(super) fn manifest(&self, writer: &str) -> Result<(Manifest, Vec<String>)> {
        self.manifest_from(writer, self.objects.get(&path_of(writer, FILE_NAME))?)
    }

    /// Without a sound manifest every segment in the prefix counts: readers drop repeats, so only time is lost.
    fn manifest_from(&self, writer: &str, json: Option<Bytes>) -> Result<(Manifest, Vec<String>)> {
        self.refuse_newer(json.as_deref().unwrap_or_default())?;
        if let Some(manifest) = json.as_deref().and_then(Manifest::decode) {
            return Ok((manifest, Vec::new()));
        }
        let (mut manifest, mut damage) = (Manifest::default(), Vec::new());
        if json.is_some() {
            let name = self.name_of(&path_of(writer, FILE_NAME));
            damage.push(format!("{name} is damaged; its segments were found without it"));
        }
        for (name, _) in
            self.objects.files(&path_of(writer, ""))?.iter().filter(|(name, _)| name.ends_with(".parquet"))
        {
            let Some(file) = self.objects.get(&path_of(writer, name))? else { continue };
            // One that cannot be read stays listed, so that readers name it and nobody deletes it.
            let unreadable =
                SegmentInfo { name: name.clone(), bytes: file.len() as u64, ..Default::default() };
            manifest.segments.push(SegmentInfo::recover(name, &file).unwrap_or(unreadable));
        }
        Ok((manifest, damage))
    }

    /// `change` says whether it changed anything. It may be called again, also on its own result.
    pub(super) fn change_manifest(
        &self,
        writer: &str,
        change: impl Fn(&mut Manifest) -> bool,
    ) -> Result<Manifest> {
        let mut latest = Manifest::default();
        self.objects.swap(&path_of(writer, FILE_NAME), |json| {
            let damage;
            (latest, damage) = self.manifest_from(writer, json)?;
            damage.iter().for_each(|damage| warn!("{damage}, and it is written anew"));
            if !change(&mut latest) && damage.is_empty() {
                return Ok(None);
            }
            latest.generation += 1;
            latest.encode().map(Some)
        })?;
        Ok(latest)
    }
}
