//! The steps of a deletion. Its plan is saved first and removed last, and every step between can be repeated. So after
//! a crash, the next `delete` or `prune` takes all the steps again:
//!
//! 1. The logs that hold the traces become segments, since nothing can be taken out of a log.
//! 2. The segments are rewritten, and the files that no manifest names are deleted.
//! 3. The scores, the history and the notes lose what they have of the runs.
//! 4. The cache is emptied. It comes last because readers fill it from all the above.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use super::history::DeletedRuns;
use super::plan::{Plan, Unfinished};
use super::related::{Names, Related};
use super::scores::ScoresToDelete;
use crate::query::Filter;
use crate::score::{Score, ScoreTarget};
use crate::store::{ATTEMPT_NOTES, PruneSpace, Record, failpoint};
use crate::tables::StoreTables;

#[derive(Debug, Default, Serialize)]
pub struct Deleted {
    /// The runs that the query selected.
    pub runs: u64,
    /// Scores that came apart from the spans.
    pub scores: u64,
    /// Traces that are no run, and go with the runs.
    pub other_traces: u64,
    /// Evaluations of the runs, in traces that stay.
    pub evaluations: u64,
    /// Notes of edits that `improve` tried.
    pub notes: u64,
    /// Runs that an unfinished deletion had chosen, and that the query does not select now. They go too.
    pub earlier_runs: u64,
    /// The files that may still hold something of the runs, each with the reason.
    pub left: BTreeSet<String>,
    /// The bucket keeps old versions of its files, so what left the store is not erased.
    pub bucket_keeps_versions: bool,
    #[serde(skip)]
    pub is_in_bucket: bool,
    /// What the query could not search, and what it leaves of the same conversations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Deleted {
    pub fn is_nothing(&self) -> bool {
        self.runs + self.earlier_runs + self.other_traces == 0
    }
}

/// What finishing the saved plans came to.
#[derive(Default)]
pub struct Finished {
    scores: u64,
    pub left: BTreeSet<String>,
}

/// What [`delete`] would delete.
pub fn deletable(tables: &StoreTables, filter: &Filter) -> Result<Deleted> {
    let (plan, counts) = make_plan(tables, filter)?;
    let scores = scores_of(tables, &plan)?.count;
    Ok(Deleted { scores, ..counts })
}

/// Deletes the selected runs, and finishes any earlier deletion.
pub fn delete(tables: &StoreTables, filter: &Filter) -> Result<Deleted> {
    let store = &tables.spans.store;
    let (plan, mut deleted) = make_plan(tables, filter)?;
    let space = store.space_for_prune();
    if !plan.traces.is_empty() {
        space.write(|| store.begin_deletion(&plan))?;
        failpoint::reach("delete-after-plan")?;
    }
    if !deleted.is_nothing() || !Unfinished::read(store)?.names.is_empty() {
        let Finished { scores, left } = finish_deletions(tables, &space)?;
        (deleted.scores, deleted.left) = (scores, left);
    }
    // Versions may have been suspended since the old files were written, or turned on.
    deleted.bucket_keeps_versions |= store.keeps_versions()?;
    Ok(deleted)
}

fn make_plan(tables: &StoreTables, filter: &Filter) -> Result<(Plan, Deleted)> {
    let store = &tables.spans.store;
    let runs = tables.select(filter)?.summaries()?;
    let asked_for = Names::asked_for_by(filter);
    let related = if runs.is_empty() && asked_for.is_empty() {
        Related::default()
    } else {
        tables.spans.with_snapshot(|snapshot| {
            Related::find(&tables.spans.resolver(snapshot)?, &runs, asked_for.clone(), store.key())
        })?
    };
    let plan = Plan::new(tables, &runs, &related)?;

    let earlier = Unfinished::read(store)?.plan;
    let counts = Deleted {
        runs: runs.len() as u64,
        scores: 0,
        other_traces: related.other_traces.len() as u64,
        evaluations: plan.evaluations.len() as u64,
        notes: plan.notes.len() as u64,
        earlier_runs: earlier
            .runs
            .keys()
            .filter(|run| !plan.traces.contains(run) && !plan.runs.contains_key(run))
            .count() as u64,
        left: damage(tables)?,
        bucket_keeps_versions: store.keeps_versions()?,
        is_in_bucket: store.folder().is_none(),
        warnings: Vec::new(),
    };
    Ok((plan, counts))
}

/// Carries out the saved plans. They stay saved while anything is left.
pub fn finish_deletions(tables: &StoreTables, space: &PruneSpace) -> Result<Finished> {
    let store = &tables.spans.store;
    let Unfinished { names, plan } = Unfinished::read(store)?;
    if names.is_empty() {
        return Ok(Finished::default());
    }
    let mut left = delete_records(tables, &plan, space)?;
    failpoint::reach("delete-after-segments")?;

    let scores = scores_of(tables, &plan)?;
    let scores = space.write(|| scores.delete(store))?;
    failpoint::reach("delete-after-scores")?;
    let runs = DeletedRuns { findings: &plan.runs, ids: &plan.targets, key: store.key() };
    left.extend(space.write(|| runs.remove_from_history(store))?);
    for note in &plan.notes {
        store.delete_note(ATTEMPT_NOTES, note)?;
    }

    // This brings the tables up to date, and with them what they know of damage.
    tables.select(&Filter::default())?;
    left.extend(damage(tables)?);
    failpoint::reach("delete-before-cache")?;
    for folder in store.empty_cache()? {
        left.insert(format!("{} is being written by another command", folder.display()));
    }

    failpoint::reach("delete-before-end")?;
    if left.is_empty() {
        for name in &names {
            store.end_deletion(name)?;
        }
    }
    Ok(Finished { scores, left })
}

/// Gives a message for each file that may still hold some.
fn delete_records(tables: &StoreTables, plan: &Plan, space: &PruneSpace) -> Result<BTreeSet<String>> {
    let (store, normaliser) = (&tables.spans.store, &tables.spans.normaliser);
    let traces = plan.touched_traces();
    let mut left = BTreeSet::new();
    for log in space.write(|| store.flush_logs_holding(normaliser, &traces))? {
        left.insert(format!("{} waits for a running `serve` or `import` to flush it", log.display()));
    }

    let spared = |trace, records: &[Record]| plan.spared(trace, records, normaliser, store.key());
    left.extend(
        tables
            .spans
            .with_snapshot(|snapshot| store.delete_traces(normaliser, snapshot, &traces, spared, space))?,
    );
    // In this order, since a half-written file may become an orphan.
    store.delete_half_written_files()?;
    space.write(|| store.delete_orphans_holding(normaliser, &traces))?;
    Ok(left)
}

/// The damaged files. Nobody can tell whose spans they hide, so the query may have missed some there.
fn damage(tables: &StoreTables) -> Result<BTreeSet<String>> {
    let mut damage = BTreeSet::from_iter(tables.known_damage());
    for copy in tables.spans.store.damaged_logs()? {
        damage.insert(format!("{} is the copy of a damaged log; you may delete it", copy.display()));
    }
    Ok(damage)
}

fn scores_of<'a>(
    tables: &StoreTables,
    plan: &'a Plan,
) -> Result<ScoresToDelete<impl Fn(&ScoreTarget, &Score) -> bool + use<'a>>> {
    let key = tables.spans.store.key();
    let is_theirs = move |target: &ScoreTarget, _: &Score| plan.targets.contains(target, key);
    let scores = ScoresToDelete::find(tables, is_theirs, |trace| plan.traces.contains(&trace))?;
    if plan.cuts.is_empty() {
        return Ok(scores);
    }
    scores.with_chosen(tables, |target, score| plan.has_score_in_shared_trace(target, score))
}
