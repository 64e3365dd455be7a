//! Deleting old runs, and keeping their daily figures.
//!
//! No span newer than the limit is ever deleted, so a run goes once all of it is older. But a run id that is used
//! again and again ties traces together for good. So a run that stays still loses the traces that ended over a day
//! before the limit. They count in the history as a run of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, NaiveDate, Utc};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::Query;
use super::cache::summary;
use super::resolve::{Resolver, run_key};
use super::stored::Stored;
use crate::analysis::Summary;
use crate::analysis::day::{DAY_NS, Day};
use crate::run::{Run, arrival_if_misdated};
use crate::store::{Projection, PruneSpace, Record, SegmentName, Snapshot, TraceKey, is_disk_full};

/// A running collector flushes its log within this time.
const FLUSH_WAIT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(250);

/// What is kept of one day's pruned runs.
#[derive(Serialize, Deserialize)]
pub struct History {
    pub day: Day,
    /// So that no run is added twice, by a second try or after it was sent again.
    pub runs: BTreeSet<TraceKey>,
}

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub runs: u64,
    /// Spans and log records, also of traces that are not runs.
    pub records: u64,
    /// Runs that started before the limit, and stay because they have newer spans.
    pub ongoing: u64,
    /// Old traces that were left, because a running collector has not flushed them.
    pub waiting: u64,
    /// The damaged files that may still hold old spans, each with what is wrong.
    pub damaged: BTreeSet<String>,
    /// The bucket keeps old versions of its files, so what left the store is not erased.
    pub bucket_keeps_versions: bool,
}

/// The old traces of a snapshot.
#[derive(Default)]
struct Old {
    keys: HashSet<TraceKey>,
    /// The keys of the runs that go whole.
    whole_runs: HashSet<TraceKey>,
    /// The old parts of runs that stay.
    parts: Vec<Summary>,
    /// The segments that hold nothing else.
    segments: Vec<SegmentName>,
    counts: Pruned,
}

/// What can go of one run, or of one trace that is no run.
#[derive(Default)]
struct Doomed {
    keys: Vec<TraceKey>,
    records: u64,
    whole_run: Option<TraceKey>,
    part: Option<Summary>,
    is_ongoing: bool,
}

impl Query {
    /// What [`Query::prune`] would delete.
    pub fn prunable(&self, before: DateTime<Utc>) -> Result<Pruned> {
        let stored = self.stored()?;
        let counts = stored.with_snapshot(|snapshot| stored.old(snapshot, before, false))?.counts;
        Ok(Pruned { bucket_keeps_versions: stored.store.keeps_versions()?, ..counts })
    }

    /// Deletes the runs, and the other traces, that ended before a time.
    pub fn prune(&self, before: DateTime<Utc>) -> Result<Pruned> {
        let stored = self.stored()?;
        let store = &stored.store;
        // Versions may have been suspended since the old files were written, or turned on.
        let kept_versions = store.keeps_versions()?;
        let room = store.space_for_prune();
        let flush = || room.write(|| store.flush_abandoned_logs(&stored.reading));
        let mut first = Pruned::default();
        match flush() {
            Err(error) if is_disk_full(&error) => {
                first = stored.delete_old(before, Duration::ZERO, &room)?;
                flush()?;
            }
            flushed => flushed?,
        }
        let mut pruned = stored.delete_old(before, FLUSH_WAIT, &room)?;
        pruned.runs += first.runs;
        pruned.records += first.records;
        pruned.bucket_keeps_versions = kept_versions || store.keeps_versions()?;
        store.delete_refusals(before.date_naive())?;
        Ok(pruned)
    }
}

impl Stored {
    /// `flush_wait` is how long old traces in a log are waited for.
    fn delete_old(&self, before: DateTime<Utc>, flush_wait: Duration, room: &PruneSpace) -> Result<Pruned> {
        let started = Instant::now();
        let old = loop {
            let old = self.with_snapshot(|snapshot| self.old(snapshot, before, true))?;
            if old.counts.waiting == 0 || started.elapsed() > flush_wait {
                break old;
            }
            std::thread::sleep(POLL);
        };
        room.allow_deleting(&old.segments);
        if !old.keys.is_empty() {
            self.remember(before, &old, room)?;
        }
        let Old { keys, segments, mut counts, .. } = old;
        self.store.delete_segments(&segments, room)?;
        let is_new = |record: &Record| newest_ns(record) >= nanoseconds(before);
        let spared = self.with_snapshot(|snapshot| {
            self.store.delete_traces(&self.reading, snapshot, &keys, is_new, room)
        })?;
        if !spared.is_empty() {
            let left = self.with_snapshot(|snapshot| self.old(snapshot, before, true))?.counts;
            counts.runs = counts.runs.saturating_sub(left.runs);
            counts.records = counts.records.saturating_sub(left.records);
        }
        counts.damaged.extend(spared);
        for copy in self.store.damaged_logs()? {
            if DateTime::<Utc>::from(copy.metadata()?.modified()?) < before {
                std::fs::remove_file(&copy)?;
            } else if !keys.is_empty() {
                counts
                    .damaged
                    .insert(format!("{} is the copy of a damaged log; you may delete it", copy.display()));
            }
        }
        if !keys.is_empty() {
            // The caches hold ids and error messages of the runs. One that a reader is writing notices the new epoch.
            let _ = std::fs::remove_dir_all(self.store.cache_folder());
        }
        Ok(counts)
    }

    fn old(&self, snapshot: &Snapshot, before: DateTime<Utc>, spare_logs: bool) -> Result<Old> {
        let (before_ns, now_ns) = (nanoseconds(before), nanoseconds((self.clock)()));
        let resolver = self.resolver(snapshot)?;
        let (mut suspects, mut in_logs) = (HashSet::default(), HashSet::default());
        for (source, index) in resolver.sources() {
            let outline = source.stats()?;
            if outline.first_start_ns < before_ns || outline.last_start_ns > now_ns {
                suspects.extend(index.keys.iter().map(|key| resolver.group_of(*key)));
            }
            if spare_logs && source.is_log() {
                in_logs.extend(index.keys.iter().copied());
            }
        }
        let doomed = |run, records: &[Record]| self.doomed(run, records, before_ns, &resolver);
        let mut old = Old::default();
        for doomed in resolver.collect(|group| suspects.contains(&group), Projection::Facts, doomed)? {
            old.counts.ongoing += u64::from(doomed.is_ongoing);
            if doomed.keys.iter().any(|key| in_logs.contains(key)) {
                old.counts.waiting += 1;
                continue;
            }
            old.counts.runs += u64::from(doomed.whole_run.is_some() || doomed.part.is_some());
            old.counts.records += doomed.records;
            old.keys.extend(doomed.keys);
            old.whole_runs.extend(doomed.whole_run);
            old.parts.extend(doomed.part);
        }
        old.counts.damaged.extend(snapshot.damage().into_keys());
        old.segments = snapshot.segments_within(&old.keys)?;
        Ok(old)
    }

    fn doomed(
        &self,
        run: Option<Run>,
        records: &[Record],
        before_ns: u64,
        resolver: &Resolver,
    ) -> Option<Doomed> {
        let of = |records: &[Record]| {
            let keys: HashSet<_> = records.iter().map(|record| record.trace_id.key()).collect();
            let distinct: HashSet<_> =
                records.iter().map(|record| (record.trace_id, record.span_id)).collect();
            Doomed { keys: Vec::from_iter(keys), records: distinct.len() as u64, ..Doomed::default() }
        };
        if records.iter().all(|record| newest_ns(record) < before_ns) {
            return Some(Doomed { whole_run: run.map(|run| run_key(&run.totals)), ..of(records) });
        }
        let start_ns = run?.totals.start_ns;
        if arrival_if_misdated(start_ns, records).unwrap_or(start_ns) >= before_ns {
            return None;
        }
        let is_recent = |record: &&Record| newest_ns(record).saturating_add(DAY_NS) >= before_ns;
        let recent: HashSet<_> = records.iter().filter(is_recent).map(|record| record.trace_id).collect();
        let part: Vec<_> =
            records.iter().filter(|record| !recent.contains(&record.trace_id)).cloned().collect();
        let as_run = if part.is_empty() { None } else { resolver.run_of(&part) };
        Some(Doomed { part: as_run.map(|run| summary(run, &self.detectors)), is_ongoing: true, ..of(&part) })
    }

    /// Adds the runs that are about to go to their days' histories, a day at a time.
    fn remember(&self, before: DateTime<Utc>, old: &Old, room: &PruneSpace) -> Result<()> {
        // All is read first, since a full disk may cost the cache and some segments before the last day is written.
        let (days, norms) = self.with_cache(|cache| {
            let dates = cache.dates().filter(|date| *date <= before.date_naive());
            let days = dates.map(|date| Ok((date, cache.day(date)?))).collect::<Result<Vec<_>>>()?;
            Ok((days, cache.contents.sample.norms()))
        })?;
        for (date, packed) in days {
            let runs =
                self.unpack(vec![packed], &norms, |run| old.whole_runs.contains(&run_key(&run.totals)))?;
            room.write(|| self.add_to_history(date, &runs))?;
        }
        let mut parts = BTreeMap::<NaiveDate, Vec<Summary>>::new();
        for mut part in old.parts.iter().cloned() {
            norms.judge(&mut part, &self.detectors);
            parts.entry(part.day()).or_default().push(part);
        }
        for (date, mut runs) in parts {
            super::sort_runs(&mut runs);
            room.write(|| self.add_to_history(date, &runs))?;
        }
        Ok(())
    }

    fn add_to_history(&self, date: NaiveDate, runs: &[Summary]) -> Result<()> {
        if runs.is_empty() {
            return Ok(());
        }
        self.store.change_history(date, |earlier: Option<History>| {
            let nothing = || History { day: Day::of(date, &[], &self.detectors), runs: BTreeSet::new() };
            let mut history = earlier.unwrap_or_else(nothing);
            let new: Vec<Summary> =
                runs.iter().filter(|run| history.runs.insert(run_key(&run.totals))).cloned().collect();
            history.day.absorb(Day::of(date, &new, &self.detectors));
            history
        })
    }
}

/// A record's age goes by its end, and by its arrival where its own times cannot be true.
fn newest_ns(record: &Record) -> u64 {
    let time_ns = record.start_ns.max(record.end_ns);
    arrival_if_misdated(time_ns, std::slice::from_ref(record)).unwrap_or(time_ns)
}

fn nanoseconds(time: DateTime<Utc>) -> u64 {
    match time.timestamp_nanos_opt() {
        Some(ns) => u64::try_from(ns).unwrap_or(0),
        None if time > DateTime::UNIX_EPOCH => u64::MAX,
        None => 0,
    }
}
