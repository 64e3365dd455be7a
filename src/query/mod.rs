//! Reads the store through `run`, `detect` and `analysis`: the one way out.

mod ask;
mod filter;

use anyhow::Result;

pub use self::ask::*;
pub use self::filter::*;
use crate::analysis::Summary;
use crate::analysis::day::Day;
use crate::config::Config;
use crate::detect::{Detectors, Hit};
use crate::run::Run;
use crate::store::{Record, Store};

/// Every method blocks, and sees each span that was acknowledged before it was called.
#[derive(Clone)]
pub struct Query {
    pub config: Config,
    pub detectors: Detectors,
}

/// One run in full.
pub struct Detail {
    pub run: Run,
    pub hits: Vec<Hit>,
    /// Its spans and log records, whole, with any repeats.
    pub records: Vec<Record>,
}

impl Query {
    pub fn new(_store: Store, config: Config) -> Result<Self> {
        Ok(Self { detectors: Detectors::new(&config)?, config })
    }

    /// Opens a store, or a folder of exported tables.
    pub fn open(location: &str, config: Config) -> Result<Self> {
        Self::new(Store::open(location)?, config)
    }

    pub fn location(&self) -> &str {
        todo!()
    }

    /// The runs that pass the filter, in order of their start. Reads only the filter's days.
    pub fn runs(&self, _filter: &Filter) -> Result<Vec<Summary>> {
        todo!()
    }

    /// Every day that has or had runs, oldest first, pruned ones included. Cheap.
    pub fn days(&self) -> Result<Vec<Day>> {
        todo!()
    }

    /// By run id, by one of its trace ids, or by an unambiguous start of its id.
    pub fn run(&self, _id: &str) -> Result<Option<Detail>> {
        todo!()
    }

    /// Reads every stored file through, and says what is damaged.
    pub fn damage(&self) -> Result<Vec<String>> {
        todo!()
    }
}
