//! What the tables consist of, and what they were made from. Replacing the manifest is the one step that changes them.

use std::collections::{BTreeMap, BTreeSet};

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use crate::run::StoreHints;
use crate::store::{Damage, Snapshot, Source, WriterProgress};
use crate::tables::context::AgentNorms;
use crate::tables::part::{Part, TableFile};
use crate::tables::rollup::RollupTables;

/// By day, a text that changes whenever that day's history does.
pub type HistoryStamps = BTreeMap<NaiveDate, String>;

/// What the rollup depends on besides the spans. Each changes whenever that does.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamps {
    pub history: HistoryStamps,
    pub scores: String,
    /// Of the settings that are applied on reading: `[scores]` and the rules' queries.
    pub settings: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CacheManifest {
    /// Tells one manifest from the next; 0 before any was saved.
    pub id: u64,
    pub writers: BTreeMap<String, WriterProgress>,
    /// The ids of the segments and logs whose spans the parts account for.
    pub covered: BTreeSet<String>,
    pub hints: StoreHints,
    pub damage: Damage,
    pub parts: Vec<Part>,
    pub sample: Option<TableFile>,
    pub norms: AgentNorms,
    pub follow_ups: Option<TableFile>,
    pub task_hits: Option<TableFile>,
    /// By the id of each part whose runs have posted scores, a digest of those.
    pub score_digests: BTreeMap<u64, u64>,
    pub stamps: Stamps,
    /// Of the parts and of the history.
    pub rollup: Option<RollupTables<TableFile>>,
}

impl CacheManifest {
    pub fn files(&self) -> Vec<&TableFile> {
        let mut files: Vec<&TableFile> = self.parts.iter().flat_map(|part| part.files.each()).collect();
        files.extend(self.parts.iter().map(|part| &part.actions));
        files.extend(&self.sample);
        files.extend(&self.follow_ups);
        files.extend(&self.task_hits);
        files.extend(self.rollup.iter().flat_map(RollupTables::each));
        files
    }

    pub fn part_ids(&self) -> BTreeSet<u64> {
        self.parts.iter().map(|part| part.id).collect()
    }

    /// Whether the parts hold this source's spans: it is covered, or all that it was merged or flushed from is.
    pub fn accounts_for(&self, source: &Source) -> bool {
        let inputs = &source.made_from;
        self.covered.contains(&source.id)
            || (!inputs.is_empty() && inputs.iter().all(|input| self.covered.contains(input)))
    }

    pub fn may_have_lost_spans(&self, snapshot: &Snapshot) -> bool {
        let is_gone = |writer| !snapshot.writers.contains_key(writer);
        // A writer that was not listed then may have had a log, which the parts account for.
        let earlier = |writer| self.writers.get(writer).copied().unwrap_or_default();
        self.writers.keys().any(is_gone)
            || snapshot.writers.iter().any(|(writer, now)| now.may_have_lost_spans_since(earlier(writer)))
    }

    /// What the snapshot has met so far, and what earlier readers met in the files that are still there.
    pub fn damage_in(&self, snapshot: &Snapshot) -> Damage {
        let mut damage = snapshot.damage();
        for (message, source_id) in &self.damage {
            if snapshot.sources.iter().any(|source| Some(&source.id) == source_id.as_ref()) {
                damage.insert(message.clone(), source_id.clone());
            }
        }
        damage
    }

    pub fn is_current(&self, snapshot: &Snapshot, stamps: &Stamps, now_s: u64) -> bool {
        self.rollup.is_some()
            && self.writers == snapshot.writers
            && self.stamps == *stamps
            && self.covered.len() == snapshot.sources.len()
            && snapshot.sources.iter().all(|source| self.covered.contains(&source.id))
            && self.damage == self.damage_in(snapshot)
            && !self.parts.iter().any(|part| part.is_due(now_s))
    }
}

/// What a day of history has in the column `part`. Parts have random ids, which never come this low.
pub fn history_id(date: NaiveDate) -> u64 {
    chrono::Datelike::num_days_from_ce(&date).unsigned_abs().into()
}
