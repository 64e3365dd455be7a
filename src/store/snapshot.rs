//! The store at one moment: every segment and log file, ready to be read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::log::LogFolder;
use super::manifest::path_of;
use super::source::{Damage, Shared, Source, SourceFile, log_id, segment_id};
use super::{StampedNormaliser, Store, local};

pub struct Snapshot {
    pub sources: Vec<Source>,
    /// Each writer's epoch and generation.
    pub writers: BTreeMap<String, (u64, u64)>,
    shared: Arc<Shared>,
}

impl Store {
    pub fn snapshot(&self, reading: &StampedNormaliser) -> Result<Snapshot> {
        let mut snapshot = Snapshot::empty(self, reading);
        // Logs come first: one that is gone by now is in a manifest that is read afterwards.
        let mut logs = self.open_logs()?;
        for writer in self.objects.folders("writers")? {
            let flushed_through = snapshot.add_segments(&writer)?;
            logs.retain(|(owner, number, _)| *owner != writer || *number > flushed_through);
        }
        for (writer, number, file) in logs {
            let about = file.metadata()?;
            let (folder, bytes) = (LogFolder::new(&self.logs_folder(), &writer), about.len());
            let id = log_id(&writer, number, &about)?;
            snapshot.add(id, &writer, SourceFile::Log { folder, number, file, bytes });
        }
        Ok(snapshot)
    }

    pub(super) fn logs_folder(&self) -> PathBuf {
        self.local.join("logs")
    }

    /// The copies of damaged log files, which are kept for salvage.
    pub fn damaged_logs(&self) -> Result<Vec<PathBuf>> {
        let mut copies = Vec::new();
        for writer in local::names_in(&self.logs_folder())? {
            let folder = self.logs_folder().join(writer);
            let names = local::names_in(&folder)?.into_iter().filter(|name| name.ends_with(".damaged"));
            copies.extend(names.map(|name| folder.join(name)));
        }
        Ok(copies)
    }

    fn open_logs(&self) -> Result<Vec<(String, u64, File)>> {
        let mut logs = Vec::new();
        for writer in local::names_in(&self.logs_folder())? {
            let folder = LogFolder::new(&self.logs_folder(), &writer);
            for number in folder.numbers()? {
                let path = folder.file(number);
                match File::open(&path) {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    file => logs.push((
                        writer.clone(),
                        number,
                        file.with_context(|| format!("cannot read {}", path.display()))?,
                    )),
                }
            }
        }
        Ok(logs)
    }
}

impl Snapshot {
    pub(super) fn empty(store: &Store, reading: &StampedNormaliser) -> Self {
        Self { sources: Vec::new(), writers: BTreeMap::new(), shared: Shared::new(store, reading) }
    }

    pub(super) fn add(&mut self, id: String, writer: &str, file: SourceFile) {
        self.sources.push(Source::new(id, writer, file, self.shared.clone()));
    }

    /// Gives the number of the last log file that the segments cover.
    fn add_segments(&mut self, writer: &str) -> Result<u64> {
        let store = self.shared.store.clone();
        let (mut manifest, mut damage) = store.manifest(writer)?;
        let files = loop {
            let files: BTreeMap<_, _> = store.objects.files(&path_of(writer, ""))?.into_iter().collect();
            if manifest.segments.iter().all(|segment| files.contains_key(&segment.name)) {
                break files;
            }
            // A file is truly missing only if the manifest still names it.
            let earlier = manifest;
            (manifest, damage) = store.manifest(writer)?;
            if manifest == earlier {
                break files;
            }
        };
        self.writers.insert(writer.into(), (manifest.epoch, manifest.generation));
        for segment in manifest.segments {
            let path = path_of(writer, &segment.name);
            match files.get(&segment.name) {
                None => damage.push(format!("{} is missing, and its spans with it", store.name_of(&path))),
                Some(file) if file.size != segment.bytes || segment.index_bytes == 0 => {
                    damage.push(format!(
                        "{} is damaged (cut short or overwritten); its spans are left out",
                        store.name_of(&path)
                    ));
                }
                Some(file) => {
                    self.add(segment_id(writer, &segment.name, file), writer, SourceFile::Segment(segment))
                }
            }
        }
        damage.into_iter().for_each(|damage| self.shared.note(damage, None));
        Ok(manifest.flushed_through)
    }

    /// What was found damaged so far.
    pub fn damage(&self) -> Damage {
        self.shared.damage()
    }

    /// Reads every byte, and gives all the damage.
    pub fn check(&self) -> Result<Vec<String>> {
        self.sources.iter().try_for_each(Source::check)?;
        for path in self.shared.store.damaged_logs()? {
            let advice = "is a damaged log; its sound parts were kept, so you may delete it";
            self.shared.note(format!("{} {advice}", path.display()), None);
        }
        Ok(self.damage().into_keys().collect())
    }
}
