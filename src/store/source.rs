//! Reads one segment or log file of a snapshot.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::Result;
use bytes::Bytes;
use object_store::ObjectMeta;
use parking_lot::Mutex;

use super::block::BodyBlock;
use super::bodies::{BlockSource, Bodies, BodyReader};
use super::handle::Store;
use super::index::IndexBuilder;
use super::log::LogFolder;
use super::manifest::path_of;
use super::normaliser::StampedNormaliser;
use super::objects::version_of;
use super::proto::{BlockPlace, Index};
use super::record::{Projection, Record, TraceKey};
use super::segment::SegmentInfo;
use super::segment_reader::SegmentTail;
use super::stats::SourceStats;

const GROUPS_PER_FETCH: usize = 8;

/// The index and the statistics of a segment whose index is damaged.
static EMPTY: LazyLock<IndexBuilder> = LazyLock::new(IndexBuilder::default);

/// A segment or a log file. Damage is noted in the snapshot, and only the damaged part is left out.
pub struct Source {
    /// Changes whenever the content may have.
    pub id: String,
    /// The ids of the sources whose records, taken together and repeats aside, are exactly those of this segment and of
    /// any that were published with it: the log file that was flushed, or the segments that were merged. Whatever was worked
    /// out from all of those holds for this one. Empty when that is not known, or when records or facts changed on the way.
    pub made_from: Vec<String>,
    pub(super) writer: String,
    file: SourceFile,
    context: Arc<ReadContext>,
    pub(super) loaded: OnceLock<Arc<Loaded>>,
}

pub(super) enum SourceFile {
    Segment(SegmentInfo),
    /// Held open, so that the flusher may delete it. Only its first `bytes` belong to the snapshot.
    Log {
        folder: LogFolder,
        number: u64,
        file: File,
        bytes: u64,
    },
}

/// What a source keeps in memory from its first use on.
pub(super) enum Loaded {
    /// A log has no index on the disk, so it is read in full.
    Log {
        records: Vec<Record>,
        built: IndexBuilder,
    },
    /// `rebuilt` takes the place of the stored index and statistics when the facts had to be derived again.
    Segment {
        tail: Box<SegmentTail>,
        rebuilt: Option<IndexBuilder>,
    },
    DamagedSegment,
}

/// Messages that name damaged files, each with the id of its source if that is among the snapshot's.
pub type Damage = BTreeMap<String, Option<String>>;

/// A merge or a prune took the file away. Take a new snapshot and start again.
#[derive(Debug, thiserror::Error)]
#[error("{0} was replaced while it was being read; try again")]
pub struct FileReplaced(pub(super) String);

/// What a snapshot and its sources have in common.
pub(super) struct ReadContext {
    pub store: Store,
    normaliser: StampedNormaliser,
    damage: Mutex<Damage>,
}

impl ReadContext {
    pub fn new(store: &Store, normaliser: &StampedNormaliser) -> Self {
        Self { store: store.clone(), normaliser: normaliser.clone(), damage: Mutex::default() }
    }

    pub fn damage(&self) -> Damage {
        self.damage.lock().clone()
    }

    pub fn note_damage(&self, message: String, source: Option<&Source>) {
        self.damage.lock().insert(message, source.map(|source| source.id.clone()));
    }
}

impl Source {
    pub(super) fn new(id: String, writer: &str, file: SourceFile, context: Arc<ReadContext>) -> Self {
        let made_from = match &file {
            SourceFile::Segment(info) => info.made_from.clone(),
            SourceFile::Log { .. } => Vec::new(),
        };
        Self { id, made_from, writer: writer.into(), file, context, loaded: OnceLock::new() }
    }

    /// `None` for a log, which would have to be read to tell.
    pub fn segment_rows(&self) -> Option<u64> {
        match &self.file {
            SourceFile::Segment(info) => Some(info.stats.rows),
            SourceFile::Log { .. } => None,
        }
    }

    pub fn is_log(&self) -> bool {
        self.segment().is_none()
    }

    pub(super) fn segment(&self) -> Option<&SegmentInfo> {
        match &self.file {
            SourceFile::Segment(info) => Some(info),
            SourceFile::Log { .. } => None,
        }
    }

    /// For a segment whose facts are current, this reads nothing.
    pub fn stats(&self) -> Result<&SourceStats> {
        if let Some(segment) = self.segment()
            && !self.is_outdated()
        {
            return Ok(&segment.stats);
        }
        Ok(match self.loaded()? {
            Loaded::Log { built, .. } | Loaded::Segment { rebuilt: Some(built), .. } => &built.stats,
            Loaded::Segment { rebuilt: None, .. } | Loaded::DamagedSegment => &EMPTY.stats,
        })
    }

    pub fn index(&self) -> Result<&Index> {
        Ok(match self.loaded()? {
            Loaded::Log { built, .. } | Loaded::Segment { rebuilt: Some(built), .. } => &built.index,
            Loaded::Segment { tail, rebuilt: None } => &tail.index,
            Loaded::DamagedSegment => &EMPTY.index,
        })
    }

    /// Calls `each` with the records of every wanted trace key, in rising order.
    pub fn scan(
        &self,
        wanted: impl Fn(TraceKey) -> bool,
        projection: Projection,
        each: impl FnMut(TraceKey, &[Record]),
    ) -> Result<()> {
        self.scan_file(wanted, projection, Bodies::Copied, each)
    }

    /// As [`Source::scan`] of whole records, for a caller that only looks at them. No body is copied, so a record
    /// that is kept must be [`Record::detached`].
    pub fn scan_in_place(
        &self,
        wanted: impl Fn(TraceKey) -> bool,
        each: impl FnMut(TraceKey, &[Record]),
    ) -> Result<()> {
        self.scan_file(wanted, Projection::FactsAndOtlp, Bodies::InPlace, each)
    }

    fn scan_file(
        &self,
        wanted: impl Fn(TraceKey) -> bool,
        projection: Projection,
        bodies: Bodies,
        mut each: impl FnMut(TraceKey, &[Record]),
    ) -> Result<()> {
        match self.loaded()? {
            Loaded::Segment { tail, .. } => self.scan_segment(tail, wanted, projection, bodies, each)?,
            Loaded::Log { records, built } => {
                let mut rest = &records[..];
                for (key, rows) in built.index.keys.iter().zip(&built.index.rows) {
                    let Some(trace) = rest.split_off(..*rows as usize) else { break };
                    if wanted(*key) {
                        each(*key, trace);
                    }
                }
            }
            Loaded::DamagedSegment => {}
        }
        Ok(())
    }

    /// Reads every byte, and notes any damage.
    pub(super) fn check(&self) -> Result<()> {
        let Loaded::Segment { tail, .. } = self.loaded()? else { return Ok(()) };
        for group in &tail.index.groups {
            let content = self.fetch_one(group.byte_range(Projection::FactsAndOtlp))?;
            self.ok_or_note_damage(group.check(&content));
        }
        for place in tail.index.blocks.iter().chain(&tail.index.chunk_blocks) {
            self.fetch_block(place)?;
        }
        Ok(())
    }

    /// Fetches only the row groups that hold a wanted trace.
    fn scan_segment(
        &self,
        tail: &SegmentTail,
        wanted: impl Fn(TraceKey) -> bool,
        projection: Projection,
        bodies: Bodies,
        mut each: impl FnMut(TraceKey, &[Record]),
    ) -> Result<()> {
        let mut groups = tail.index.row_groups();
        groups.retain(|group| group.keys.iter().any(|key| wanted(*key)));
        if groups.is_empty() {
            return Ok(());
        }
        let Some(mut decoder) = self.ok_or_note_damage(tail.decoder()) else { return Ok(()) };
        let is_outdated = self.is_outdated();
        let projection = if is_outdated { Projection::FactsAndOtlp } else { projection };
        let mut blocks = BodyReader::new(self, &tail.index, bodies);

        for groups in groups.chunks(GROUPS_PER_FETCH) {
            let ranges: Vec<_> = groups.iter().map(|group| group.entry.byte_range(projection)).collect();
            for (group, content) in groups.iter().zip(self.fetch(&ranges)?) {
                let decoded = decoder.decode(group.number, group.entry, content, projection);
                let Some(mut records) = self.ok_or_note_damage(decoded) else { continue };
                let mut rest = &mut records[..];
                for (key, rows) in group.keys.iter().zip(group.rows) {
                    let Some(trace) = rest.split_off_mut(..*rows as usize) else { break };
                    if !wanted(*key) {
                        continue;
                    }
                    if projection == Projection::FactsAndOtlp && !blocks.follow_pointers(trace)? {
                        continue;
                    }
                    if is_outdated {
                        self.context.normaliser.derive_again(trace);
                    }
                    each(*key, trace);
                }
            }
        }
        Ok(())
    }

    /// Whether it is a segment whose facts must be derived again.
    fn is_outdated(&self) -> bool {
        self.segment().is_some_and(|segment| self.context.normaliser.outdates(segment.normaliser))
    }

    fn loaded(&self) -> Result<&Loaded> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let loaded = match &self.file {
            SourceFile::Segment(info) => self.load_segment(info)?,
            SourceFile::Log { folder, number, file, bytes } => {
                let log = folder.decode(*number, read_up_to(file, *bytes)?, &self.context.normaliser)?;
                if log.is_damaged {
                    let message =
                        format!("{} is damaged; the requests in its damaged part are left out", self.name());
                    self.context.note_damage(message, Some(self));
                }
                Loaded::Log { built: IndexBuilder::of(&log.records), records: log.records }
            }
        };
        Ok(self.loaded.get_or_init(|| Arc::new(loaded)))
    }

    fn load_segment(&self, info: &SegmentInfo) -> Result<Loaded> {
        let content = self.fetch_one(info.tail_start..info.bytes)?;
        let Some(tail) = self.ok_or_note_damage(SegmentTail::decode(info, content)) else {
            return Ok(Loaded::DamagedSegment);
        };
        let mut rebuilt = None;
        if self.is_outdated() {
            // The stored links and statistics come from the old facts too.
            let mut builder = IndexBuilder::default();
            let add = |_, trace: &[Record]| builder.add(trace);
            self.scan_segment(&tail, |_| true, Projection::FactsAndOtlp, Bodies::InPlace, add)?;
            rebuilt = Some(builder);
        }
        Ok(Loaded::Segment { tail: Box::new(tail), rebuilt })
    }

    fn fetch_one(&self, range: Range<u64>) -> Result<Bytes> {
        Ok(self.fetch(&[range])?.pop().unwrap_or_default())
    }

    fn fetch(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let Some(segment) = self.segment() else { return Ok(Vec::new()) };
        let objects = &self.context.store.objects;
        match objects.get_ranges(&path_of(&self.writer, &segment.name), ranges) {
            Ok(contents) => Ok(contents),
            Err(object_store::Error::NotFound { .. }) => Err(FileReplaced(self.name()).into()),
            Err(error) => Err(objects.explain(error).context(format!("cannot read {}", self.name()))),
        }
    }

    fn ok_or_note_damage<T>(&self, decoded: Result<T>) -> Option<T> {
        decoded.inspect_err(|fault| self.note_damage(fault)).ok()
    }

    fn name(&self) -> String {
        match &self.file {
            SourceFile::Segment(info) => self.context.store.name_of(&path_of(&self.writer, &info.name)),
            SourceFile::Log { folder, number, .. } => folder.file(*number).display().to_string(),
        }
    }
}

impl BlockSource for Source {
    fn fetch_block(&self, place: &BlockPlace) -> Result<Option<BodyBlock>> {
        let content = self.fetch_one(place.start..place.end)?;
        Ok(self.ok_or_note_damage(place.open(content)))
    }

    fn note_damage(&self, fault: &anyhow::Error) {
        let message = format!("{} is damaged ({fault}); that part is left out", self.name());
        self.context.note_damage(message, Some(self));
    }
}

pub(super) fn segment_id(writer: &str, name: &str, file: &ObjectMeta) -> String {
    format!("{}:{}", path_of(writer, name), version_of(file))
}

pub(super) fn log_id(writer: &str, number: u64, file: &Metadata) -> std::io::Result<String> {
    Ok(format!("{writer}/{number}:{}@{:?}", file.len(), file.modified()?))
}

/// It may give less: a log shrinks when its writer cuts off a failed write.
fn read_up_to(file: &File, bytes: u64) -> std::io::Result<Bytes> {
    let mut content = vec![0; bytes as usize];
    let mut filled = 0;
    loop {
        let read = file.read_at(&mut content[filled..], filled as u64)?;
        if read == 0 {
            content.truncate(filled);
            return Ok(content.into());
        }
        filled += read;
    }
}
