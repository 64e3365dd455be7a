//! Bringing the rollup up to date, once the parts and their context are.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::{DateTime, NaiveDate, Utc};
use rayon::prelude::*;

use super::manifest::{CacheManifest, HistoryStamps, history_id};
use super::update_context::ContextInputs;
use crate::query::{Filter, date_of};
use crate::tables::columns::values_of;
use crate::tables::part::{Part, TableFile};
use crate::tables::rollup::{History, RollupTables};
use crate::tables::selection::Selection;
use crate::text::Name;

/// Keeps the rows of each part whose runs, context and history are as they were, and rolls the others up again.
/// `changed_parts` have other follow-ups or scores than before.
pub fn update_rollup(
    manifest: &mut CacheManifest,
    earlier: &CacheManifest,
    changed_parts: &BTreeSet<u64>,
    inputs: &ContextInputs,
) -> Result<()> {
    let (history, earlier_history) = (&manifest.stamps.history, &earlier.stamps.history);
    let mut still_true = &earlier.part_ids() - changed_parts;
    if manifest.stamps.settings != earlier.stamps.settings {
        still_true.clear();
    }
    let is_unchanged = manifest.part_ids() == earlier.part_ids() && manifest.part_ids() == still_true;
    if is_unchanged && history == earlier_history && manifest.rollup.is_some() {
        return Ok(());
    }
    let old = match &earlier.rollup {
        Some(files) => files.try_map(|file| file.read_table(inputs.folder))?,
        None => RollupTables::empty()?,
    };
    let has_same_history = |date: &NaiveDate| history.get(date) == earlier_history.get(date);

    let agents = values_of::<Name>(&old.runs, "agent")?;
    for (part, agent) in values_of::<u64>(&old.runs, "part")?.into_iter().zip(agents) {
        if manifest.norms.differs_for(&agent, &earlier.norms) {
            still_true.remove(&part);
        }
    }
    let (kept_parts, other_parts): (Vec<&Part>, Vec<&Part>) = manifest
        .parts
        .iter()
        .partition(|part| still_true.contains(&part.id) && has_same_history(&date_of(part.day)));
    let (kept_days, other_days): (Vec<NaiveDate>, Vec<NaiveDate>) =
        history.keys().partition(|date| has_same_history(date));

    let kept_ids = kept_parts.iter().map(|part| part.id);
    let kept: BTreeSet<u64> = kept_ids.chain(kept_days.into_iter().map(history_id)).collect();
    let mut rollups = vec![old.of_parts(|part| kept.contains(&part))?];
    rollups.extend(inputs.roll_up(manifest, &other_parts, &[])?);
    let of_history = other_days.into_par_iter().map(|date| match inputs.store.history::<History>(date)? {
        Some(history) => history.rollup(history_id(date), inputs.detectors),
        None => RollupTables::empty(),
    });
    rollups.extend(of_history.collect::<Result<Vec<_>>>()?);
    manifest.rollup = Some(RollupTables::stack(rollups)?.try_map(TableFile::of)?);
    Ok(())
}

impl ContextInputs<'_> {
    /// The manifest's rollup, in which no row of stored runs lies on both sides of a cut. Only the parts that a cut
    /// goes through are read. Pruned runs can no longer be cut, and go together to the side on which they began.
    pub fn cut_rollup(&self, manifest: &CacheManifest, cuts: &[DateTime<Utc>]) -> Result<RollupTables> {
        let Some(files) = &manifest.rollup else { return RollupTables::empty() };
        let whole = files.try_map(|file| file.read_table(self.folder))?;
        let is_cut = |part: &&Part| cuts.iter().any(|cut| part.is_cut_at(*cut));
        let cut_parts: Vec<&Part> = manifest.parts.iter().filter(is_cut).collect();
        if cut_parts.is_empty() {
            return Ok(whole);
        }
        let mut rollups = self.roll_up(manifest, &cut_parts, cuts)?;
        rollups.push(whole.of_parts(|id| cut_parts.iter().all(|part| part.id != id))?);
        RollupTables::stack(rollups)
    }

    fn roll_up(
        &self,
        manifest: &CacheManifest,
        parts: &[&Part],
        cuts: &[DateTime<Utc>],
    ) -> Result<Vec<RollupTables>> {
        if parts.is_empty() {
            return Ok(Vec::new());
        }
        let pruned_runs = self.pruned_runs(parts, &manifest.stamps.history)?;
        let opened = parts.par_iter().map(|part| part.open(self.folder)).collect::<Result<_>>()?;
        let selection =
            Selection::new(opened, Some(self.context(manifest)?), &Filter::default(), self.detectors)?;
        selection.roll_up(cuts, |day, key| {
            pruned_runs.get(&day).is_some_and(|history| history.runs.contains(&key))
        })
    }

    /// By day, the histories of those of the parts' days that have one.
    fn pruned_runs(&self, parts: &[&Part], stamps: &HistoryStamps) -> Result<BTreeMap<u64, History>> {
        let mut histories = BTreeMap::new();
        for day in parts.iter().map(|part| part.day).collect::<BTreeSet<_>>() {
            if stamps.contains_key(&date_of(day))
                && let Some(history) = self.store.history(date_of(day))?
            {
                histories.insert(day, history);
            }
        }
        Ok(histories)
    }
}
