//! Rewriting segments: merging small ones and those that overlap, and renewing outdated facts.
//!
//! A quiet collector flushes a small segment every ten seconds, and a reader pays for each file. Merging everything
//! each time would rewrite every span again and again. So segments are sorted into tiers by size, each tier four times
//! the last, and four of one tier merge into one:
//!
//! ```text
//! under 64 KiB      a b c d   ──▶ e
//! 64 to 256 KiB     e f g h   ──▶ i
//! …
//! 8 MiB and over    left alone
//! ```
//!
//! A span is thus rewritten a few times at most. A merge drops no record but repeats, and never replaces a damaged
//! segment, since the user may still restore that.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use tracing::warn;

use super::failpoint;
use super::manifest::{Manifest, SegmentOrigin, path_of};
use super::new_segments::{FULL_CHUNK_BYTES, NewSegments, TraceKind};
use super::normaliser::StampedNormaliser;
use super::overlap::Overlaps;
use super::prefix::WriterPrefix;
use super::record::{Projection, Record, TraceKey, slice_of};
use super::segment::SegmentInfo;
use super::snapshot::Snapshot;
use super::source::{FileReplaced, Source, segment_id};

const SEGMENTS_PER_MERGE: usize = 4;
const SMALLEST_TIER_BYTES: u64 = 64 << 10;
/// A segment of this size is left alone.
const FULL_SEGMENT_BYTES: u64 = 8 << 20;

/// Bounds a merge's memory: it holds about this many rows of the usual size at a time.
const ROWS_PER_SLICE: u64 = 12_000;
const USUAL_BODY_BYTES: u64 = 1_400;
/// A row group that was closed for its bytes takes as much memory as this many rows of the usual size.
const USUAL_ROWS_PER_GROUP: u64 = 3_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Compaction {
    MergeOnly,
    /// With nothing to merge, rewrite one segment whose facts another normaliser made.
    MergeOrRenewFacts,
}

impl WriterPrefix {
    /// Does one rewrite and gives the new manifest, or `None` if none is due. `damaged` collects the names of the
    /// segments that must be left as they are.
    pub fn compact(
        &self,
        manifest: &Manifest,
        compaction: Compaction,
        damaged: &mut BTreeSet<String>,
    ) -> Result<Option<Manifest>> {
        let normaliser = self.normaliser();
        let sound = sound_segments(manifest, damaged);
        let mut inputs = due_for_merge(&sound);
        if inputs.is_empty() && compaction == Compaction::MergeOrRenewFacts {
            inputs.extend(sound.into_iter().find(|segment| normaliser.outdates(segment.normaliser)));
        }
        self.rewrite(&inputs, damaged)
    }

    /// As [`Self::compact`], for the segments that hold the same long runs as the one named `new`.
    pub fn merge_overlapping(
        &self,
        manifest: &Manifest,
        new: &str,
        overlaps: &mut Overlaps,
        damaged: &mut BTreeSet<String>,
    ) -> Result<Option<Manifest>> {
        let inputs = overlaps.due_for_merge(&self.store, &self.name, &sound_segments(manifest, damaged), new);
        self.rewrite(&inputs, damaged)
    }

    fn rewrite(&self, inputs: &[&SegmentInfo], damaged: &mut BTreeSet<String>) -> Result<Option<Manifest>> {
        if inputs.is_empty() {
            return Ok(None);
        }
        let normaliser = self.normaliser();
        let names: Vec<_> = inputs.iter().map(|segment| segment.name.as_str()).collect();
        let stamps: Vec<_> = inputs.iter().map(|segment| segment.normaliser).collect();
        let made_from = if normaliser.keeps_facts(&stamps) { self.source_ids(&names)? } else { Vec::new() };
        let origin = SegmentOrigin::FlushOrMerge { made_from };
        let mut merged = NewSegments::new(&self.store, &self.name, normaliser.stamp_after(&stamps), origin);
        if !self.merge_if_sound(&normaliser, inputs, &mut merged)? {
            let found = self.damaged_among(&normaliser, inputs);
            ensure!(!found.is_empty(), "cannot decode the segments {names:?}");
            damaged.extend(found);
            let (manifest, _) = self.store.manifest(&self.name)?;
            return Ok(Some(manifest));
        }

        let merged = merged.finish()?;
        failpoint::reach("compact-before-publish")?;
        let published =
            self.store.publish(&self.name, &merged, |manifest| manifest.replace(&names, &merged))?;
        failpoint::reach("compact-after-publish")?;
        match published {
            Some(manifest) => Ok(Some(manifest)),
            None => Ok(Some(self.store.manifest(&self.name)?.0)),
        }
    }

    /// False when an input is damaged or gone. One that is gone was either replaced by `prune`, or lost.
    fn merge_if_sound(
        &self,
        normaliser: &StampedNormaliser,
        inputs: &[&SegmentInfo],
        merged: &mut NewSegments,
    ) -> Result<bool> {
        let snapshot = Snapshot::of_segments(&self.store, normaliser, &self.name, inputs);
        match merge(&snapshot.sources, |_, trace| trace.to_vec(), merged) {
            Ok(()) => Ok(snapshot.damage().is_empty()),
            Err(error) if error.is::<FileReplaced>() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The names of the segments that cannot be read in full. It warns of the damage.
    fn damaged_among(&self, normaliser: &StampedNormaliser, segments: &[&SegmentInfo]) -> Vec<String> {
        let mut names = Vec::new();
        for segment in segments {
            match Snapshot::of_segments(&self.store, normaliser, &self.name, &[segment]).check() {
                Ok(messages) if messages.is_empty() => continue,
                Ok(messages) => {
                    for message in messages {
                        warn!("{message}");
                    }
                }
                Err(_) => {}
            }
            names.push(segment.name.clone());
        }
        names
    }

    /// The ids that a snapshot gives these segments; none if one of them is gone.
    fn source_ids(&self, names: &[&str]) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for (name, file) in self.store.objects.files(&path_of(&self.name, ""))? {
            if names.contains(&name.as_str()) {
                ids.push(segment_id(&self.name, &name, &file));
            }
        }
        Ok(if ids.len() == names.len() { ids } else { Vec::new() })
    }
}

fn sound_segments<'a>(manifest: &'a Manifest, damaged: &BTreeSet<String>) -> Vec<&'a SegmentInfo> {
    let is_sound = |segment: &&SegmentInfo| segment.is_readable() && !damaged.contains(&segment.name);
    manifest.segments.iter().filter(is_sound).collect()
}

/// The inputs' chunks must fit one segment, or a merge might give as many as it took, and never end.
fn is_small(segment: &SegmentInfo) -> bool {
    segment.bytes < FULL_SEGMENT_BYTES && segment.chunk_bytes < FULL_CHUNK_BYTES / SEGMENTS_PER_MERGE as u64
}

/// The oldest segments of the smallest tier that has enough for a merge; none if no tier has.
fn due_for_merge<'a>(segments: &[&'a SegmentInfo]) -> Vec<&'a SegmentInfo> {
    let mut tiers = BTreeMap::<_, Vec<&SegmentInfo>>::new();
    for segment in segments.iter().filter(|segment| is_small(segment)) {
        // `None`, which sorts first, for the smallest tier.
        let tier = (segment.bytes / SMALLEST_TIER_BYTES).checked_ilog(SEGMENTS_PER_MERGE as u64);
        tiers.entry(tier).or_default().push(segment);
    }
    let mut inputs = tiers.into_values().find(|tier| tier.len() >= SEGMENTS_PER_MERGE).unwrap_or_default();
    inputs.sort_by_key(|segment| segment.stats.first_start_ns);
    inputs.truncate(SEGMENTS_PER_MERGE);
    inputs
}

/// Copies what is `kept` of each trace into `merged`. To bound its memory, it takes one slice of the trace keys at a
/// time.
pub(super) fn merge(
    sources: &[Source],
    kept: impl Fn(TraceKey, &[Record]) -> Vec<Record>,
    merged: &mut NewSegments,
) -> Result<()> {
    let mut rows = 0;
    for source in sources {
        rows += memory_in_usual_rows(source)?;
    }
    let slices = rows / ROWS_PER_SLICE + 1;

    for slice in 0..slices {
        let mut traces = BTreeMap::<TraceKey, (usize, Vec<Record>)>::new();
        for source in sources {
            let is_in_slice = |key| slice_of(key, slices) == slice;
            source.scan(is_in_slice, Projection::FactsAndOtlp, |key, trace| {
                let (pieces, records) = traces.entry(key).or_default();
                *pieces += 1;
                records.append(&mut kept(key, trace));
            })?;
        }
        for (pieces, mut trace) in traces.into_values() {
            Record::sort_and_dedup(&mut trace);
            merged.add(TraceKind::of(&trace, pieces), trace)?;
        }
    }
    Ok(())
}

/// The memory that a segment takes when it is read, counted in rows of the usual size. Large spans show as many row
/// groups, or as large blocks.
fn memory_in_usual_rows(source: &Source) -> Result<u64> {
    let Some(segment) = source.segment() else { return Ok(0) };
    let index = source.index()?;
    let full_groups = index.groups.len().saturating_sub(1) as u64;
    let blocks = index.blocks.iter().chain(&index.chunk_blocks);
    let rows_in_blocks = blocks.map(|block| block.bytes / USUAL_BODY_BYTES).sum();
    Ok(segment.stats.rows.max(full_groups * USUAL_ROWS_PER_GROUP).max(rows_in_blocks))
}
