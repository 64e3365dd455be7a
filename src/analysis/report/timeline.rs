//! Every day of every version up to the end of the period, which is what a finding's status is replayed from.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::TimeDelta;
use foldhash::HashMap;

use super::scope::ReportScope;
use super::significance::{HitsByDay, SignificanceByDay};
use super::status::StatusDetails;
use super::version_day::{HitCounts, VersionDay};
use crate::analysis::versions::VersionOrder;
use crate::query::{nanoseconds_of, time_of};
use crate::tables::columns;
use crate::tables::rollup::{
    FindingKey, FindingSums, KindSums, Nested, Rollup, RunCounts, VersionKey, interval_of,
};
use crate::text::Name;

/// An agent with no run for this long, and none in the period, has been retired. Its findings can never be settled.
const LONG_SILENCE: TimeDelta = TimeDelta::days(14);

/// One version on one day, and on one side of each of the period's cuts.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct SliceKey {
    version: VersionKey,
    day: u64,
    interval: u32,
}

columns!(SliceKey {
    "agent" => version.agent,
    "harness_version" => version.harness_version,
    "day" => day,
    "interval" => interval,
});

struct Slice {
    key: SliceKey,
    began_ns: u64,
    runs: RunCounts,
    kinds: Vec<(Name, KindSums)>,
}

pub struct Timeline<'a> {
    scope: ReportScope<'a>,
    /// By agent, oldest first.
    slices: BTreeMap<Name, Vec<Slice>>,
    /// By the finding's id.
    hits: Nested<Name, SliceKey, FindingSums>,
    pub(super) significance: SignificanceByDay,
}

impl<'a> Timeline<'a> {
    /// `so_far` ends with the period.
    pub fn of(scope: ReportScope<'a>, so_far: &Rollup, versions: &VersionOrder) -> Result<Self> {
        let rollup = so_far.with(|table| table.with_column(interval_of("at_ns", &scope.period.cuts())));
        let hits = rollup.findings_by::<SliceKey>()?;
        let kinds = rollup.kinds_by::<SliceKey>()?;
        let mut slices = BTreeMap::<Name, Vec<Slice>>::new();
        let mut hits_by_day = HitsByDay::new();
        for (key, runs) in rollup.runs_by::<SliceKey, RunCounts>()? {
            hits_by_day.entry(key.day).or_default();
            let of_agent = slices.entry(key.version.agent.clone()).or_default();
            of_agent.push(Slice {
                began_ns: versions.began_ns(&key.version),
                runs,
                kinds: kinds.under(&key).to_vec(),
                key,
            });
        }
        for of_agent in slices.values_mut() {
            of_agent.sort_by_key(|slice| slice.runs.first_start_ns);
        }
        for (id, by_slice) in hits.iter() {
            for (key, sums) in by_slice {
                hits_by_day.entry(key.day).or_default().push((id, sums.runs));
            }
        }
        let significance = SignificanceByDay::of(hits_by_day);
        Ok(Self { scope, slices, hits, significance })
    }

    /// `None` when the finding is no news, or never fired in the counted version, or its agent has long been silent.
    pub fn status_of(&self, finding: &FindingKey) -> Option<StatusDetails> {
        let scope = self.scope;
        let last_run =
            time_of(self.slices.get(&finding.agent)?.iter().map(|slice| slice.runs.last_start_ns).max()?);
        if last_run < scope.period.since.min(scope.period.until.min(scope.now) - LONG_SILENCE) {
            return None;
        }
        let hits = self.hits.under(&finding.id);
        let period_number = |start_ns: u64| scope.period.number_of(time_of(start_ns));
        let counted_hits = hits.iter().filter(|(key, _)| scope.counts(&key.version.harness_version));
        let first_counted_hit_ns = counted_hits.map(|(_, sums)| sums.first_start_ns).min()?;
        // A finding that is new to the counted version may be old news in the others. Their past then counts too.
        let is_new_to_version = period_number(first_counted_hit_ns) == 0;
        let bears_on_it = |version: &str, start_ns: u64| {
            scope.counts(version) || (is_new_to_version && period_number(start_ns) < 0)
        };
        let entries = self.entries(&finding.agent, &finding.kind, &finding.id, bears_on_it);
        let end_ns = nanoseconds_of(scope.period.until.min(scope.now));
        StatusDetails::of(&entries, scope.period, end_ns, &self.significance)
    }

    /// A finding's history, oldest first. `is_wanted` gets each entry's version and the start of its first run.
    pub fn entries(
        &self,
        agent: &Name,
        kind: &str,
        id: &Name,
        is_wanted: impl Fn(&str, u64) -> bool,
    ) -> Vec<VersionDay<'_>> {
        let hits: HashMap<&SliceKey, &FindingSums> =
            self.hits.under(id).iter().map(|(key, sums)| (key, sums)).collect();
        let slices = self.slices.get(agent).into_iter().flatten();
        let slices =
            slices.filter(|slice| is_wanted(&slice.key.version.harness_version, slice.runs.first_start_ns));
        slices.map(|slice| slice.entry(kind, hits.get(&slice.key).copied())).collect()
    }
}

impl Slice {
    fn entry(&self, kind: &str, hits: Option<&FindingSums>) -> VersionDay<'_> {
        let sums = hits.copied().unwrap_or_default();
        VersionDay {
            version: &self.key.version.harness_version,
            began_ns: self.began_ns,
            first_start_ns: self.runs.first_start_ns,
            last_start_ns: self.runs.last_start_ns,
            hits_ns: hits.map(|hits| (hits.first_start_ns, hits.last_start_ns)),
            counts: HitCounts {
                eligible_runs: self
                    .kinds
                    .iter()
                    .find(|(name, _)| name == kind)
                    .map_or(0, |(_, sums)| sums.eligible_runs),
                runs: sums.runs,
                occurrences: sums.occurrences,
                squares: sums.occurrence_squares,
            },
        }
    }
}
