//! Reads one segment or log file of a snapshot.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{File, Metadata};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result};
use bytes::Bytes;
use object_store::ObjectMeta;

use super::block::{Block, Pointer};
use super::index::{IndexBuilder, SourceStats};
use super::log::LogFolder;
use super::manifest::path_of;
use super::objects::version_of;
use super::proto::BlockPlace;
use super::record::StoredBody;
use super::segment::{SegmentInfo, Tail};
use super::{Index, Record, StampedNormaliser, Store, TraceKey};

/// Row groups fetched at once.
const FETCH_GROUPS: usize = 8;

/// Messages that name damaged files, each with the id of its source if that is among the snapshot's.
pub type Damage = BTreeMap<String, Option<String>>;

/// What a snapshot and its sources have in common.
pub(super) struct Shared {
    pub store: Store,
    reading: StampedNormaliser,
    damage: Mutex<Damage>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Projection {
    /// Ids, times and facts: all that analysis needs.
    Facts,
    /// Also each span or log record as it was sent.
    FactsAndOtlp,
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
    /// The ids of the sources whose records, taken together and repeats aside, are exactly this segment's records:
    /// the log file that was flushed, or the segments that were merged. Whatever was worked out from all of those
    /// holds for this one. Empty when that is not known, or when records or their facts changed on the way.
    #[allow(dead_code)]
    pub made_from: Vec<String>,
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

impl Shared {
    pub fn new(store: &Store, reading: &StampedNormaliser) -> Arc<Self> {
        Arc::new(Self { store: store.clone(), reading: reading.clone(), damage: Mutex::default() })
    }

    pub fn damage(&self) -> Damage {
        self.damage.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn note(&self, damage: String, source: Option<&Source>) {
        self.damage
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(damage, source.map(|source| source.id.clone()));
    }
}

impl Source {
    pub(super) fn new(id: String, writer: &str, file: SourceFile, shared: Arc<Shared>) -> Self {
        let made_from = match &file {
            SourceFile::Segment(info) => info.made_from.clone(),
            SourceFile::Log { .. } => Vec::new(),
        };
        Self { id, made_from, writer: writer.into(), file, shared, opened: OnceLock::new() }
    }

    /// Reads every byte, and notes any damage.
    pub(super) fn check(&self) -> Result<()> {
        for group in self.opened()?.tail.iter().flat_map(|tail| &tail.index.groups) {
            let content = self.fetch(&[group.range(Projection::FactsAndOtlp)])?.concat();
            self.or_note(group.check(&content));
        }
        for place in self.opened()?.tail.iter().flat_map(|tail| &tail.index.blocks) {
            self.block(place)?;
        }
        Ok(())
    }

    pub fn is_log(&self) -> bool {
        matches!(self.file, SourceFile::Log { .. })
    }

    pub fn stats(&self) -> Result<&SourceStats> {
        static NOTHING: std::sync::LazyLock<SourceStats> = std::sync::LazyLock::new(SourceStats::default);
        Ok(match &self.file {
            SourceFile::Segment(info) if !self.is_outdated() => &info.stats,
            _ => self.opened()?.built.as_ref().map_or(&NOTHING, |built| &built.stats),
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
        projection: Projection,
        mut each: impl FnMut(TraceKey, &[Record]),
    ) -> Result<()> {
        let opened = self.opened()?;
        if let Some(tail) = &opened.tail {
            return self.scan_groups(tail, wanted, projection, each);
        }
        let (index, mut records) = (self.index()?, &opened.records[..]);
        for (key, rows) in index.keys.iter().zip(&index.rows) {
            let Some(trace) = records.split_off(..*rows as usize) else { break };
            if wanted(*key) {
                each(*key, trace);
            }
        }
        Ok(())
    }

    fn scan_groups(
        &self,
        tail: &Tail,
        wanted: impl Fn(TraceKey) -> bool,
        projection: Projection,
        mut each: impl FnMut(TraceKey, &[Record]),
    ) -> Result<()> {
        let index = &tail.index;
        let groups = index.groups.iter().enumerate().scan(0, |start, (number, group)| {
            *start += group.traces as usize;
            Some((number, group, *start - group.traces as usize..*start))
        });
        let holds_wanted = |keys: &[TraceKey]| keys.iter().any(|key| wanted(*key));
        let groups: Vec<_> = groups
            .filter(|(_, _, traces)| index.keys.get(traces.clone()).is_some_and(holds_wanted))
            .collect();
        let Some(mut decoder) = (!groups.is_empty()).then(|| self.or_note(tail.decoder())).flatten() else {
            return Ok(());
        };
        let projection = if self.is_outdated() { Projection::FactsAndOtlp } else { projection };
        let mut blocks = BTreeMap::new();
        for groups in groups.chunks(FETCH_GROUPS) {
            let ranges: Vec<_> = groups.iter().map(|(_, group, _)| group.range(projection)).collect();
            for ((number, group, traces), content) in groups.iter().zip(self.fetch(&ranges)?) {
                let mut records =
                    self.or_note(decoder.decode(*number, group, content, projection)).unwrap_or_default();
                let mut rest = &mut records[..];
                for (key, rows) in index.keys[traces.clone()].iter().zip(&index.rows[traces.clone()]) {
                    let Some(trace) = rest.split_off_mut(..*rows as usize) else { break };
                    if wanted(*key)
                        && (projection == Projection::Facts || self.fill_in(trace, index, &mut blocks)?)
                    {
                        each(*key, trace);
                    }
                }
            }
        }
        Ok(())
    }

    /// Follows the records' pointers, and derives outdated facts again. False when a block is damaged.
    fn fill_in(
        &self,
        trace: &mut [Record],
        index: &Index,
        blocks: &mut BTreeMap<usize, Option<Block>>,
    ) -> Result<bool> {
        for otlp in trace.iter_mut().flat_map(|record| &mut record.otlp) {
            let Some(pointer) = otlp.body.bytes().and_then(|cell| Pointer::decode(cell)) else { continue };
            let block = match blocks.entry(pointer.block) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => {
                    let place =
                        self.or_note(index.blocks.get(pointer.block).context("it lacks a block of content"));
                    slot.insert(place.map(|place| self.block(place)).transpose()?.flatten())
                }
            };
            let Some(body) = block.as_ref().and_then(|block| self.or_note(block.body(pointer.item))) else {
                return Ok(false);
            };
            // A copy, so that a record which is kept does not keep its block.
            otlp.body = StoredBody::Plain(Bytes::copy_from_slice(body));
        }
        if self.is_outdated() {
            trace.iter_mut().for_each(|record| self.shared.reading.derive_again(record));
        }
        Ok(true)
    }

    fn block(&self, place: &BlockPlace) -> Result<Option<Block>> {
        let content = self.fetch(std::slice::from_ref(&(place.start..place.end)))?.pop().unwrap_or_default();
        Ok(self.or_note(place.open(content)))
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
        // The stored links and stats are the old normaliser's too.
        let mut built = self.is_outdated().then(IndexBuilder::default);
        if let Some(built) = &mut built {
            self.scan_groups(&tail, |_| true, Projection::FactsAndOtlp, |_, trace| built.add(trace))?;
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

pub(super) fn segment_id(writer: &str, name: &str, file: &ObjectMeta) -> String {
    format!("{}:{}", path_of(writer, name), version_of(file))
}

pub(super) fn log_id(writer: &str, number: u64, file: &Metadata) -> std::io::Result<String> {
    Ok(format!("{writer}/{number}:{}@{:?}", file.len(), file.modified()?))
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
