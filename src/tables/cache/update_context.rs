//! Bringing up to date what runs gain on reading: the norms, the follow-ups, the tasks' hits, and which parts have
//! which scores.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::compare_tasks::{find_task_hits, parts_with_other_hits};
use super::manifest::{CacheManifest, history_id};
use crate::detect::Detectors;
use crate::store::Store;
use crate::tables::columns::{Row, rows_of_parts};
use crate::tables::context::{
    FollowUpRow, FollowUps, PostedScores, RunContext, SCORE_TARGET_COLUMNS, TaskHitRow, TaskHits,
    find_cleared_actions, find_follow_ups,
};
use crate::tables::part::{Part, TableFile};
use crate::tables::rollup::History;
use crate::tables::sample::Sample;
use crate::tables::threads::map_two_at_a_time;

/// The store's scores as they were last read, with their stamp.
#[derive(Default)]
pub struct ScoreCache(Mutex<(String, Arc<PostedScores>)>);

impl ScoreCache {
    /// They are at least as new as the stamp.
    pub fn get(&self, store: &Store, stamp: &str) -> Result<Arc<PostedScores>> {
        let mut cached = self.0.lock();
        if cached.0 != stamp {
            *cached = (stamp.into(), Arc::new(PostedScores::new(store.scores()?)));
        }
        Ok(cached.1.clone())
    }
}

/// What the context is made from, besides a manifest.
pub struct ContextInputs<'a> {
    pub store: &'a Store,
    pub scores: &'a ScoreCache,
    pub detectors: &'a Detectors,
    pub folder: Option<&'a Path>,
}

impl ContextInputs<'_> {
    pub fn context(&self, manifest: &CacheManifest) -> Result<RunContext> {
        let follow_ups = match &manifest.follow_ups {
            Some(file) => FollowUps::of(&file.read_table(self.folder)?, self.detectors)?,
            None => FollowUps::default(),
        };
        let task_hits = TaskHits(self.task_hits_of(manifest)?);
        let scores = self.scores.get(self.store, &manifest.stamps.scores)?;
        Ok(RunContext { scores, norms: manifest.norms.clone(), follow_ups, task_hits })
    }

    fn task_hits_of(&self, manifest: &CacheManifest) -> Result<Vec<TaskHitRow>> {
        match &manifest.task_hits {
            Some(file) => TaskHitRow::from_frame(&file.read_table(self.folder)?),
            None => Ok(Vec::new()),
        }
    }

    /// `earlier` is the manifest from before the parts changed. Gives the ids of the parts whose follow-ups, task hits
    /// or scores are no longer the same.
    pub fn update(&self, manifest: &mut CacheManifest, earlier: &CacheManifest) -> Result<BTreeSet<u64>> {
        update_norms(manifest, earlier, self.folder)?;
        let mut changed = self.update_follow_ups(manifest, earlier)?;
        self.update_score_digests(manifest, earlier)?;
        let has_other_scores = |id: &u64| manifest.score_digests.get(id) != earlier.score_digests.get(id);
        changed.extend(manifest.part_ids().into_iter().filter(has_other_scores));
        changed.extend(self.update_task_hits(manifest, earlier, &changed)?);
        Ok(changed)
    }

    /// A run can only clear the hits of later ones, so the parts before the first that came or went keep their rows.
    fn update_follow_ups(
        &self,
        manifest: &mut CacheManifest,
        earlier: &CacheManifest,
    ) -> Result<BTreeSet<u64>> {
        let unchanged = &manifest.part_ids() & &earlier.part_ids();
        let came_or_went =
            manifest.parts.iter().chain(&earlier.parts).filter(|part| !unchanged.contains(&part.id));
        let from_ns =
            came_or_went.filter(|part| part.has_conversations).map(|part| part.first_start_ns).min();
        if from_ns.is_none() && manifest.stamps.history == earlier.stamps.history {
            return Ok(BTreeSet::new());
        }
        let old = match &earlier.follow_ups {
            Some(file) => by_part(FollowUpRow::from_frame(&file.read_table(self.folder)?)?),
            None => BTreeMap::new(),
        };
        let with_follow_ups = || manifest.parts.iter().filter(|part| part.may_have_follow_ups);
        let (later, before): (Vec<&Part>, Vec<&Part>) =
            with_follow_ups().partition(|part| from_ns.is_some_and(|from_ns| part.last_start_ns >= from_ns));
        let by_calls = find_follow_ups(&later, &manifest.parts, self.folder, self.detectors)?;
        let mut new =
            by_part([by_calls, find_cleared_actions(&later, &manifest.parts, self.folder)?].concat());
        let mut kept = Vec::from_iter(before.iter().map(|part| part.id));
        for (date, stamp) in &manifest.stamps.history {
            let part = history_id(*date);
            if earlier.stamps.history.get(date) == Some(stamp) {
                kept.push(part);
            } else if let Some(history) = self.store.history::<History>(*date)? {
                new.extend(by_part(
                    history.follow_ups.into_iter().map(|follow_up| FollowUpRow { part, follow_up }).collect(),
                ));
            }
        }
        new.extend(kept.into_iter().filter_map(|part| Some((part, old.get(&part)?.clone()))));

        // A row of the history does not say which part has its run.
        let differs = |id: &u64| new.get(id) != old.get(id);
        let history_differs = manifest
            .stamps
            .history
            .keys()
            .chain(earlier.stamps.history.keys())
            .any(|date| differs(&history_id(*date)));
        let changed =
            with_follow_ups().map(|part| part.id).filter(|id| history_differs || differs(id)).collect();
        let rows = FollowUpRow::to_frame(new.values().flatten())?;
        manifest.follow_ups = if rows.height() > 0 { Some(TableFile::of(&rows)?) } else { None };
        Ok(changed)
    }

    /// They rest on how each run went, and so on all the rest of the context. `changed` are the parts for which that differs.
    fn update_task_hits(
        &self,
        manifest: &mut CacheManifest,
        earlier: &CacheManifest,
        changed: &BTreeSet<u64>,
    ) -> Result<BTreeSet<u64>> {
        let parts_with_tasks = |manifest: &CacheManifest| {
            BTreeSet::from_iter(manifest.parts.iter().filter(|part| part.has_tasks).map(|part| part.id))
        };
        let parts = parts_with_tasks(manifest);
        let has_same_context = parts.is_disjoint(changed)
            && manifest.norms == earlier.norms
            && manifest.stamps.settings == earlier.stamps.settings;
        if has_same_context && parts == parts_with_tasks(earlier) {
            return Ok(BTreeSet::new());
        }
        manifest.task_hits = None;
        let mut rows = Vec::new();
        if manifest.parts.iter().any(|part| part.has_task_to_compare) {
            rows = find_task_hits(&manifest.parts, self.folder, self.context(manifest)?, self.detectors)?;
        }
        if !rows.is_empty() {
            manifest.task_hits = Some(TableFile::of(&TaskHitRow::to_frame(&rows)?)?);
        }
        Ok(parts_with_other_hits(&self.task_hits_of(earlier)?, &rows))
    }

    fn update_score_digests(&self, manifest: &mut CacheManifest, earlier: &CacheManifest) -> Result<()> {
        let mut known = earlier.part_ids();
        if manifest.stamps.scores != earlier.stamps.scores {
            known.clear();
        }
        let ids = manifest.part_ids();
        manifest.score_digests.retain(|id, _| known.contains(id) && ids.contains(id));
        let others: Vec<&Part> = manifest.parts.iter().filter(|part| !known.contains(&part.id)).collect();
        if others.is_empty() || manifest.stamps.scores.is_empty() {
            return Ok(());
        }
        let scores = self.scores.get(self.store, &manifest.stamps.scores)?;
        let digest_of = |part: &&Part| {
            let digest = scores.digest_for(&part.columns(self.folder, &SCORE_TARGET_COLUMNS)?)?;
            Ok(digest.map(|digest| (part.id, digest)))
        };
        let digests: Vec<_> = others.par_iter().map(digest_of).collect::<Result<_>>()?;
        manifest.score_digests.extend(digests.into_iter().flatten());
        Ok(())
    }
}

fn by_part(rows: Vec<FollowUpRow>) -> BTreeMap<u64, Vec<FollowUpRow>> {
    let mut by_part = BTreeMap::<u64, Vec<FollowUpRow>>::new();
    for row in rows {
        by_part.entry(row.part).or_default().push(row);
    }
    by_part
}

fn update_norms(manifest: &mut CacheManifest, earlier: &CacheManifest, folder: Option<&Path>) -> Result<()> {
    let (ids, earlier_ids) = (manifest.part_ids(), earlier.part_ids());
    if ids == earlier_ids {
        return Ok(());
    }
    let samples_of = |is_wanted: &dyn Fn(&Part) -> bool| -> Result<Vec<Sample>> {
        let wanted: Vec<&Part> = manifest.parts.iter().filter(|part| is_wanted(part)).collect();
        map_two_at_a_time(&wanted, |part| {
            Sample::of_part(part.columns(folder, &Sample::column_names())?, part.id)
        })
    };
    let mut samples = samples_of(&|part| !earlier_ids.contains(&part.id))?;
    let sample = match &earlier.sample {
        None => Sample::merge(samples)?,
        Some(file) => {
            let old = Sample(file.read_table(folder)?);
            samples.push(Sample(rows_of_parts(&old.0, |part| ids.contains(&part))?));
            let patched = Sample::merge(samples)?;
            if patched.may_be_incomplete(&old)? { Sample::merge(samples_of(&|_| true)?)? } else { patched }
        }
    };
    manifest.norms = sample.norms()?;
    manifest.sample = Some(TableFile::of(&sample.0)?);
    Ok(())
}
