//! Which versions began in a period, and which days their comparisons need.

use std::ops::Range;

use anyhow::Result;
use polars::prelude::{col, lit};

use crate::analysis::versions::VersionOrder;
use crate::query::{DAY_NS, lit_u64};
use crate::tables::rollup::{Rollup, RunCounts, VersionKey};
use crate::text::Name;

/// A version that was replaced is judged by its last week, which holds each weekday once.
pub const BASELINE_NS: u64 = 7 * DAY_NS;

/// After a longer pause, the earlier runs are not loaded. An agent that runs once a month stays within it.
const MAX_PAUSE_DAYS: u64 = 35;

pub struct NewVersion {
    pub key: VersionKey,
    pub began_ns: u64,
    /// In the period, pruned ones included.
    pub runs: u64,
}

/// The versions that began in the period, but for each agent's first ever, in order of agent and version. Their `runs`
/// are still to be counted.
pub fn new_versions(order: &VersionOrder, period_ns: &Range<u64>) -> Vec<NewVersion> {
    let all = Vec::from_iter(order.iter());
    let mut new = Vec::new();
    for of_agent in all.chunk_by(|(a, _), (b, _)| a.agent == b.agent) {
        let first = of_agent.iter().min_by_key(|(key, began_ns)| (began_ns, key));
        for version @ &(key, began_ns) in of_agent {
            if period_ns.contains(&began_ns) && Some(version) != first {
                new.push(NewVersion { key: key.clone(), began_ns, runs: 0 });
            }
        }
    }
    new
}

impl NewVersion {
    /// From when on its agent's runs are needed: a week before the last run that came before it.
    pub fn needs_runs_since_ns(&self, all_time: &Rollup) -> Result<u64> {
        let recent = self.began_ns.saturating_sub(MAX_PAUSE_DAYS * DAY_NS)..self.began_ns;
        let others = col("harness_version").neq(lit(self.key.harness_version.as_str()));
        let before = self.of_agent(all_time, &recent).keep(others).runs_by::<(), RunCounts>()?.remove(&());
        Ok(match before {
            // A rollup's row holds a whole day, whose last run may have come after the new version's first.
            Some(before) => before.last_start_ns.min(self.began_ns).saturating_sub(BASELINE_NS),
            None => self.began_ns,
        })
    }

    /// Whether any run of this version of its agent, on the days of that time, has been pruned.
    pub(super) fn has_pruned_runs(
        &self,
        version: Option<&Name>,
        time_ns: &Range<u64>,
        all_time: &Rollup,
    ) -> Result<bool> {
        let pruned = self.of_agent(all_time, time_ns).keep(col("is_pruned"));
        let is_meant = |(key, counts): (&VersionKey, &RunCounts)| {
            version.is_none_or(|version| key.harness_version == *version)
                && counts.last_start_ns >= time_ns.start
        };
        Ok(pruned.runs_by::<VersionKey, RunCounts>()?.iter().any(is_meant))
    }

    /// The rows of its agent from the start of the time's first day to the time's end.
    fn of_agent(&self, all_time: &Rollup, time_ns: &Range<u64>) -> Rollup {
        let since_ns = time_ns.start / DAY_NS * DAY_NS;
        let is_in_time = col("at_ns").gt_eq(lit_u64(since_ns)).and(col("at_ns").lt(lit_u64(time_ns.end)));
        all_time.keep(col("agent").eq(lit(self.key.agent.as_str())).and(is_in_time))
    }
}
