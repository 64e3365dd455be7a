//! The tables' folder under `cache/`: one manifest, the files that it names, and a lock for whoever writes them.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use tracing::debug;

use super::manifest::CacheManifest;
use crate::config::Config;
use crate::detect::Detectors;
use crate::prices::Pricing;
use crate::store::{self, Store};

const MANIFEST_FILE: &str = "manifest.json";
/// Its time of change is when the folder was last used.
const LOCK_FILE: &str = "lock";
/// The tables of other settings and other releases are deleted once unused for this long.
const UNUSED_FOR: Duration = Duration::from_secs(8 * 86_400);
const LOCK_POLL: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Folder(PathBuf);

/// The right to write the folder, until it is dropped.
pub struct WriteLock(#[expect(dead_code, reason = "it only has to stay open")] File);

#[derive(Serialize, Deserialize)]
struct Checksummed<'a> {
    crc: u32,
    #[serde(borrow)]
    manifest: &'a RawValue,
}

impl Folder {
    /// Each build of tracemend, and each choice of the settings that shape a run, has a folder of its own.
    pub fn for_settings(store: &Store, config: &Config, detectors: &Detectors) -> Result<Self> {
        // Another build may resolve runs differently, whether or not its version says so.
        let binary = std::env::current_exe().and_then(fs::metadata).ok();
        let build = binary.map(|file| (file.len(), file.modified().ok()));
        let rules = Vec::from_iter(detectors.rules().filter_map(|(_, rule)| rule.without_query()));
        let settings = (
            env!("CARGO_PKG_VERSION"),
            build,
            &config.attributes,
            &config.detectors,
            &config.tools,
            rules,
            Pricing::new(config),
        );
        let name = hex::encode(&Sha256::digest(serde_json::to_vec(&settings)?)[..8]);
        Ok(Self(store.cache_folder().join(name)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn has_tables(&self) -> bool {
        self.0.join(MANIFEST_FILE).exists()
    }

    /// An empty one if there is none, or if it is damaged.
    pub fn manifest(&self) -> CacheManifest {
        let read = || -> Option<CacheManifest> {
            let file = fs::read(self.0.join(MANIFEST_FILE)).ok()?;
            let Checksummed { crc, manifest } = serde_json::from_slice(&file).ok()?;
            if crc32fast::hash(manifest.get().as_bytes()) != crc {
                return None;
            }
            serde_json::from_str(manifest.get()).ok()
        };
        read().unwrap_or_default()
    }

    pub fn was_saved_within(&self, age: Duration) -> bool {
        age_of(&self.0.join(MANIFEST_FILE)).is_some_and(|actual| actual < age)
    }

    pub fn mark_as_used(&self) {
        // On a store that this user may not write, those who may will keep the folder alive.
        let lock = File::options().write(true).open(self.0.join(LOCK_FILE));
        let _ = lock.and_then(|lock| lock.set_modified(SystemTime::now()));
    }

    pub fn is_locked(&self) -> bool {
        matches!(store::try_lock(&self.0.join(LOCK_FILE)), Ok(None))
    }

    /// `None` if another process still has the lock after `patience`, or if the folder cannot be written.
    pub fn lock(&self, patience: Duration) -> Option<WriteLock> {
        let started = Instant::now();
        loop {
            match store::create_private_dir(&self.0).and_then(|()| store::try_lock(&self.0.join(LOCK_FILE))) {
                Ok(Some(file)) => return Some(WriteLock(file)),
                Ok(None) if started.elapsed() < patience => std::thread::sleep(LOCK_POLL),
                Ok(None) => return None,
                Err(error) => {
                    debug!("cannot keep tables in {}: {error}", self.0.display());
                    return None;
                }
            }
        }
    }

    /// Writes the new files, then the manifest, and then deletes the files that it no longer names.
    pub fn save(&self, manifest: &CacheManifest, _: &WriteLock) -> Result<()> {
        if let Err(error) = self.write(manifest) {
            // The disk may be full, and the collector's log needs the space more.
            self.delete_files_outside(&self.manifest())?;
            return Err(error);
        }
        self.delete_files_outside(manifest)?;
        self.delete_others(|other| age_of(&other.0.join(LOCK_FILE)).is_some_and(|age| age > UNUSED_FOR))
    }

    fn write(&self, manifest: &CacheManifest) -> Result<()> {
        for file in manifest.files() {
            if let Some(content) = &file.unsaved {
                store::write_private(&self.0.join(&file.name), content)?;
            }
        }
        let json = serde_json::value::to_raw_value(manifest)?;
        let checksummed = Checksummed { crc: crc32fast::hash(json.get().as_bytes()), manifest: &json };
        Ok(store::write_private(&self.0.join(MANIFEST_FILE), &serde_json::to_vec(&checksummed)?)?)
    }

    fn delete_files_outside(&self, manifest: &CacheManifest) -> Result<()> {
        let mut named = BTreeSet::from([OsStr::new(LOCK_FILE), OsStr::new(MANIFEST_FILE)]);
        named.extend(manifest.files().into_iter().map(|file| OsStr::new(&file.name)));
        for file in fs::read_dir(&self.0)?.flatten() {
            if !named.contains(file.file_name().as_os_str()) {
                fs::remove_file(file.path())?;
            }
        }
        Ok(())
    }

    /// Deletes the folders of other settings and releases for which `must_go` holds.
    pub fn delete_others(&self, must_go: impl Fn(&Self) -> bool) -> Result<()> {
        for entry in fs::read_dir(self.0.parent().unwrap_or(&self.0))?.flatten() {
            let other = Self(entry.path());
            if other.0 != self.0 && must_go(&other) {
                fs::remove_dir_all(&other.0)?;
            }
        }
        Ok(())
    }
}

fn age_of(file: &Path) -> Option<Duration> {
    fs::metadata(file).ok()?.modified().ok()?.elapsed().ok()
}
