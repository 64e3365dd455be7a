//! Deleting traces, in every writer's prefix. Each old file goes as soon as it is replaced, so that the work needs
//! disk space for only one segment.

use anyhow::Result;
use foldhash::HashSet;

use super::compact::merge;
use super::failpoint;
use super::format::IDENTITY_FILE;
use super::handle::Store;
use super::manifest::{self, SegmentName, SegmentOrigin, path_of};
use super::new_segments::NewSegments;
use super::normaliser::StampedNormaliser;
use super::record::{Record, TraceKey};
use super::segment::SegmentInfo;
use super::snapshot::Snapshot;
use super::source::FileReplaced;
use super::space::PruneSpace;

impl Snapshot {
    /// The segments that hold only these traces. Damage may hide other spans, so then there are none.
    pub fn segments_within(&self, traces: &HashSet<TraceKey>) -> Result<Vec<SegmentName>> {
        let mut segments = Vec::new();
        for source in &self.sources {
            if let Some(segment) = source.segment()
                && source.index()?.keys.iter().all(|key| traces.contains(key))
            {
                segments.push(SegmentName { writer: source.writer.clone(), name: segment.name.clone() });
            }
        }
        Ok(if self.damage().is_empty() { segments } else { Vec::new() })
    }
}

impl Store {
    /// Whether the store's bucket keeps the old versions of what is deleted.
    pub fn keeps_versions(&self) -> Result<bool> {
        for writer in self.objects.folders("writers")? {
            if self.objects.is_versioned(&path_of(&writer, manifest::FILE_NAME))? {
                return Ok(true);
            }
        }
        self.objects.is_versioned(IDENTITY_FILE)
    }

    /// Deletes whole segments. If a merge has replaced one meanwhile, its traces are left to [`Self::delete_traces`].
    pub fn delete_segments(&self, segments: &[SegmentName], space: &PruneSpace) -> Result<()> {
        for of_one_writer in segments.chunk_by(|a, b| a.writer == b.writer) {
            let writer = &of_one_writer[0].writer;
            space.write(|| {
                self.change_manifest(writer, |manifest| {
                    let mut names: Vec<&str> = of_one_writer.iter().map(|segment| &*segment.name).collect();
                    names.retain(|name| manifest.holds(name));
                    manifest.epoch += 1;
                    !names.is_empty() && manifest.replace(&names, &[])
                })
            })?;
            space.write(|| self.delete_retired(writer, 0))?;
        }
        Ok(())
    }

    /// Removes traces from the snapshot's segments, and gives a message for each damaged segment, which it leaves.
    /// `spared` gets what one segment holds of one of those traces, and gives the records that stay all the same.
    pub fn delete_traces(
        &self,
        normaliser: &StampedNormaliser,
        snapshot: &Snapshot,
        traces: &HashSet<TraceKey>,
        spared: impl Fn(TraceKey, &[Record]) -> Vec<Record>,
        space: &PruneSpace,
    ) -> Result<Vec<String>> {
        let kept = |key, records: &[Record]| {
            if traces.contains(&key) { spared(key, records) } else { records.to_vec() }
        };
        let mut damage = Vec::new();
        for source in &snapshot.sources {
            if let Some(old) = source.segment()
                && source.index()?.keys.iter().any(|key| traces.contains(key))
            {
                damage.extend(self.rewrite(normaliser, &source.writer, old, kept, space)?);
            }
        }
        for writer in snapshot.writers.keys() {
            space.write(|| self.delete_retired(writer, 0))?;
        }
        Ok(damage)
    }

    /// Replaces a segment with a copy of the traces to keep. If it is damaged, this gives the message and leaves it:
    /// a copy would lose the newer spans in the damaged part for good.
    fn rewrite(
        &self,
        normaliser: &StampedNormaliser,
        writer: &str,
        old: &SegmentInfo,
        kept: impl Fn(TraceKey, &[Record]) -> Vec<Record>,
        space: &PruneSpace,
    ) -> Result<Option<String>> {
        let snapshot = Snapshot::of_segments(self, normaliser, writer, &[old]);
        let new = space.write(|| {
            let stamp = normaliser.stamp_after(&[old.normaliser]);
            let mut copy = NewSegments::new(self, writer, stamp, SegmentOrigin::Prune);
            merge(&snapshot.sources, &kept, &mut copy)?;
            if snapshot.damage().is_empty() { copy.finish() } else { Ok(Vec::new()) }
        })?;
        if let Some(damage) = snapshot.damage().into_keys().next() {
            return Ok(Some(damage));
        }

        failpoint::reach("prune-before-publish")?;
        let is_replaced = space.write(|| {
            let mut is_replaced = false;
            self.publish(writer, &new, |manifest| {
                is_replaced = manifest.replace(&[&old.name], &new);
                manifest.epoch += u64::from(is_replaced);
                is_replaced
            })?;
            Ok(is_replaced)
        })?;
        failpoint::reach("prune-after-publish")?;
        if !is_replaced {
            // A merge or another deletion won the race, and the traces live on.
            return Err(FileReplaced(old.name.clone()).into());
        }
        space.write(|| self.delete_retired(writer, 0))?;
        Ok(None)
    }
}
