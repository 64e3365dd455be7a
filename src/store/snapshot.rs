//! The store at one moment: every segment and log file, ready to be read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result};
use bytes::Bytes;
use object_store::ObjectMeta;

use super::index::{IndexBuilder, Outline};
use super::log::LogFolder;
use super::manifest::path_of;
use super::segment::{SegmentInfo, Tail};
use super::{Index, Reading, Record, Store, TraceKey, local};

/// Row groups fetched at once.
const FETCH_GROUPS: usize = 8;

pub struct Snapshot {
    pub sources: Vec<Source>,
    /// Each writer's epoch and generation.
    pub writers: BTreeMap<String, (u64, u64)>,
    shared: Arc<Shared>,
}

/// Messages that name damaged files, each with the id of its source if that is among the snapshot's.
pub type Damage = BTreeMap<String, Option<String>>;

struct Shared {
    store: Store,
    reading: Reading,
    damage: Mutex<Damage>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Width {
    Narrow,
    Whole,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// Take a new snapshot and start again.
    #[error("{0} was replaced while it was being read; try again")]
    Replaced(String),
}

/// A segment or a log file. Damage is noted in the snapshot, and costs only the damaged part.
pub struct Source {
    /// Changes whenever the content may have.
    pub id: String,
    pub(super) writer: String,
    pub(super) file: SourceFile,
    shared: Arc<Shared>,
    opened: OnceLock<Opened>,
}

pub(super) enum SourceFile {
    Segment(SegmentInfo),
    /// Held open, so that the flusher may delete it.
    Log {
        folder: LogFolder,
        number: u64,
        file: File,
        bytes: u64,
    },
}

#[derive(Default)]
struct Opened {
    tail: Option<Tail>,
    /// A log's records.
    records: Vec<Record>,
    /// For a log, and for a segment whose facts were derived again.
    built: Option<IndexBuilder>,
}

pub(super) fn stamp(file: &ObjectMeta) -> String {
    format!("{}@{}", file.size, file.last_modified.timestamp_micros())
}

impl Store {
    pub fn snapshot(&self, reading: &Reading) -> Result<Snapshot> {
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
            let id = format!("{writer}/{number}:{bytes}@{:?}", about.modified()?);
            snapshot.add(id, &writer, SourceFile::Log { folder, number, file, bytes });
        }
        Ok(snapshot)
    }

    pub(super) fn logs_folder(&self) -> std::path::PathBuf {
        self.local.join("logs")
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
    pub(super) fn empty(store: &Store, reading: &Reading) -> Self {
        let shared = Shared { store: store.clone(), reading: reading.clone(), damage: Mutex::default() };
        Self { sources: Vec::new(), writers: BTreeMap::new(), shared: Arc::new(shared) }
    }

    pub(super) fn add(&mut self, id: String, writer: &str, file: SourceFile) {
        self.sources.push(Source {
            id,
            writer: writer.into(),
            file,
            shared: self.shared.clone(),
            opened: OnceLock::new(),
        });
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
                    self.add(format!("{path}:{}", stamp(file)), writer, SourceFile::Segment(segment))
                }
            }
        }
        damage.into_iter().for_each(|damage| self.shared.note(damage, None));
        Ok(manifest.flushed_through)
    }

    /// What was found damaged so far.
    pub fn damage(&self) -> Damage {
        self.shared.damage.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Reads every byte, and gives all the damage.
    pub fn check(&self) -> Result<Vec<String>> {
        for source in &self.sources {
            for group in source.opened()?.tail.iter().flat_map(|tail| &tail.index.groups) {
                let content = source.fetch(&[group.range(Width::Whole)])?.concat();
                source.or_note(group.check(&content));
            }
        }
        let logs = self.shared.store.logs_folder();
        for writer in local::names_in(&logs)? {
            let folder = logs.join(writer);
            for name in local::names_in(&folder)?.iter().filter(|name| name.ends_with(".damaged")) {
                let path = folder.join(name);
                self.shared.note(
                    format!(
                        "{} is a damaged log; its sound parts were kept, so you may delete it",
                        path.display()
                    ),
                    None,
                );
            }
        }
        Ok(self.damage().into_keys().collect())
    }
}

impl Shared {
    fn note(&self, damage: String, source: Option<&Source>) {
        self.damage
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(damage, source.map(|source| source.id.clone()));
    }
}

impl Source {
    pub fn is_log(&self) -> bool {
        matches!(self.file, SourceFile::Log { .. })
    }

    pub fn outline(&self) -> Result<&Outline> {
        static NOTHING: std::sync::LazyLock<Outline> = std::sync::LazyLock::new(Outline::default);
        Ok(match &self.file {
            SourceFile::Segment(info) if !self.is_outdated() => &info.outline,
            _ => self.opened()?.built.as_ref().map_or(&NOTHING, |built| &built.outline),
        })
    }

    pub fn index(&self) -> Result<&Index> {
        static NOTHING: std::sync::LazyLock<Index> = std::sync::LazyLock::new(Index::default);
        let opened = self.opened()?;
        let built = opened.built.as_ref().map(|built| &built.index);
        Ok(built.or(opened.tail.as_ref().map(|tail| &tail.index)).unwrap_or(&NOTHING))
    }

    /// Calls `each` with the records of every wanted trace key, in rising order.
    pub fn scan(
        &self,
        wanted: impl Fn(TraceKey) -> bool,
        width: Width,
        mut each: impl FnMut(TraceKey, &[Record]),
    ) -> Result<()> {
        let opened = self.opened()?;
        let mut hand_out = |keys: &[TraceKey], rows: &[u32], mut records: &[Record]| {
            for (key, rows) in keys.iter().zip(rows) {
                let Some(trace) = records.split_off(..*rows as usize) else { return };
                if wanted(*key) {
                    each(*key, trace);
                }
            }
        };
        match (&opened.tail, &opened.built) {
            (Some(tail), _) => {
                self.scan_groups(tail, |keys| keys.iter().any(|key| wanted(*key)), width, &mut hand_out)?
            }
            (None, Some(built)) => hand_out(&built.index.keys, &built.index.rows, &opened.records),
            (None, None) => {}
        }
        Ok(())
    }

    fn scan_groups(
        &self,
        tail: &Tail,
        wanted: impl Fn(&[TraceKey]) -> bool,
        width: Width,
        mut each: impl FnMut(&[TraceKey], &[u32], &[Record]),
    ) -> Result<()> {
        let index = &tail.index;
        let groups = index.groups.iter().enumerate().scan(0, |start, (number, group)| {
            *start += group.traces as usize;
            Some((number, group, *start - group.traces as usize..*start))
        });
        let groups: Vec<_> =
            groups.filter(|(_, _, traces)| index.keys.get(traces.clone()).is_some_and(&wanted)).collect();
        let Some(mut decoder) = (!groups.is_empty()).then(|| self.or_note(tail.decoder())).flatten() else {
            return Ok(());
        };
        let width = if self.is_outdated() { Width::Whole } else { width };
        for groups in groups.chunks(FETCH_GROUPS) {
            let ranges: Vec<_> = groups.iter().map(|(_, group, _)| group.range(width)).collect();
            for ((number, group, traces), content) in groups.iter().zip(self.fetch(&ranges)?) {
                let Some(mut records) = self.or_note(decoder.decode(*number, group, content, width)) else {
                    continue;
                };
                if self.is_outdated() {
                    records.iter_mut().for_each(|record| self.shared.reading.derive_again(record));
                }
                each(&index.keys[traces.clone()], &index.rows[traces.clone()], &records);
            }
        }
        Ok(())
    }

    pub(super) fn is_outdated(&self) -> bool {
        matches!(&self.file, SourceFile::Segment(info) if self.shared.reading.outdates(info.normaliser))
    }

    fn opened(&self) -> Result<&Opened> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let opened = match &self.file {
            SourceFile::Segment(info) => self.open_segment(info)?,
            SourceFile::Log { folder, number, file, bytes } => {
                let contents = folder.decode(*number, read_up_to(file, *bytes)?, &self.shared.reading)?;
                if contents.damaged {
                    self.shared.note(
                        format!("{} is damaged; the requests in its damaged part are left out", self.name()),
                        Some(self),
                    );
                }
                Opened {
                    tail: None,
                    built: Some(IndexBuilder::of(&contents.records)),
                    records: contents.records,
                }
            }
        };
        Ok(self.opened.get_or_init(|| opened))
    }

    fn open_segment(&self, info: &SegmentInfo) -> Result<Opened> {
        let content =
            self.fetch(std::slice::from_ref(&(info.tail_start..info.bytes)))?.pop().unwrap_or_default();
        let Some(tail) = self.or_note(Tail::decode(info, content)) else { return Ok(Opened::default()) };
        // The stored links and outline are the old normaliser's too.
        let mut built = self.is_outdated().then(IndexBuilder::default);
        if let Some(built) = &mut built {
            let add = |_: &[_], _: &[_], records: &[Record]| {
                Record::traces(records).for_each(|trace| built.add(trace))
            };
            self.scan_groups(&tail, |_| true, Width::Whole, add)?;
        }
        Ok(Opened { tail: Some(tail), records: Vec::new(), built })
    }

    fn fetch(&self, ranges: &[std::ops::Range<u64>]) -> Result<Vec<Bytes>> {
        let SourceFile::Segment(info) = &self.file else { return Ok(Vec::new()) };
        let objects = &self.shared.store.objects;
        match objects.get_ranges(&path_of(&self.writer, &info.name), ranges) {
            Err(object_store::Error::NotFound { .. }) => Err(ReadError::Replaced(self.name()).into()),
            fetched => fetched
                .map_err(|error| objects.explain(error))
                .with_context(|| format!("cannot read {}", self.name())),
        }
    }

    fn or_note<T>(&self, decoded: Result<T>) -> Option<T> {
        let note = |error: &_| {
            self.shared
                .note(format!("{} is damaged ({error}); that part is left out", self.name()), Some(self))
        };
        decoded.inspect_err(note).ok()
    }

    fn name(&self) -> String {
        match &self.file {
            SourceFile::Segment(info) => self.shared.store.name_of(&path_of(&self.writer, &info.name)),
            SourceFile::Log { folder, number, .. } => folder.file(*number).display().to_string(),
        }
    }
}

/// A log shrinks when its writer cuts off a failed write.
fn read_up_to(file: &File, bytes: u64) -> std::io::Result<Bytes> {
    let (mut content, mut filled) = (vec![0; bytes as usize], 0);
    while let read @ 1.. = file.read_at(&mut content[filled..], filled as u64)? {
        filled += read;
    }
    content.truncate(filled);
    Ok(content.into())
}
