//! A store's tables as of now: the saved ones, with whatever came since resolved in memory.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tracing::debug;

use super::folder::{Folder, WriteLock};
use super::manifest::{CacheManifest, Stamps};
use super::saved::{SavedTables, UnsavedTables};
use super::stale::may_be_stale;
use super::update_context::{ContextInputs, ScoreCache};
use super::update_parts::update_parts;
use super::update_rollup::update_rollup;
use crate::config::Config;
use crate::detect::Detectors;
use crate::query::Filter;
use crate::store::{FileReplaced, Snapshot, Source, Store};
use crate::tables::context::{FollowUps, RunContext, TaskHits};
use crate::tables::part::Unreadable;
use crate::tables::resolve::Resolver;
use crate::tables::rollup::RollupTables;
use crate::tables::sample::Sample;
use crate::tables::selection::Selection;
use crate::tables::spans::{READ_TRIES, SpanReader};
use crate::text::Name;

/// With more new records than this, a reader waits for whoever is building the tables. Otherwise four readers of a
/// large store would each resolve all of it.
const LARGE_BACKLOG_ROWS: u64 = 200_000;
/// The wait ends at some point, since the builder may have been suspended.
const WAIT_FOR_BUILDER: Duration = Duration::from_secs(60);
/// A reader that is slower than whoever saves may find its files retired on every try. After this many it does
/// without them.
const TRIES_WITH_SAVED_TABLES: usize = READ_TRIES / 2;
/// A live log changes with every request. What is read from it is saved no more often than this.
const SAVE_LOGS_EVERY: Duration = Duration::from_secs(2);
const CANNOT_SAVE: &str = "the folder is locked or cannot be written";

#[derive(Clone)]
pub struct StoreTables {
    pub spans: SpanReader,
    pub detectors: Detectors,
    /// `None` to work everything out from the spans, and to save nothing.
    folder: Option<Folder>,
    /// What the latest answer had to leave out.
    damage: Arc<Mutex<Vec<String>>>,
    /// Held during an update with a large backlog, so that one process does that work once, even with no file lock.
    large_update: Arc<Mutex<()>>,
    unsaved: Arc<Mutex<Option<UnsavedTables>>>,
    large_backlog_rows: u64,
    scores: Arc<ScoreCache>,
    /// See [`Stamps::settings`].
    settings_stamp: String,
}

/// What the tables are brought up to date for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// An answer. It sees every span, and is given whether or not the tables can be saved.
    Answer,
    /// Sparing later readers the work. The logs are left for when they have become segments.
    Upkeep,
    /// Removing pruned runs from the disk. It fails if the tables cannot be saved.
    Erasure,
}

impl StoreTables {
    pub fn new(store: Store, config: &Config, detectors: &Detectors) -> Result<Self> {
        Ok(Self {
            folder: Some(Folder::for_settings(&store, config, detectors)?),
            spans: SpanReader::new(store, config),
            detectors: detectors.clone(),
            damage: Arc::default(),
            large_update: Arc::default(),
            unsaved: Arc::default(),
            large_backlog_rows: LARGE_BACKLOG_ROWS,
            scores: Arc::default(),
            settings_stamp: hex::encode(
                &Sha256::digest(serde_json::to_vec(&(&config.scores, &config.rules))?)[..8],
            ),
        })
    }

    pub fn stop_using_cache(&mut self) {
        self.folder = None;
    }

    pub fn has_saved_tables(&self) -> bool {
        self.folder.as_ref().is_some_and(Folder::has_tables)
    }

    pub fn known_damage(&self) -> Vec<String> {
        self.damage.lock().clone()
    }

    /// Reads only the parts that the filter's times reach.
    pub fn select(&self, filter: &Filter) -> Result<Selection> {
        let mut selection = self.read(Purpose::Answer, |manifest| {
            let parts = manifest
                .parts
                .par_iter()
                .filter(|part| filter.overlaps(part.first_start_ns, part.last_start_ns));
            let parts = parts.map(|part| part.open(self.path())).collect::<Result<_>>()?;
            Selection::new(parts, Some(self.context_inputs().context(manifest)?), filter, &self.detectors)
        })?;
        selection.search(|runs, terms| {
            self.spans.with_snapshot(|snapshot| {
                let found = self.spans.search(snapshot, runs, terms)?;
                self.spans.warn_of(snapshot.damage().keys());
                Ok(found)
            })
        })?;
        Ok(selection)
    }

    pub fn rollup(&self, cuts: &[DateTime<Utc>]) -> Result<RollupTables> {
        self.read(Purpose::Answer, |manifest| self.context_inputs().cut_rollup(manifest, cuts))
    }

    pub fn context(&self) -> Result<RunContext> {
        self.read(Purpose::Answer, |manifest| self.context_inputs().context(manifest))
    }

    /// The same for some agents' runs, without the tables. It knows of no follow-up, and compares no tasks.
    pub fn context_from_spans(&self, resolver: &Resolver, agents: &BTreeSet<Name>) -> Result<RunContext> {
        let store = &self.spans.store;
        Ok(RunContext {
            scores: self.scores.get(store, &store.scores_stamp()?)?,
            norms: Sample::from_spans(resolver, agents)?.norms()?,
            follow_ups: FollowUps::default(),
            task_hits: TaskHits::default(),
        })
    }

    /// Saves the tables of all segments, unless another process is at it.
    pub fn keep_current(&self) -> Result<()> {
        // Of the many collectors that may share a bucket, most are never asked, and need not resolve everybody's runs.
        let is_bucket = self.spans.store.folder().is_none();
        if is_bucket && !self.has_saved_tables() {
            return Ok(());
        }
        self.read(Purpose::Upkeep, |_| Ok(()))
    }

    /// The tables hold ids and error messages, so they must lose the runs of every prune since they were saved. These
    /// tables drop just those rows. The tables of other settings cannot be updated from here, and are deleted.
    ///
    /// Tables that are being built for the first time can hold pruned runs only if some went just now.
    pub fn erase_pruned_runs(&self, some_went_just_now: bool) {
        let erase = || {
            let folder = self.folder.as_ref().context("the cache is not in use")?;
            let snapshot = self.spans.snapshot()?;
            let may_hold_pruned_runs = |folder: &Folder| {
                let is_first_build = !folder.has_tables() && folder.is_locked();
                if is_first_build {
                    some_went_just_now
                } else {
                    folder.manifest().may_have_lost_spans(&snapshot)
                }
            };
            folder.delete_others(may_hold_pruned_runs)?;
            if folder.path().exists() && may_hold_pruned_runs(folder) {
                self.read(Purpose::Erasure, |_| Ok(()))?;
            }
            anyhow::Ok(())
        };
        if let Err(error) = erase() {
            debug!("deleting the cache, since its pruned runs cannot be dropped: {error:#}");
            // A reader that is saving tables at this moment notices the store's new epoch next time.
            let _ = std::fs::remove_dir_all(self.spans.store.cache_folder());
        }
    }

    fn path(&self) -> Option<&Path> {
        self.folder.as_ref().map(Folder::path)
    }

    fn context_inputs(&self) -> ContextInputs<'_> {
        ContextInputs {
            store: &self.spans.store,
            scores: &self.scores,
            detectors: &self.detectors,
            folder: self.path(),
        }
    }

    /// Calls `answer` on a current manifest, and starts again if a file goes away under either.
    fn read<T>(&self, purpose: Purpose, answer: impl Fn(&CacheManifest) -> Result<T>) -> Result<T> {
        let mut saved = SavedTables::new(self.folder.as_ref(), &self.unsaved);
        let mut tries = 1;
        loop {
            let result = self.current(purpose, &mut saved).and_then(|manifest| {
                let answer = answer(&manifest)?;
                if purpose != Purpose::Upkeep {
                    self.spans.warn_of(manifest.damage.keys());
                    *self.damage.lock() = manifest.damage.into_keys().collect();
                }
                Ok(answer)
            });
            match result {
                Err(error) if error.is::<Unreadable>() && tries < READ_TRIES => saved.distrust_current(),
                Err(error) if error.is::<FileReplaced>() && tries < READ_TRIES => {}
                result => return result,
            }
            if tries == TRIES_WITH_SAVED_TABLES {
                saved.distrust_all();
            }
            tries += 1;
        }
    }

    fn current(&self, purpose: Purpose, saved: &mut SavedTables) -> Result<CacheManifest> {
        let mut start = self.starting_point(purpose, saved)?;
        if purpose != Purpose::Erasure && start.is_current(self.spans.now_s()) {
            return Ok(start.manifest);
        }

        // After each wait, whoever was waited for may have done the work.
        let is_large = start.backlog_rows() > self.large_backlog_rows;
        let _turn = is_large.then(|| self.large_update.lock());
        if is_large && saved.read().id != start.manifest.id {
            start = self.starting_point(purpose, saved)?;
        }
        let lock = self.lock_if_worth_saving(purpose, &start);
        match (&lock, purpose) {
            (None, Purpose::Upkeep) => return Ok(start.manifest),
            (None, Purpose::Erasure) => bail!(CANNOT_SAVE),
            // A deletion that has emptied the cache meanwhile leaves no other manifest to tell by.
            (Some(_), _) if start.manifest.id == 0 || saved.read().id != start.manifest.id => {
                start = self.starting_point(purpose, saved)?
            }
            _ => {}
        }

        let manifest = self.updated(&start.manifest, &start.snapshot, start.stamps)?;
        let result = match self.folder.as_ref().zip(lock) {
            Some((folder, lock)) => folder.save(&manifest, &lock),
            None => Err(anyhow::anyhow!(CANNOT_SAVE)),
        };
        let Err(error) = result else {
            saved.note_saved(&manifest);
            return Ok(manifest);
        };
        if is_large {
            saved.keep_in_memory(&manifest);
        }
        if purpose != Purpose::Answer {
            return Err(error.context("cannot save the tables"));
        }
        debug!("the tables stay in memory: {error:#}");
        Ok(manifest)
    }

    fn starting_point(&self, purpose: Purpose, saved: &mut SavedTables) -> Result<StartingPoint> {
        // The manifest is read first, so that it is never newer than the snapshot.
        let manifest = saved.read();
        let mut snapshot = self.spans.snapshot()?;
        if purpose == Purpose::Upkeep {
            snapshot.sources.retain(|source| !source.is_log());
        }
        let stamps = Stamps {
            history: self.spans.store.history_stamps()?,
            scores: self.spans.store.scores_stamp()?,
            settings: self.settings_stamp.clone(),
        };
        Ok(StartingPoint { manifest, snapshot, stamps })
    }

    fn lock_if_worth_saving(&self, purpose: Purpose, start: &StartingPoint) -> Option<WriteLock> {
        let folder = self.folder.as_ref()?;
        match purpose {
            Purpose::Answer if start.only_logs_changed() && folder.was_saved_within(SAVE_LOGS_EVERY) => None,
            Purpose::Answer if start.backlog_rows() > self.large_backlog_rows => {
                folder.lock(WAIT_FOR_BUILDER)
            }
            Purpose::Answer | Purpose::Upkeep => folder.lock(Duration::ZERO),
            Purpose::Erasure => folder.lock(WAIT_FOR_BUILDER),
        }
    }

    fn updated(&self, earlier: &CacheManifest, snapshot: &Snapshot, stamps: Stamps) -> Result<CacheManifest> {
        let mut manifest = earlier.clone();
        if may_be_stale(earlier, snapshot, self.spans.now_s()) {
            // A few new runs may need no price, and loading the prices for nothing would take one of two cores.
            if earlier.parts.is_empty() {
                self.spans.pricing.prepare();
            }
            let resolver = self.spans.resolver(snapshot)?;
            update_parts(&mut manifest, snapshot, &resolver, &self.detectors, self.path())?;
        }
        // Runs that were resolved before the damage must lose what every other reader loses.
        let has_new_damage = snapshot.damage().keys().any(|message| !earlier.damage.contains_key(message));
        if has_new_damage && !earlier.covered.is_empty() {
            return self.updated(&CacheManifest::default(), snapshot, stamps);
        }
        manifest.id = rand::random();
        manifest.writers = snapshot.writers.clone();
        manifest.covered = snapshot.sources.iter().map(|source| source.id.clone()).collect();
        manifest.damage = earlier.damage_in(snapshot);
        manifest.stamps = stamps;
        let inputs = self.context_inputs();
        let changed_parts = inputs.update(&mut manifest, earlier)?;
        update_rollup(&mut manifest, earlier, &changed_parts, &inputs)?;
        Ok(manifest)
    }
}

/// The tables as they were found, and the store as it is.
struct StartingPoint {
    manifest: CacheManifest,
    snapshot: Snapshot,
    stamps: Stamps,
}

impl StartingPoint {
    fn is_current(&self, now_s: u64) -> bool {
        self.manifest.is_current(&self.snapshot, &self.stamps, now_s)
    }

    fn only_logs_changed(&self) -> bool {
        self.manifest.rollup.is_some()
            && self.manifest.writers == self.snapshot.writers
            && self.manifest.stamps == self.stamps
    }

    /// The records in segments that the tables lack.
    fn backlog_rows(&self) -> u64 {
        let new = self.snapshot.sources.iter().filter(|source| !self.manifest.accounts_for(source));
        new.filter_map(Source::segment_rows).sum()
    }
}

#[cfg(test)]
mod tests;
