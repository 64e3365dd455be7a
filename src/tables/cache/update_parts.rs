//! Bringing the parts up to date: the stale groups are resolved again, and the parts that held their rows are replaced.
//!
//! ```text
//! before   part 1 (Monday): a b c     part 2 (Tuesday): d e
//!          a late span comes for e, and a new run f starts on Tuesday
//! after    part 1 (Monday): a b c     part 3 (Tuesday): d e' f
//! ```
//!
//! Part 1 is not read. Part 2 is written again without its old row for `e`. Marking that row as dead would save
//! little, since the part must be read for its new rollup anyway, and a pruned run would stay on the disk.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::manifest::CacheManifest;
use super::stale::Stale;
use crate::detect::Detectors;
use crate::query::day_of;
use crate::run::Run;
use crate::store::{Projection, Record, Snapshot, TraceKey};
use crate::tables::builder::PartBuilder;
use crate::tables::part::{MAX_PART_RUNS, Part, PartRow};
use crate::tables::resolve::{Resolver, Sink};
use crate::tables::schema::{HOME_COLUMNS, homes_in};

pub fn update_parts(
    manifest: &mut CacheManifest,
    snapshot: &Snapshot,
    resolver: &Resolver,
    detectors: &Detectors,
    folder: Option<&Path>,
) -> Result<()> {
    let stale = Stale::find(manifest, snapshot, resolver, folder)?;
    let builder = PartBuilder::new(detectors);
    let times = resolve_into(&builder, &stale, resolver, detectors)?;

    let is_stale = |key: TraceKey| stale.groups.contains(&resolver.group_of(key));
    let keep_or_dissolve = |part: Part| -> Result<Option<Part>> {
        let has_stale_row = stale.parts.contains(&part.id)
            || (times.overlap(&part)
                && homes_in(&part.columns(folder, &HOME_COLUMNS)?)?.into_iter().any(is_stale));
        if !has_stale_row {
            return Ok(Some(part));
        }
        let rows = part.rows(folder, detectors)?;
        builder.add(rows.into_iter().filter(|row| !is_stale(row.summary.totals.home())))?;
        Ok(None)
    };
    let parts = std::mem::take(&mut manifest.parts).into_par_iter().map(keep_or_dissolve);
    let mut parts: Vec<Part> = parts.filter_map(Result::transpose).collect::<Result<_>>()?;

    for part in take_small_parts(&mut parts, builder.waiting_runs()) {
        builder.add(part.rows(folder, detectors)?)?;
    }
    parts.extend(builder.finish()?);
    manifest.parts = parts;
    manifest.hints = resolver.hints().clone();
    Ok(())
}

/// Takes out the parts that should be merged with their day's waiting runs: the smallest first, as long as each has
/// at most twice the runs of the merge so far. A day then has few parts, and a run is rewritten only a few times.
fn take_small_parts(parts: &mut Vec<Part>, mut waiting_runs: BTreeMap<u64, usize>) -> Vec<Part> {
    parts.sort_by_key(|part| part.runs);
    let joins_its_day = |part: &mut Part| {
        let Some(merged_runs) = waiting_runs.get_mut(&part.day) else { return false };
        let fits = part.runs <= 2 * *merged_runs && part.runs + *merged_runs <= MAX_PART_RUNS;
        if fits {
            *merged_runs += part.runs;
        }
        fits
    };
    parts.extract_if(.., joins_its_day).collect()
}

/// Gives the times of the records that it read.
fn resolve_into(
    builder: &PartBuilder,
    stale: &Stale,
    resolver: &Resolver,
    detectors: &Detectors,
) -> Result<RecordTimes> {
    let is_stale = |group| stale.groups.contains(&group);
    let fingerprints = resolver.fingerprints(is_stale);
    let all_times = Mutex::new(RecordTimes::default());
    let new_sink = || RowSink {
        resolver,
        detectors,
        fingerprints: &fingerprints,
        rows: Vec::new(),
        times: RecordTimes::default(),
    };
    resolver.resolve(is_stale, Projection::Facts, new_sink, |sink| {
        all_times.lock().merge(&sink.times);
        builder.add(sink.rows)
    })?;
    Ok(all_times.into_inner())
}

struct RowSink<'a> {
    resolver: &'a Resolver<'a>,
    detectors: &'a Detectors,
    fingerprints: &'a HashMap<TraceKey, u64>,
    rows: Vec<PartRow>,
    times: RecordTimes,
}

impl Sink for RowSink<'_> {
    fn take(&mut self, run: Option<Run>, records: &[Record]) {
        self.times.add_records(records);
        if let Some(run) = run {
            let mut row = PartRow::of(run, self.detectors);
            let fingerprint = self.fingerprints.get(&self.resolver.group_of(row.summary.totals.home()));
            row.fingerprint = fingerprint.copied().unwrap_or_default();
            self.rows.push(row);
        }
    }
}

/// By day, the earliest and the latest time at which some records start or end.
///
/// A run starts at one of its records' times, whichever of them had come when it was last resolved. So its old row
/// can only be in a part that these times overlap.
#[derive(Default)]
struct RecordTimes(BTreeMap<u64, RangeInclusive<u64>>);

impl RecordTimes {
    fn add_records(&mut self, records: &[Record]) {
        let times = || records.iter().flat_map(|record| [record.start_ns, record.end_ns]);
        let (Some(first_ns), Some(last_ns)) = (times().min(), times().max()) else { return };
        if day_of(first_ns) == day_of(last_ns) {
            self.add(first_ns);
            self.add(last_ns);
            return;
        }
        for time_ns in times() {
            self.add(time_ns);
        }
    }

    fn add(&mut self, time_ns: u64) {
        let range = self.0.entry(day_of(time_ns)).or_insert(time_ns..=time_ns);
        *range = time_ns.min(*range.start())..=time_ns.max(*range.end());
    }

    fn merge(&mut self, other: &Self) {
        for range in other.0.values() {
            self.add(*range.start());
            self.add(*range.end());
        }
    }

    fn overlap(&self, part: &Part) -> bool {
        let overlaps = |range: &RangeInclusive<u64>| {
            *range.start() <= part.last_start_ns && part.first_start_ns <= *range.end()
        };
        self.0.get(&part.day).is_some_and(overlaps)
    }
}
