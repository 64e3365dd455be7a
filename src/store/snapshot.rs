//! The store at one moment: every segment and log file, ready to be read.
//!
//! Writers go on meanwhile, and a reader takes no lock. It still misses no span, because of the order of its steps:
//!
//! 1. It opens the log files. A file that is deleted later stays readable.
//! 2. It reads the manifests. A log file that was gone in step 1 is in a segment by now.
//! 3. It drops the log files that a manifest says are flushed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use object_store::ObjectMeta;
use serde::{Deserialize, Serialize};

use super::handle::Store;
use super::local;
use super::log::LogFolder;
use super::manifest::{Manifest, path_of};
use super::normaliser::StampedNormaliser;
use super::segment::SegmentInfo;
use super::source::{Damage, ReadContext, Source, SourceFile, log_id, segment_id};

pub struct Snapshot {
    pub sources: Vec<Source>,
    pub writers: BTreeMap<String, WriterProgress>,
    context: Arc<ReadContext>,
}

/// The counters of one writer's manifest, as a snapshot found them. The default is a writer that has none yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct WriterProgress {
    epoch: u64,
    generation: u64,
}

impl WriterProgress {
    /// A prune raises the epoch, and a restored backup lowers the generation.
    pub fn may_have_lost_spans_since(self, earlier: Self) -> bool {
        self.epoch != earlier.epoch || self.generation < earlier.generation
    }
}

struct HeldLog {
    writer: String,
    number: u64,
    file: File,
}

impl Store {
    pub fn snapshot(&self, normaliser: &StampedNormaliser) -> Result<Snapshot> {
        let mut snapshot = Snapshot::empty(self, normaliser);
        let mut logs = self.open_logs()?;
        for writer in self.objects.folders("writers")? {
            let flushed_through = snapshot.add_segments(&writer)?;
            logs.retain(|log| log.writer != writer || log.number > flushed_through);
        }
        for HeldLog { writer, number, file } in logs {
            let metadata = file.metadata()?;
            let id = log_id(&writer, number, &metadata)?;
            let folder = LogFolder::new(&self.logs_folder(), &writer);
            snapshot.add(id, &writer, SourceFile::Log { folder, number, file, bytes: metadata.len() });
        }
        Ok(snapshot)
    }

    /// The copies of damaged log files, which are kept for salvage.
    pub fn damaged_logs(&self) -> Result<Vec<PathBuf>> {
        let mut copies = Vec::new();
        for writer in local::names_in(&self.logs_folder())? {
            let folder = self.logs_folder().join(writer);
            for name in local::names_in(&folder)? {
                if name.ends_with(".damaged") {
                    copies.push(folder.join(name));
                }
            }
        }
        Ok(copies)
    }

    fn open_logs(&self) -> Result<Vec<HeldLog>> {
        let mut logs = Vec::new();
        for writer in local::names_in(&self.logs_folder())? {
            let folder = LogFolder::new(&self.logs_folder(), &writer);
            for number in folder.numbers()? {
                let path = folder.file(number);
                match File::open(&path) {
                    Ok(file) => logs.push(HeldLog { writer: writer.clone(), number, file }),
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => {
                        return Err(error).with_context(|| format!("cannot read {}", path.display()));
                    }
                }
            }
        }
        Ok(logs)
    }
}

impl Snapshot {
    fn empty(store: &Store, normaliser: &StampedNormaliser) -> Self {
        let context = Arc::new(ReadContext::new(store, normaliser));
        Self { sources: Vec::new(), writers: BTreeMap::new(), context }
    }

    /// Only these segments, in order to rewrite them.
    pub(super) fn of_segments(
        store: &Store,
        normaliser: &StampedNormaliser,
        writer: &str,
        segments: &[&SegmentInfo],
    ) -> Self {
        let mut snapshot = Self::empty(store, normaliser);
        for &segment in segments {
            snapshot.add(segment.name.clone(), writer, SourceFile::Segment(segment.clone()));
        }
        snapshot
    }

    fn add(&mut self, id: String, writer: &str, file: SourceFile) {
        self.sources.push(Source::new(id, writer, file, self.context.clone()));
    }

    /// Gives the number of the last log file that the segments cover.
    fn add_segments(&mut self, writer: &str) -> Result<u64> {
        let (manifest, files) = self.manifest_and_files(writer)?;
        let progress = WriterProgress { epoch: manifest.epoch, generation: manifest.generation };
        self.writers.insert(writer.into(), progress);
        for segment in manifest.segments {
            let name = self.context.store.name_of(&path_of(writer, &segment.name));
            match files.get(&segment.name) {
                None => self.context.note_damage(format!("{name} is missing, and its spans with it"), None),
                Some(file) if file.size != segment.bytes || !segment.is_readable() => {
                    let message =
                        format!("{name} is damaged (cut short or overwritten); its spans are left out");
                    self.context.note_damage(message, None);
                }
                Some(file) => {
                    let id = segment_id(writer, &segment.name, file);
                    self.add(id, writer, SourceFile::Segment(segment));
                }
            }
        }
        Ok(manifest.flushed_through)
    }

    /// A writer's manifest, and its files by name. A segment may be replaced and deleted between reading the one and
    /// listing the others, so a file counts as missing only if the manifest still names it afterwards.
    fn manifest_and_files(&self, writer: &str) -> Result<(Manifest, BTreeMap<String, ObjectMeta>)> {
        let store = &self.context.store;
        let (mut manifest, mut damage) = store.manifest(writer)?;
        let files = loop {
            let files: BTreeMap<_, _> = store.objects.files(&path_of(writer, ""))?.into_iter().collect();
            if manifest.segments.iter().all(|segment| files.contains_key(&segment.name)) {
                break files;
            }
            let (newer, newer_damage) = store.manifest(writer)?;
            damage = newer_damage;
            if newer == manifest {
                break files;
            }
            manifest = newer;
        };
        if let Some(damage) = damage {
            self.context.note_damage(damage, None);
        }
        Ok((manifest, files))
    }

    /// What was found damaged so far.
    pub fn damage(&self) -> Damage {
        self.context.damage()
    }

    /// Reads every byte, and gives all the damage.
    pub fn check(&self) -> Result<Vec<String>> {
        for source in &self.sources {
            source.check()?;
        }
        for path in self.context.store.damaged_logs()? {
            let advice = "is a damaged log; its sound parts were kept, so you may delete it";
            self.context.note_damage(format!("{} {advice}", path.display()), None);
        }
        Ok(self.damage().into_keys().collect())
    }
}
