//! The steps of a prune: the expired runs go into the history first, then out of the segments, then their scores go,
//! and then their rows in the tables. After a crash between two steps, the next prune finishes the work and counts no
//! run twice; only a score that is newer than the limit may then stay until it is old.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::{DateTime, Utc};
use tracing::warn;

use super::delete::finish_deletions;
use super::expired::{Expired, InLogs, Pruned, ended_ns};
use super::plan::Unfinished;
use super::scores::{HashedTargets, ScoresToDelete};
use crate::query::{DAY_NS, Filter, date_of, day_of, nanoseconds_of, time_of};
use crate::score::{Score, ScoreTarget};
use crate::store::{PruneSpace, Record, is_disk_full};
use crate::tables::rollup::History;
use crate::tables::{StoreTables, Summary};

/// A running collector flushes its log within this time.
const FLUSH_WAIT: Duration = Duration::from_secs(15);
const FLUSH_POLL: Duration = Duration::from_millis(250);

/// What [`prune`] would delete.
pub fn prunable(tables: &StoreTables, before: DateTime<Utc>) -> Result<Pruned> {
    let Expired { keys, targets, counts, .. } = find_expired(tables, before, InLogs::Count)?;
    let has_expired = has_expired(tables, &targets, before, &counts);
    let scores = ScoresToDelete::find(tables, has_expired, |key| keys.contains(&key))?.count;
    Ok(Pruned { scores, bucket_keeps_versions: tables.spans.store.keeps_versions()?, ..counts })
}

/// Deletes the runs, and the other traces, that ended before a time.
pub fn prune(tables: &StoreTables, before: DateTime<Utc>) -> Result<Pruned> {
    let store = &tables.spans.store;
    // Versions may have been suspended since the old files were written, or turned on.
    let kept_versions = store.keeps_versions()?;
    let space = store.space_for_prune();
    let flush = || space.write(|| store.flush_abandoned_logs(&tables.spans.normaliser));
    // On a full disk, the old segments must go first to make room for the flush.
    let mut before_flush = Pruned::default();
    match flush() {
        Err(error) if is_disk_full(&error) => {
            before_flush = delete_expired(tables, before, Duration::ZERO, &space)?;
            flush()?;
        }
        flushed => flushed?,
    }
    let mut pruned = delete_expired(tables, before, FLUSH_WAIT, &space)?;
    pruned.runs += before_flush.runs;
    pruned.records += before_flush.records;
    pruned.scores += before_flush.scores;
    pruned.bucket_keeps_versions = kept_versions || store.keeps_versions()?;
    store.delete_refusals(before.date_naive())?;
    // Last, since it may need the space that pruning has freed.
    pruned.left_by_delete = finish_deletions(tables, &space)?.left;
    for reason in &pruned.left_by_delete {
        warn!("an earlier `delete` is unfinished: {reason}");
    }
    Ok(pruned)
}

fn find_expired(tables: &StoreTables, before: DateTime<Utc>, in_logs: InLogs) -> Result<Expired> {
    tables.spans.with_snapshot(|snapshot| Expired::find(tables, snapshot, nanoseconds_of(before), in_logs))
}

/// `flush_wait` is how long old traces in a log are waited for.
fn delete_expired(
    tables: &StoreTables,
    before: DateTime<Utc>,
    flush_wait: Duration,
    space: &PruneSpace,
) -> Result<Pruned> {
    let store = &tables.spans.store;
    let started = Instant::now();
    let mut expired = find_expired(tables, before, InLogs::Leave)?;
    while expired.counts.waiting > 0 && started.elapsed() <= flush_wait {
        std::thread::sleep(FLUSH_POLL);
        expired = find_expired(tables, before, InLogs::Leave)?;
    }
    space.allow_deleting(&expired.segments);
    if !expired.keys.is_empty() {
        add_to_history(tables, before, &expired, space)?;
    }

    let Expired { keys, single_records, segments, targets, mut counts, .. } = expired;
    store.delete_segments(&segments, space)?;
    // A new span may have come since the traces were chosen.
    let is_new = |record: &Record| ended_ns(record) >= nanoseconds_of(before);
    let spared = |key, trace: &[Record]| {
        if keys.contains(&key) {
            return if trace.iter().any(is_new) { trace.to_vec() } else { Vec::new() };
        }
        trace
            .iter()
            .filter(|record| is_new(record) || !single_records.contains(key, record))
            .cloned()
            .collect()
    };
    let touched = &keys | &single_records.traces();
    let damaged_segments = tables.spans.with_snapshot(|snapshot| {
        store.delete_traces(&tables.spans.normaliser, snapshot, &touched, spared, space)
    })?;
    if !damaged_segments.is_empty() {
        let left = find_expired(tables, before, InLogs::Leave)?.counts;
        counts.runs = counts.runs.saturating_sub(left.runs);
        counts.records = counts.records.saturating_sub(left.records);
    }
    counts.damaged.extend(damaged_segments);

    let scores = ScoresToDelete::find(tables, has_expired(tables, &targets, before, &counts), |_| false)?;
    if scores.count > 0 {
        counts.scores = space.write(|| scores.delete(store))?;
    }

    for copy in store.damaged_logs()? {
        if DateTime::<Utc>::from(copy.metadata()?.modified()?) < before {
            std::fs::remove_file(&copy)?;
        } else if !keys.is_empty() {
            counts
                .damaged
                .insert(format!("{} is the copy of a damaged log; you may delete it", copy.display()));
        }
    }
    // Also when nothing has expired, since the last prune may have ended before this step.
    tables.erase_pruned_runs(!keys.is_empty());
    Ok(counts)
}

/// Whether a score goes, provided that no run which stays has it.
fn has_expired<'a>(
    tables: &StoreTables,
    pruned: &'a HashedTargets,
    before: DateTime<Utc>,
    counts: &Pruned,
) -> impl Fn(&ScoreTarget, &Score) -> bool + use<'a> {
    let key = tables.spans.store.key();
    // The run of an old score may lie in a damaged file, which the user can still restore.
    let sees_every_run = counts.damaged.is_empty();
    move |target, score| {
        pruned.contains(target, key) || (sees_every_run && score.at_ns < nanoseconds_of(before))
    }
}

fn add_to_history(
    tables: &StoreTables,
    before: DateTime<Utc>,
    expired: &Expired,
    space: &PruneSpace,
) -> Result<()> {
    let being_deleted = Unfinished::read(&tables.spans.store)?.plan.traces;
    // All is read first, since making room on a full disk may cost the cache and some segments.
    let end_of_day = time_of((day_of(nanoseconds_of(before)) + 1).saturating_mul(DAY_NS));
    let selection = tables.select(&Filter { until: Some(end_of_day), ..Filter::default() })?;
    let context = tables.context()?;
    let mut follow_ups_that_stay = Vec::from_iter(context.follow_ups.iter());
    follow_ups_that_stay.retain(|later| {
        expired.whole_runs.contains(&later.earlier_key) && !expired.whole_runs.contains(&later.run_key)
    });

    let write = |mut runs: Vec<Summary>| {
        runs.retain(|run| !run.totals.trace_ids.iter().any(|id| being_deleted.contains(&id.key())));
        let Some(first) = runs.first() else { return Ok(()) };
        let date = date_of(first.day());
        space.write(|| {
            tables.spans.store.change_history(date, |earlier: Option<History>| {
                let mut history = earlier.unwrap_or_else(|| History::new(date));
                history.add(&runs, &tables.detectors)?;
                let cleared =
                    follow_ups_that_stay.iter().filter(|later| history.runs.contains(&later.earlier_key));
                history.follow_ups.extend(cleared.copied().cloned());
                Ok(history)
            })
        })
    };
    for runs in selection.summaries_by_day() {
        let mut runs = runs?;
        runs.retain(|run| expired.whole_runs.contains(&run.key()));
        write(runs)?;
    }
    let mut split_off_by_day = BTreeMap::<u64, Vec<Summary>>::new();
    for run in context.apply_to_runs(&expired.split_off_runs, &tables.detectors)? {
        split_off_by_day.entry(run.day()).or_default().push(run);
    }
    for runs in split_off_by_day.into_values() {
        write(runs)?;
    }
    Ok(())
}
