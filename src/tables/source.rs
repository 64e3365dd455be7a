//! The way to the tables, whether they come from a store or from an export.

use std::path::Path;

use anyhow::{Result, bail};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};

use super::cache::StoreTables;
use super::export::ExportReader;
use super::lookup::{StoredRun, find_run, find_texts};
use super::rollup::Rollup;
use super::selection::Selection;
use crate::config::Config;
use crate::detect::Detectors;
use crate::dialect::Normaliser;
use crate::prices::Pricing;
use crate::query::{DAY_NS, Filter, nanoseconds_of};
use crate::run::RunText;
use crate::store::{IDENTITY_FILE, RefusalCount, Store, TraceId};

/// Every method blocks, and sees each span that was acknowledged before it was called.
#[derive(Clone)]
pub struct Tables {
    pub config: Config,
    pub detectors: Detectors,
    pub normaliser: Normaliser,
    backing: Backing,
}

#[derive(Clone)]
enum Backing {
    Store(Box<StoreTables>),
    Export(Box<ExportReader>),
}

impl Tables {
    pub fn new(store: Store, config: Config) -> Result<Self> {
        let detectors = Detectors::new(&config)?;
        let tables = StoreTables::new(store, &config, &detectors)?;
        Ok(Self {
            normaliser: tables.spans.normaliser.normaliser.clone(),
            backing: Backing::Store(Box::new(tables)),
            detectors,
            config,
        })
    }

    /// Opens a store, or a folder of exported tables.
    pub fn open(location: &str, config: Config) -> Result<Self> {
        let folder = Path::new(location);
        if folder.join(IDENTITY_FILE).exists() || !ExportReader::finds_export_in(folder) {
            return Self::new(Store::open(location)?, config);
        }
        let detectors = Detectors::new(&config)?;
        let backing =
            Backing::Export(Box::new(ExportReader::open(location, &detectors, Pricing::new(&config))?));
        Ok(Self { normaliser: Normaliser::new(&config, Default::default()), backing, detectors, config })
    }

    /// Works everything out from the spans, and neither reads nor writes the cache.
    pub fn uncached(mut self) -> Self {
        if let Backing::Store(tables) = &mut self.backing {
            tables.stop_using_cache();
        }
        self
    }

    pub fn location(&self) -> &str {
        match &self.backing {
            Backing::Store(tables) => tables.spans.store.location(),
            Backing::Export(export) => &export.location,
        }
    }

    /// The stored runs that pass the filter.
    pub fn select(&self, filter: &Filter) -> Result<Selection> {
        match &self.backing {
            Backing::Store(tables) => tables.select(filter),
            Backing::Export(export) => export.select(filter),
        }
    }

    /// Of every day that has or had runs. It can be narrowed exactly at midnights and at the times in `cuts`.
    pub fn rollup(&self, cuts: &[DateTime<Utc>]) -> Result<Rollup> {
        let tables = match &self.backing {
            Backing::Store(tables) => tables.rollup(cuts)?,
            Backing::Export(export) => export.rollup(cuts)?,
        };
        Ok(Rollup::new(&tables))
    }

    /// False for an export that left out the attributes and the user ids.
    pub fn has_personal(&self) -> bool {
        match &self.backing {
            Backing::Store(_) => true,
            Backing::Export(export) => export.has_personal,
        }
    }

    /// The days in the filter's time of which some runs were pruned.
    pub fn pruned_days(&self, filter: &Filter) -> Result<Vec<NaiveDate>> {
        let Backing::Store(tables) = &self.backing else { return Ok(Vec::new()) };
        let is_selected = |date: &NaiveDate| {
            let start_ns = nanoseconds_of(date.and_time(NaiveTime::MIN).and_utc());
            filter.overlaps(start_ns, start_ns.saturating_add(DAY_NS - 1))
        };
        Ok(tables.spans.store.history_stamps()?.into_keys().filter(is_selected).collect())
    }

    /// By run id, by one of its trace ids, or by the start of its id if no other run's starts so.
    pub fn run(&self, id: &str) -> Result<Option<StoredRun>> {
        find_run(self.of_store()?, id)
    }

    /// Only the request, the answer and the errors of each run that has one of these traces. An export has none.
    pub fn texts(&self, trace_ids: &[TraceId]) -> Result<Vec<RunText>> {
        match &self.backing {
            Backing::Store(tables) if !trace_ids.is_empty() => find_texts(tables, trace_ids),
            _ => Ok(vec![RunText::default(); trace_ids.len()]),
        }
    }

    /// The damage that the latest answer met. It reads nothing.
    pub fn known_damage(&self) -> Vec<String> {
        self.of_store().map(StoreTables::known_damage).unwrap_or_default()
    }

    /// Reads every stored file through, and says what is damaged.
    pub fn damage(&self) -> Result<Vec<String>> {
        match &self.backing {
            Backing::Store(tables) => {
                let of_spans = tables.spans.with_snapshot(|snapshot| snapshot.check())?;
                Ok([of_spans, tables.spans.store.damaged_scores()?].concat())
            }
            Backing::Export(_) => Ok(Vec::new()),
        }
    }

    /// What collectors refused for good in the filter's time. Nobody knows whose spans those were.
    pub fn refusals(&self, filter: &Filter) -> Result<Vec<RefusalCount>> {
        match &self.backing {
            Backing::Store(tables) => tables.spans.store.refusals(filter.since, filter.until),
            Backing::Export(_) => Ok(Vec::new()),
        }
    }

    /// For what needs the spans themselves. An export has none, so there it is an error.
    pub fn of_store(&self) -> Result<&StoreTables> {
        match &self.backing {
            Backing::Store(tables) => Ok(tables),
            Backing::Export(export) => bail!(
                "{} holds exported tables, which have no spans; give --store the store itself",
                export.location
            ),
        }
    }
}
