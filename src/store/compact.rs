//! Rewriting segments: merging small ones, and renewing outdated facts.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tracing::warn;

use super::manifest::{Manifest, path_of};
use super::prefix::Prefix;
use super::segment::{SegmentInfo, SegmentWriter};
use super::source::{SourceFile, segment_id};
use super::{Projection, ReadError, Record, Snapshot, Source, StampedNormaliser, Store, TraceKey, failpoint};

/// Segments merge this many at a time, with others of about their size, so a span is rewritten a few times at most.
const FAN_IN: usize = 4;
const SMALLEST_TIER_BYTES: u64 = 64 << 10;
/// A segment of this size is left alone.
const FULL_BYTES: u64 = 8 << 20;
/// Bounds a merge's memory: it holds about this many rows at a time.
const SLICE_ROWS: u64 = 12_000;
const USUAL_BODY_BYTES: u64 = 1_400;

impl Prefix {
    /// Does one rewrite, if any is due. `damaged` collects the segments that must be left as they are.
    pub fn compact(
        &self,
        manifest: &Manifest,
        renew: bool,
        damaged: &mut BTreeSet<String>,
    ) -> Result<Option<Manifest>> {
        let reading = &self.reading();
        let sound = || {
            manifest
                .segments
                .iter()
                .filter(|segment| segment.index_bytes > 0 && !damaged.contains(&segment.name))
        };
        let outdated = || Some(vec![sound().find(|segment| renew && reading.outdates(segment.normaliser))?]);
        let Some(inputs) = mergeable(sound()).or_else(outdated) else { return Ok(None) };

        let names: Vec<_> = inputs.iter().map(|segment| segment.name.as_str()).collect();
        let snapshot = self.store.snapshot_of(reading, &self.name, &inputs);
        let merged = match merge(&snapshot.sources, |_, _| true) {
            // Either `prune` replaced one, or it is lost; a newer manifest tells which.
            Err(error) if error.is::<ReadError>() => None,
            merged => Some(merged?),
        };
        let Some(merged) = merged.filter(|_| snapshot.damage().is_empty()) else {
            for input in inputs {
                let damage = self.store.snapshot_of(reading, &self.name, &[input]).check();
                if !damage.as_ref().is_ok_and(Vec::is_empty) {
                    damage.into_iter().flatten().for_each(|damage| warn!("{damage}"));
                    damaged.insert(input.name.clone());
                }
            }
            anyhow::ensure!(
                names.iter().any(|name| damaged.contains(*name)),
                "cannot decode the segments {names:?}"
            );
            return Ok(Some(self.store.manifest(&self.name)?.0));
        };
        let stamps: Vec<_> = inputs.iter().map(|segment| segment.normaliser).collect();
        let made_from = if reading.keeps_facts(&stamps) { self.source_ids(&names)? } else { Vec::new() };
        let merged =
            self.store.put_segment(&self.name, "", merged, reading.stamp_after(stamps), made_from)?;
        failpoint::reach("compact-before-publish")?;
        let manifest =
            self.store.change_manifest(&self.name, |manifest| manifest.replace(&names, merged.as_ref()))?;
        failpoint::reach("compact-after-publish")?;
        Ok(Some(manifest))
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

/// The oldest segments of the smallest tier that has enough.
fn mergeable<'a>(segments: impl Iterator<Item = &'a SegmentInfo>) -> Option<Vec<&'a SegmentInfo>> {
    let mut tiers = BTreeMap::<_, Vec<_>>::new();
    for segment in segments.filter(|segment| segment.bytes < FULL_BYTES) {
        tiers
            .entry((segment.bytes / SMALLEST_TIER_BYTES).checked_ilog(FAN_IN as u64))
            .or_default()
            .push(segment);
    }
    let mut tier = tiers.into_values().find(|tier| tier.len() >= FAN_IN)?;
    tier.sort_by_key(|segment| segment.stats.first_start_ns);
    tier.truncate(FAN_IN);
    Some(tier)
}

/// Copies the kept traces into one segment, a slice of the keys at a time.
pub(super) fn merge(sources: &[Source], keep: impl Fn(TraceKey, &[Record]) -> bool) -> Result<SegmentWriter> {
    let mut cost = 0;
    for source in sources {
        if let SourceFile::Segment(info) = &source.file {
            // A row group is cut short when its spans are large, so many groups also mean much memory.
            let index = source.index()?;
            let packed_rows = index.blocks.iter().map(|block| block.bytes / USUAL_BODY_BYTES).sum();
            cost += info.stats.rows.max(index.groups.len().saturating_sub(1) as u64 * 3_000).max(packed_rows);
        }
    }
    let slices = cost / SLICE_ROWS + 1;
    let mut merged = SegmentWriter::new()?;
    for slice in 0..slices {
        let mut traces = BTreeMap::<TraceKey, Vec<Record>>::new();
        for source in sources {
            let wanted = |key| super::slice_of(key, slices) == slice;
            source.scan(wanted, Projection::FactsAndOtlp, |key, trace| {
                if keep(key, trace) {
                    traces.entry(key).or_default().extend_from_slice(trace);
                }
            })?;
        }
        for mut trace in traces.into_values() {
            Record::arrange(&mut trace);
            merged.add(trace)?;
        }
    }
    Ok(merged)
}

impl Store {
    pub(super) fn snapshot_of(
        &self,
        reading: &StampedNormaliser,
        writer: &str,
        segments: &[&SegmentInfo],
    ) -> Snapshot {
        let mut snapshot = Snapshot::empty(self, reading);
        for segment in segments {
            snapshot.add(segment.name.clone(), writer, SourceFile::Segment((*segment).clone()));
        }
        snapshot
    }
}
