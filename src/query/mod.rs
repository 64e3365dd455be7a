//! Reads the store through `run`, `detect` and `analysis`: the one way out.

mod cache;
mod filter;
mod frames;
mod link;
mod lookup;
mod prune;
mod resolve;
mod sample;
mod stored;
mod tables;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Result, bail};

pub use self::filter::*;
pub use self::lookup::{AmbiguousRunId, SHORTEST_ID};
pub use self::prune::Pruned;
use self::stored::Stored;
use self::tables::Tables;
pub use self::tables::{Exported, Shard};
use crate::analysis::Summary;
use crate::analysis::day::Day;
use crate::config::Config;
use crate::detect::{Detectors, Hit};
use crate::dialect::Normaliser;
use crate::run::Run;
use crate::store::{IDENTITY_FILE, Record, RefusalCount, Store};

/// Every method blocks, and sees each span that was acknowledged before it was called.
#[derive(Clone)]
pub struct Query {
    pub config: Config,
    pub detectors: Detectors,
    pub normaliser: Normaliser,
    data: Data,
}

#[derive(Clone)]
enum Data {
    Store(Box<Stored>),
    Tables(Box<Tables>),
}

/// One run in full.
pub struct Detail {
    pub run: Run,
    pub hits: Vec<Hit>,
    /// Its spans and log records, whole, with any repeats.
    pub records: Vec<Record>,
}

impl Query {
    pub fn new(store: Store, config: Config) -> Result<Self> {
        let detectors = Detectors::new(&config)?;
        let stored = Stored::new(store, &config, &detectors)?;
        Ok(Self {
            normaliser: stored.reading.normaliser.clone(),
            data: Data::Store(Box::new(stored)),
            detectors,
            config,
        })
    }

    /// Opens a store, or a folder of exported tables.
    pub fn open(location: &str, config: Config) -> Result<Self> {
        let folder = Path::new(location);
        if folder.join(IDENTITY_FILE).exists() || !Tables::lie_in(folder) {
            return Self::new(Store::open(location)?, config);
        }
        let detectors = Detectors::new(&config)?;
        let data = Data::Tables(Box::new(Tables::open(location, &detectors)?));
        Ok(Self { normaliser: Normaliser::new(&config, Default::default()), data, detectors, config })
    }

    /// Works everything out from the spans, and neither reads nor writes the cache.
    pub fn uncached(mut self) -> Self {
        if let Data::Store(stored) = &mut self.data {
            (stored.cache, stored.counters) = (None, None);
        }
        self
    }

    pub fn location(&self) -> &str {
        match &self.data {
            Data::Store(stored) => stored.store.location(),
            Data::Tables(tables) => &tables.location,
        }
    }

    /// The runs that pass the filter, in order of their start. Reads only the filter's days.
    pub fn runs(&self, filter: &Filter) -> Result<Vec<Summary>> {
        match &self.data {
            Data::Store(stored) => stored.runs(filter),
            Data::Tables(tables) => tables.runs(filter),
        }
    }

    /// Every day that has or had runs, oldest first, pruned ones included. Cheap.
    pub fn days(&self) -> Result<Vec<Day>> {
        match &self.data {
            Data::Store(stored) => stored.days(),
            Data::Tables(tables) => tables.days(),
        }
    }

    /// The damage that the latest answer met. It reads nothing.
    pub fn known_damage(&self) -> Vec<String> {
        self.stored().map(Stored::known_damage).unwrap_or_default()
    }

    /// What collectors refused for good in the filter's time. Nobody knows whose spans those were.
    pub fn refusals(&self, filter: &Filter) -> Result<Vec<RefusalCount>> {
        match &self.data {
            Data::Store(stored) => stored.store.refusals(filter.since, filter.until),
            Data::Tables(_) => Ok(Vec::new()),
        }
    }

    /// Reads every stored file through, and says what is damaged.
    pub fn damage(&self) -> Result<Vec<String>> {
        match &self.data {
            Data::Store(stored) => stored.with_snapshot(|snapshot| snapshot.check()),
            Data::Tables(_) => Ok(Vec::new()),
        }
    }

    /// Where the counters last given to Prometheus are kept; `None` for exported tables, or without the cache.
    pub fn counters_folder(&self) -> Option<&Path> {
        self.stored().ok()?.counters.as_deref()
    }

    pub fn has_pruned_days(&self) -> Result<bool> {
        match &self.data {
            Data::Store(stored) => Ok(!stored.store.history_stamps()?.is_empty()),
            Data::Tables(_) => Ok(false),
        }
    }

    fn stored(&self) -> Result<&Stored> {
        match &self.data {
            Data::Store(stored) => Ok(stored),
            Data::Tables(tables) => {
                bail!(
                    "{} holds exported tables, which have no spans; give --store the store itself",
                    tables.location
                )
            }
        }
    }
}

/// By start, and by trace where starts tie.
fn sort_runs(runs: &mut [Summary]) {
    runs.sort_by_cached_key(|run| (run.totals.start_ns, run.totals.trace_ids.first().copied()));
}
