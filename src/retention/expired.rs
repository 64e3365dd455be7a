//! Which traces a prune deletes.
//!
//! No span newer than the limit is ever deleted, so a run goes once all of it is older. But a run id that is used
//! again and again ties traces together for good. So a run that stays still loses the traces that ended over a day
//! before the limit, and those count in the history as a run of their own:
//!
//! ```text
//! run "nightly"   trace of 1 May   trace of 2 May   trace of 9 May   │ the limit │   trace of 10 May
//!                 goes             goes             stays                            stays
//! ```

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;

use super::records::SingleRecords;
use super::scores::{HashedTargets, targets_of_run};
use crate::query::{DAY_NS, nanoseconds_of};
use crate::run::{Run, Totals, arrival_if_misdated};
use crate::store::{Projection, Record, SegmentName, Snapshot, TraceKey};
use crate::tables::{Resolver, StoreTables, Summary};

#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    pub runs: u64,
    /// Spans and log records, also of traces that are not runs.
    pub records: u64,
    /// The scores of those runs, and old ones that are about no stored run.
    pub scores: u64,
    /// Runs that started before the limit, and stay because they have newer spans.
    pub ongoing: u64,
    /// Old traces that were left, because a running collector has not flushed them.
    pub waiting: u64,
    /// The damaged files that may still hold old spans, each with what is wrong.
    pub damaged: BTreeSet<String>,
    /// What keeps an earlier `delete` from being finished.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub left_by_delete: BTreeSet<String>,
    /// The bucket keeps old versions of its files, so what left the store is not erased.
    pub bucket_keeps_versions: bool,
}

/// The traces of a snapshot that are to be deleted.
#[derive(Default)]
pub struct Expired {
    pub keys: HashSet<TraceKey>,
    pub single_records: SingleRecords,
    /// The keys of the runs that go whole.
    pub whole_runs: HashSet<TraceKey>,
    /// The old traces of runs that stay, each run's as a run of their own.
    pub split_off_runs: Vec<Summary>,
    /// What a score of the expired runs may name.
    pub targets: HashedTargets,
    /// The segments that hold nothing else.
    pub segments: Vec<SegmentName>,
    pub counts: Pruned,
}

/// What to do with an old trace that has records in a log, from which nothing can be deleted.
#[derive(Clone, Copy, PartialEq)]
pub enum InLogs {
    /// Count it as deleted, as it would be once the log is flushed.
    Count,
    Leave,
}

/// What can go of one run, or of one trace that is no run.
#[derive(Default)]
struct ExpiredRecords {
    keys: Vec<TraceKey>,
    single_records: SingleRecords,
    records: u64,
    targets: HashedTargets,
    whole_run: Option<TraceKey>,
    split_off_run: Option<Summary>,
    is_ongoing: bool,
}

impl Expired {
    pub fn find(tables: &StoreTables, snapshot: &Snapshot, before_ns: u64, in_logs: InLogs) -> Result<Self> {
        let now_ns = nanoseconds_of((tables.spans.clock)());
        let resolver = tables.spans.resolver(snapshot)?;
        let mut candidates = HashSet::default();
        let mut keys_to_leave = HashSet::default();
        for (source, index) in resolver.sources() {
            // A record that is dated in the future goes by its arrival, so it may be old too.
            let stats = source.stats()?;
            if stats.first_start_ns < before_ns || stats.last_start_ns > now_ns {
                candidates.extend(index.keys.iter().map(|key| resolver.group_of(*key)));
            }
            if in_logs == InLogs::Leave && source.is_log() {
                keys_to_leave.extend(index.keys.iter().copied());
            }
        }
        let found = resolver.collect(
            |group| candidates.contains(&group),
            Projection::Facts,
            |run, records| ExpiredRecords::of(run, records, before_ns, &resolver, tables),
        )?;

        let mut expired = Self::default();
        for old in found {
            expired.counts.ongoing += u64::from(old.is_ongoing);
            if old.keys.iter().chain(&old.single_records.traces()).any(|key| keys_to_leave.contains(key)) {
                expired.counts.waiting += 1;
                continue;
            }
            expired.counts.runs += u64::from(old.whole_run.is_some() || old.split_off_run.is_some());
            expired.counts.records += old.records;
            expired.keys.extend(old.keys);
            expired.single_records.extend(&old.single_records);
            expired.targets.extend(old.targets);
            expired.whole_runs.extend(old.whole_run);
            expired.split_off_runs.extend(old.split_off_run);
        }
        expired.counts.damaged.extend(snapshot.damage().into_keys());
        expired.segments = snapshot.segments_within(&expired.keys)?;
        Ok(expired)
    }
}

impl ExpiredRecords {
    /// `None` when nothing of it is old.
    fn of(
        run: Option<Run>,
        records: &[Record],
        before_ns: u64,
        resolver: &Resolver,
        tables: &StoreTables,
    ) -> Option<Self> {
        let targets_of =
            |totals: &Totals| HashedTargets::of(targets_of_run(totals), tables.spans.store.key());
        if records.iter().all(|record| ended_ns(record) < before_ns) {
            let summary = run.map(|run| Summary { totals: run.totals, ..Summary::default() });
            let targets = summary.as_ref().map(|run| targets_of(&run.totals)).unwrap_or_default();
            let whole_run = summary.as_ref().map(Summary::key);
            return Some(Self { whole_run, targets, ..Self::counting(records) });
        }
        let start_ns = run?.totals.start_ns;
        if arrival_if_misdated(start_ns, records).unwrap_or(start_ns) >= before_ns {
            return None;
        }
        let is_recent = |record: &&Record| ended_ns(record).saturating_add(DAY_NS) >= before_ns;
        let recent_traces: HashSet<_> =
            records.iter().filter(is_recent).map(|record| record.trace_id).collect();
        let old: Vec<_> =
            records.iter().filter(|record| !recent_traces.contains(&record.trace_id)).cloned().collect();
        let old_run = if old.is_empty() { None } else { resolver.run_of(&old) };
        let split_off_run = old_run.map(|run| Summary::of(run, &tables.detectors));
        let targets = split_off_run.as_ref().map(|run| targets_of(&run.totals)).unwrap_or_default();
        Some(Self { split_off_run, targets, is_ongoing: true, ..Self::counting(&old) })
    }

    fn counting(records: &[Record]) -> Self {
        let keys: HashSet<_> = records.iter().map(|record| record.trace_id.key()).collect();
        let distinct: HashSet<_> = records.iter().map(|record| (record.trace_id, record.span_id)).collect();
        let single_records = SingleRecords::among(records);
        Self { keys: Vec::from_iter(keys), single_records, records: distinct.len() as u64, ..Self::default() }
    }
}

/// A record's age goes by its end, and by its arrival where its own times cannot be true.
pub fn ended_ns(record: &Record) -> u64 {
    let time_ns = record.start_ns.max(record.end_ns);
    arrival_if_misdated(time_ns, std::slice::from_ref(record)).unwrap_or(time_ns)
}
