//! Deleting old runs, whole, and keeping their daily figures.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, Utc};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::resolve::{Resolver, run_key};
use super::stored::Stored;
use super::{Filter, Query};
use crate::analysis::Summary;
use crate::analysis::day::Day;
use crate::run::arrival_if_misdated;
use crate::store::{Snapshot, TraceKey, Width};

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
    /// Old traces that were left, because a running collector has not flushed them.
    pub waiting: u64,
    /// The damaged files that may still hold old spans, each with what is wrong.
    pub damaged: BTreeSet<String>,
}

/// The old traces of a snapshot.
#[derive(Default)]
struct Old {
    keys: HashSet<TraceKey>,
    counts: Pruned,
}

impl Query {
    /// What [`Query::prune`] would delete.
    pub fn prunable(&self, before: DateTime<Utc>) -> Result<Pruned> {
        Ok(self.stored()?.with_snapshot(|snapshot| old(snapshot, before, false))?.counts)
    }

    /// Deletes the runs, and the other traces, that started before a time.
    pub fn prune(&self, before: DateTime<Utc>) -> Result<Pruned> {
        let stored = self.stored()?;
        stored.store.flush_abandoned_logs(&stored.reading)?;
        let started = Instant::now();
        let Old { keys, mut counts } = loop {
            let old = stored.with_snapshot(|snapshot| old(snapshot, before, true))?;
            if old.counts.waiting == 0 || started.elapsed() > FLUSH_WAIT {
                break old;
            }
            std::thread::sleep(POLL);
        };
        if !keys.is_empty() {
            stored.remember(before, &keys)?;
        }
        let delete = |snapshot: &Snapshot| stored.store.delete_traces(&stored.reading, snapshot, &keys);
        let spared = stored.with_snapshot(delete)?;
        if !spared.is_empty() {
            let left = stored.with_snapshot(|snapshot| old(snapshot, before, true))?.counts;
            counts.runs = counts.runs.saturating_sub(left.runs);
            counts.records = counts.records.saturating_sub(left.records);
        }
        counts.damaged.extend(spared);
        for copy in stored.store.damaged_logs()? {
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
            let _ = std::fs::remove_dir_all(stored.store.cache_folder());
        }
        Ok(counts)
    }
}

fn old(snapshot: &Snapshot, before: DateTime<Utc>, spare_logs: bool) -> Result<Old> {
    let before_ns = match before.timestamp_nanos_opt() {
        Some(ns) => u64::try_from(ns).unwrap_or(0),
        None if before > DateTime::UNIX_EPOCH => u64::MAX,
        None => 0,
    };
    let now_ns = Utc::now().timestamp().unsigned_abs() * 1_000_000_000;
    let resolver = Resolver::new(snapshot)?;
    let (mut suspects, mut in_logs) = (HashSet::default(), HashSet::default());
    for (source, index) in resolver.sources() {
        let outline = source.outline()?;
        if outline.first_start_ns < before_ns || outline.last_start_ns > now_ns {
            suspects.extend(index.keys.iter().map(|key| resolver.group_of(*key)));
        }
        if spare_logs && source.is_log() {
            in_logs.extend(index.keys.iter().copied());
        }
    }
    let found = resolver.collect(
        |group| suspects.contains(&group),
        Width::Narrow,
        |run, records| {
            let earliest = || records.iter().map(|record| record.start_ns).min();
            let start_ns = run.as_ref().map(|run| run.totals.start_ns).or_else(earliest)?;
            let start_ns = arrival_if_misdated(start_ns, records).unwrap_or(start_ns);
            let mut keys: Vec<_> = records.iter().map(|record| record.trace_id.key()).collect();
            keys.dedup();
            let distinct =
                records.iter().map(|record| (record.trace_id, record.span_id)).collect::<HashSet<_>>().len();
            (start_ns < before_ns).then_some((run.is_some(), distinct as u64, keys))
        },
    )?;
    let mut old = Old::default();
    old.counts.damaged.extend(snapshot.damage().into_keys());
    for (is_run, records, keys) in found {
        if keys.iter().any(|key| in_logs.contains(key)) {
            old.counts.waiting += 1;
        } else {
            old.counts.runs += u64::from(is_run);
            old.counts.records += records;
            old.keys.extend(keys);
        }
    }
    Ok(old)
}

impl Stored {
    /// Adds the runs that are about to go to their days' histories, a day at a time.
    fn remember(&self, before: DateTime<Utc>, doomed: &HashSet<TraceKey>) -> Result<()> {
        let dates: Vec<_> = self.with_cache(|cache| Ok(cache.dates().collect()))?;
        for date in dates.into_iter().filter(|date| *date <= before.date_naive()) {
            let mut runs = self.runs(&Filter::on(date))?;
            runs.retain(|run| doomed.contains(&run_key(&run.totals)));
            if runs.is_empty() {
                continue;
            }
            self.store.change_history(date, |earlier: Option<History>| {
                let nothing = || History { day: Day::of(date, &[], &self.detectors), runs: BTreeSet::new() };
                let mut history = earlier.unwrap_or_else(nothing);
                let new: Vec<Summary> =
                    runs.iter().filter(|run| history.runs.insert(run_key(&run.totals))).cloned().collect();
                history.day.absorb(Day::of(date, &new, &self.detectors));
                history
            })?;
        }
        Ok(())
    }
}
