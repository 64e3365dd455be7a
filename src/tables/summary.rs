//! One run without its steps: the row that the tables are made from.

use crate::detect::{Detectors, Hit, KindSet};
use crate::query::{Filter, day_of};
use crate::run::{Run, Totals};
use crate::store::{TraceId, TraceKey};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Summary {
    pub totals: Totals,
    pub hits: Vec<Hit>,
    /// The kinds for which this run's traces carry what the detector needs.
    pub eligible: KindSet,
}

impl Summary {
    /// Without the hits that depend on the agent's norms.
    pub fn of(run: Run, detectors: &Detectors) -> Self {
        let inspection = detectors.inspect(&run);
        Self { totals: run.totals, hits: inspection.hits, eligible: inspection.eligible }
    }

    /// The day on which it started, counted from 1970.
    pub fn day(&self) -> u64 {
        day_of(self.totals.start_ns)
    }

    /// The least key of its traces. A run is sampled by it, and remembered by it once pruned.
    pub fn key(&self) -> TraceKey {
        self.totals.trace_ids.iter().map(|id| id.key()).min().unwrap_or_default()
    }

    pub fn is_selected_by(&self, filter: &Filter) -> bool {
        filter.selects(&self.totals.agent, &self.totals.harness_version, self.totals.start_ns)
    }

    /// Runs are listed by their start, and by their trace id where starts tie.
    pub fn sort_key(&self) -> (u64, Option<TraceId>) {
        (self.totals.start_ns, self.totals.trace_ids.first().copied())
    }
}
