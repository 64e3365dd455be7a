//! Reading a store's spans while writers go on changing it.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use chrono::{DateTime, Utc};
use foldhash::HashMap;
use parking_lot::Mutex;
use tracing::warn;

use super::resolve::Resolver;
use crate::config::{Config, Tools};
use crate::prices::Pricing;
use crate::query::TextTerm;
use crate::search::{Answers, search};
use crate::store::{FileReplaced, IndexCache, Projection, Snapshot, StampedNormaliser, Store, TraceId};

/// How often a read starts again because a merge or `prune` replaced a file under it.
pub const READ_TRIES: usize = 20;
const MAX_WAITING_ROWS: u64 = 1_000_000;

#[derive(Clone)]
pub struct SpanReader {
    pub store: Store,
    pub normaliser: StampedNormaliser,
    pub pricing: Pricing,
    tools: Tools,
    /// It ends the wait for an open run's last spans.
    pub clock: fn() -> DateTime<Utc>,
    /// Runs that lie in several files wait in memory until all are read. More records than this take several passes.
    pub max_waiting_rows: u64,
    indexes: Arc<IndexCache>,
    /// The damage that this process has warned of.
    warned_of: Arc<Mutex<BTreeSet<String>>>,
}

impl SpanReader {
    pub fn new(store: Store, config: &Config) -> Self {
        Self {
            normaliser: StampedNormaliser::new(&store, config),
            pricing: Pricing::new(config),
            tools: config.tools.clone(),
            store,
            clock: Utc::now,
            max_waiting_rows: MAX_WAITING_ROWS,
            indexes: Arc::default(),
            warned_of: Arc::default(),
        }
    }

    pub fn now_s(&self) -> u64 {
        (self.clock)().timestamp() as u64
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        self.store.snapshot(&self.normaliser)
    }

    /// Calls `read` again, on a new snapshot, if a file was replaced under it.
    pub fn with_snapshot<T>(&self, mut read: impl FnMut(&Snapshot) -> Result<T>) -> Result<T> {
        let mut tries = 1;
        loop {
            match read(&self.snapshot()?) {
                Err(error) if error.is::<FileReplaced>() && tries < READ_TRIES => tries += 1,
                result => return result,
            }
        }
    }

    pub fn resolver<'a>(&self, snapshot: &'a Snapshot) -> Result<Resolver<'a>> {
        self.indexes.lend_to(snapshot);
        let resolver = Resolver::new(snapshot, self.now_s(), self.max_waiting_rows)?
            .with_pricing(self.pricing.clone())
            .with_tools(self.tools.clone());
        self.indexes.keep_from(snapshot);
        Ok(resolver)
    }

    /// Each run is given as the ids of its traces.
    pub fn search(&self, snapshot: &Snapshot, runs: &[Vec<TraceId>], terms: &[TextTerm]) -> Result<Answers> {
        search(snapshot, &self.normaliser.normaliser, runs, terms, |cut_runs, read| {
            let resolver = self.resolver(snapshot)?.with_pricing(Pricing::none());
            let positions: HashMap<TraceId, usize> =
                cut_runs.iter().filter_map(|&run| Some((*runs[run].first()?, run))).collect();
            let groups = resolver.groups_of(positions.keys());
            resolver.collect(
                |group| groups.contains(&group),
                Projection::FactsAndOtlp,
                |run, records| Some((*positions.get(run?.totals.trace_ids.first()?)?, read(records))),
            )
        })
    }

    /// Warns of each damaged file once.
    pub fn warn_of<'a>(&self, damage: impl IntoIterator<Item = &'a String>) {
        let mut warned_of = self.warned_of.lock();
        for message in damage {
            if warned_of.insert(message.clone()) {
                warn!("{message}");
            }
        }
    }
}
