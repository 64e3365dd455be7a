//! Runs and days from a store, by way of the cache.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use chrono::{DateTime, NaiveDate, Utc};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tracing::warn;

use super::cache::{Cache, Spoiled};
use super::frames::Packed;
use super::prune::History;
use super::resolve::{Conditions, MAX_WAITING_ROWS, Resolver, run_key};
use super::sample::AgentNorms;
use super::{Filter, sort_runs};
use crate::analysis::Summary;
use crate::analysis::day::Day;
use crate::config::Config;
use crate::detect::Detectors;
use crate::store::{ReadError, Snapshot, StampedNormaliser, Store};

/// How often a read starts again because compaction or `prune` replaced a file under it.
const READ_TRIES: usize = 20;

#[derive(Clone)]
pub struct Stored {
    pub store: Store,
    pub reading: StampedNormaliser,
    pub detectors: Detectors,
    pub cache: Option<PathBuf>,
    /// Where the histogram's counts are kept. Another `[attributes]` makes other runs, and so has its own.
    pub counters: Option<PathBuf>,
    pub clock: fn() -> DateTime<Utc>,
    pub max_waiting_rows: u64,
    /// The damage that this process has told of.
    told: Arc<Mutex<BTreeSet<String>>>,
    /// What the latest answer had to leave out.
    damage: Arc<Mutex<Vec<String>>>,
}

impl Stored {
    pub fn new(store: Store, config: &Config, detectors: &Detectors) -> Result<Self> {
        // Any other build may resolve runs differently, whether or not its version says so.
        let build = std::env::current_exe()
            .and_then(std::fs::metadata)
            .map(|file| (file.len(), file.modified().ok()))
            .ok();
        let settings =
            (env!("CARGO_PKG_VERSION"), build, &config.attributes, &config.detectors, &config.rules);
        let name = hex::encode(&Sha256::digest(serde_json::to_vec(&settings)?)[..8]);
        let (reading, cache) =
            (StampedNormaliser::new(&store, config), Some(store.cache_folder().join(name)));
        let mapping = crc32fast::hash(&serde_json::to_vec(&config.attributes)?);
        let counters = Some(store.counters_folder().join(format!("{mapping:08x}")));
        Ok(Self {
            counters,
            store,
            reading,
            detectors: detectors.clone(),
            cache,
            clock: Utc::now,
            max_waiting_rows: MAX_WAITING_ROWS,
            told: Arc::default(),
            damage: Arc::default(),
        })
    }

    fn conditions(&self) -> Conditions {
        Conditions { now: (self.clock)(), max_waiting_rows: self.max_waiting_rows }
    }

    pub fn resolver<'a>(&self, snapshot: &'a Snapshot) -> Result<Resolver<'a>> {
        Resolver::new(snapshot, self.conditions())
    }

    pub fn known_damage(&self) -> Vec<String> {
        self.damage.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn with_snapshot<T>(&self, mut read: impl FnMut(&Snapshot) -> Result<T>) -> Result<T> {
        let mut tries = 1;
        loop {
            match read(&self.store.snapshot(&self.reading)?) {
                Err(error) if error.is::<ReadError>() && tries < READ_TRIES => tries += 1,
                result => return result,
            }
        }
    }

    pub fn tell_of<'a>(&self, damage: impl IntoIterator<Item = &'a String>) {
        let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        damage
            .into_iter()
            .filter(|message| told.insert((*message).clone()))
            .for_each(|message| warn!("{message}"));
    }

    /// Calls `read` on a cache that is up to date. Other readers wait meanwhile.
    pub fn with_cache<T>(&self, read: impl Fn(&mut Cache) -> Result<T>) -> Result<T> {
        let mut cache = Cache::open(self.cache.as_deref());
        let attempt = |cache: &mut Cache| {
            self.with_snapshot(|snapshot| cache.refresh(snapshot, &self.detectors, self.conditions()))?;
            read(cache)
        };
        let result = match attempt(&mut cache) {
            Err(error) if error.is::<Spoiled>() => {
                cache.clear();
                attempt(&mut cache)?
            }
            result => result?,
        };
        cache.save();
        self.tell_of(cache.contents.damage.keys());
        *self.damage.lock().unwrap_or_else(PoisonError::into_inner) =
            cache.contents.damage.into_keys().collect();
        Ok(result)
    }

    pub fn runs(&self, filter: &Filter) -> Result<Vec<Summary>> {
        let (days, norms) = self.with_cache(|cache| {
            let days = cache.dates().filter(|date| filter.touches(*date)).map(|date| cache.day(date));
            Ok((days.collect::<Result<Vec<_>>>()?, cache.contents.sample.norms()))
        })?;
        self.unpack(days, &norms, |run| filter.keeps(run))
    }

    /// Each day is decoded straight into its place, so that the runs are never in memory twice.
    pub fn unpack(
        &self,
        days: Vec<Packed>,
        norms: &AgentNorms,
        keep: impl Fn(&Summary) -> bool + Sync,
    ) -> Result<Vec<Summary>> {
        let total = days.iter().map(|day| day.runs).sum();
        let mut runs: Vec<_> = (0..total).into_par_iter().map(|_| Summary::default()).collect();
        let mut rest = &mut runs[..];
        let places: Vec<_> =
            days.into_iter().filter_map(|day| Some((rest.split_off_mut(..day.runs)?, day))).collect();
        places.into_par_iter().try_for_each(|(places, day)| {
            let mut free = places.iter_mut();
            day.unpack(|mut run| {
                if keep(&run)
                    && let Some(place) = free.next()
                {
                    norms.judge(&mut run, &self.detectors);
                    *place = run;
                }
            })?;
            let unused = free.len();
            let filled = places.len() - unused;
            sort_runs(&mut places[..filled]);
            anyhow::Ok(())
        })?;
        // Every run has a trace, so these are the places that stayed free.
        runs.retain(|run| !run.totals.trace_ids.is_empty());
        Ok(runs)
    }

    pub fn days(&self) -> Result<Vec<Day>> {
        self.with_cache(|cache| {
            let (history, norms) = (self.store.history_stamps()?, cache.contents.sample.norms());
            let norms_digest = hex::encode(&Sha256::digest(serde_json::to_vec(&norms)?)[..8]);
            let basis = |date| format!("{norms_digest} {:?}", history.get(&date));
            let dates: BTreeSet<_> = cache.dates().chain(history.keys().copied()).collect();
            let is_current = |date: &NaiveDate| {
                cache.contents.figures.get(date).is_some_and(|kept| kept.0 == basis(*date))
            };
            let renewed = dates.par_iter().filter(|date| !is_current(date)).map(|date| {
                let pruned =
                    history.contains_key(date).then(|| self.store.history(*date)).transpose()?.flatten();
                let day = self.day(*date, cache.day(*date)?, &norms, pruned)?;
                Ok((*date, (basis(*date), serde_json::to_string(&day)?)))
            });
            let renewed: Vec<_> = renewed.collect::<Result<_>>()?;
            cache.changed |= !renewed.is_empty();
            cache.contents.figures.extend(renewed);
            dates.iter().map(|date| Ok(serde_json::from_str(&cache.contents.figures[date].1)?)).collect()
        })
    }

    /// A run that was pruned and then sent again counts once.
    fn day(
        &self,
        date: NaiveDate,
        packed: Packed,
        norms: &AgentNorms,
        pruned: Option<History>,
    ) -> Result<Day> {
        let counted =
            |run: &Summary| pruned.as_ref().is_some_and(|pruned| pruned.runs.contains(&run_key(&run.totals)));
        let mut day = Day::of(date, &self.unpack(vec![packed], norms, |run| !counted(run))?, &self.detectors);
        if let Some(pruned) = pruned {
            day.absorb(pruned.day);
        }
        Ok(day)
    }
}
