//! Deleting traces, in every writer's prefix. Each old file goes as soon as it is replaced, so that the work needs
//! room for only one segment.

use std::cell::Cell;

use anyhow::Result;
use foldhash::HashSet;

use super::compact::merge;
use super::manifest::{self, path_of};
use super::prefix::{PRUNED, Prefix};
use super::segment::SegmentInfo;
use super::source::SourceFile;
use super::{PruneSpace, ReadError, Record, Snapshot, StampedNormaliser, Store, TraceKey, failpoint};

#[derive(Clone)]
pub struct SegmentName {
    pub(super) writer: String,
    pub(super) name: String,
}

impl Snapshot {
    /// The segments that hold only these traces. Damage may hide other spans, so then there are none.
    pub fn segments_within(&self, traces: &HashSet<TraceKey>) -> Result<Vec<SegmentName>> {
        let mut segments = Vec::new();
        for source in &self.sources {
            if let SourceFile::Segment(segment) = &source.file
                && source.index()?.keys.iter().all(|key| traces.contains(key))
            {
                segments.push(SegmentName { writer: source.writer.to_string(), name: segment.name.clone() });
            }
        }
        Ok(if self.damage().is_empty() { segments } else { Vec::new() })
    }
}

impl Store {
    /// Turns the logs of dead writers into segments.
    pub fn flush_abandoned_logs(&self, reading: &StampedNormaliser) -> Result<()> {
        Prefix::flush_abandoned(self, reading)
    }

    /// Whether the store's bucket keeps the old versions of what is deleted.
    pub fn keeps_versions(&self) -> Result<bool> {
        for writer in self.objects.folders("writers")? {
            if self.objects.is_versioned(&path_of(&writer, manifest::FILE_NAME))? {
                return Ok(true);
            }
        }
        self.objects.is_versioned(super::IDENTITY_FILE)
    }

    /// Deletes whole segments. If a merge has replaced one meanwhile, its traces are left to [`Self::delete_traces`].
    pub fn delete_segments(&self, segments: &[SegmentName], space: &PruneSpace) -> Result<()> {
        for of_writer in segments.chunk_by(|a, b| a.writer == b.writer) {
            let writer = &of_writer[0].writer;
            let manifest = space.write(|| {
                self.change_manifest(writer, |manifest| {
                    let held =
                        of_writer.iter().map(|segment| &*segment.name).filter(|name| manifest.holds(name));
                    let held: Vec<&str> = held.collect();
                    manifest.epoch += 1;
                    !held.is_empty() && manifest.replace(&held, None)
                })
            })?;
            space.write(|| self.delete_retired(writer, manifest.clone(), 0))?;
        }
        Ok(())
    }

    /// Removes traces from the snapshot's segments, and gives the damage that kept it from some. A part of a trace
    /// stays if it has a record that `must_stay`, such as a new span that came after the traces were chosen.
    pub fn delete_traces(
        &self,
        reading: &StampedNormaliser,
        snapshot: &Snapshot,
        doomed: &HashSet<TraceKey>,
        must_stay: impl Fn(&Record) -> bool,
        space: &PruneSpace,
    ) -> Result<Vec<String>> {
        let keep = |key, records: &[Record]| !doomed.contains(&key) || records.iter().any(&must_stay);
        let mut spared = Vec::new();
        for source in &snapshot.sources {
            if let SourceFile::Segment(old) = &source.file
                && source.index()?.keys.iter().any(|key| doomed.contains(key))
            {
                spared.extend(self.rewrite(reading, &source.writer, old, keep, space)?);
            }
        }
        for writer in snapshot.writers.keys() {
            space.write(|| self.delete_retired(writer, self.manifest(writer)?.0, 0))?;
        }
        Ok(spared)
    }

    /// Gives the segment's damage if it has any, and then leaves it: a copy would lose its newer spans for good.
    fn rewrite(
        &self,
        reading: &StampedNormaliser,
        writer: &str,
        old: &SegmentInfo,
        keep: impl Fn(TraceKey, &[Record]) -> bool,
        space: &PruneSpace,
    ) -> Result<Option<String>> {
        let alone = self.snapshot_of(reading, writer, &[old]);
        let new = space.write(|| {
            let rest = merge(&alone.sources, &keep)?;
            if !alone.damage().is_empty() {
                return Ok(None);
            }
            self.put_segment(writer, PRUNED, rest, reading.stamp_after([old.normaliser]), Vec::new())
        })?;
        if let Some(damage) = alone.damage().into_keys().next() {
            return Ok(Some(damage));
        }
        failpoint::reach("prune-before-publish")?;
        let replaced = Cell::new(false);
        let manifest = space.write(|| {
            self.change_manifest(writer, |manifest| {
                manifest.epoch += 1;
                replaced.set(manifest.replace(&[&old.name], new.as_ref()));
                replaced.get()
            })
        })?;
        failpoint::reach("prune-after-publish")?;
        // A merge won the race, and the traces live on in its output.
        if !replaced.get() {
            return Err(ReadError::Replaced(old.name.clone()).into());
        }
        space.write(|| self.delete_retired(writer, manifest.clone(), 0))?;
        Ok(None)
    }
}
