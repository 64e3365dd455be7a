//! One run without its steps: the row that the tables are made from.

use crate::detect::{CLAIM_KIND, Detectors, Hit, INVENTED_KIND, KindSet};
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
    /// Only what its own spans show; a [`RunContext`](super::context::RunContext) adds the rest.
    pub fn of(run: Run, detectors: &Detectors) -> Self {
        let inspection = detectors.inspect(&run);
        Self { totals: run.totals, hits: inspection.hits, eligible: inspection.eligible }
    }

    /// The day on which it started, counted from 1970.
    pub fn day(&self) -> u64 {
        day_of(self.totals.start_ns)
    }

    pub fn key(&self) -> TraceKey {
        self.totals.key()
    }

    /// Whether the earlier runs of its conversation can change its hits.
    pub fn may_follow_up(&self, detectors: &Detectors) -> bool {
        let Totals { conversation_id, tool_calls, needs_no_tool, .. } = &self.totals;
        let has_no_bearing = self.hits.is_empty() && *tool_calls != Some(0);
        if conversation_id.is_none() || has_no_bearing {
            return false;
        }
        let is_of_actions =
            |hit: &Hit| [INVENTED_KIND, CLAIM_KIND].contains(&detectors.about(hit.kind).name.as_str());
        self.hits.iter().any(is_of_actions)
            || detectors.cleared_by_earlier_calls().into_iter().any(|(kind, call)| {
                let hits = self.hits.iter().filter(|hit| hit.kind == kind).count();
                call.matters(*tool_calls, *needs_no_tool, hits as u32)
            })
    }

    /// The filter's query plays no part.
    pub fn is_selected_by(&self, filter: &Filter) -> bool {
        filter.selects(&self.totals.agent, &self.totals.harness_version, self.totals.start_ns)
    }

    /// Runs are listed by their start, and by their trace id where starts tie.
    pub fn sort_key(&self) -> (u64, Option<TraceId>) {
        (self.totals.start_ns, self.totals.trace_ids.first().copied())
    }
}
