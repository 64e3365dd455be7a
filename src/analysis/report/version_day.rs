//! One finding's counts in one version on one day: what its status is worked out from.

use crate::query::day_of;
use crate::text::Name;

/// Traffic repeats by the week. So a finding that goes quiet with no new version is not fixed before a whole
/// week has passed, and a version's share of the traffic is that of the last week.
pub const WEEK_DAYS: u64 = 7;

/// A day on which a period starts or ends has one of these for each side.
#[derive(Clone, Copy)]
pub struct VersionDay<'a> {
    pub version: &'a Name,
    /// When its version came into use. A later version has a larger one.
    pub began_ns: u64,
    pub first_start_ns: u64,
    pub last_start_ns: u64,
    /// When the first and the last run with a hit started.
    pub hits_ns: Option<(u64, u64)>,
    pub counts: HitCounts,
}

#[derive(Clone, Copy, Default)]
pub struct HitCounts {
    pub eligible_runs: u64,
    pub runs: u64,
    pub occurrences: u64,
    /// The sum of each run's occurrences squared.
    pub squares: f64,
}

impl VersionDay<'_> {
    /// Counted from 1970.
    pub fn day(&self) -> u64 {
        day_of(self.first_start_ns)
    }

    pub fn has_hits(&self) -> bool {
        self.hits_ns.is_some()
    }
}

impl HitCounts {
    pub fn sum<'a, 'b: 'a>(entries: impl IntoIterator<Item = &'a VersionDay<'b>>) -> Self {
        let mut all = Self::default();
        for VersionDay { counts, .. } in entries {
            all.eligible_runs += counts.eligible_runs;
            all.runs += counts.runs;
            all.occurrences += counts.occurrences;
            all.squares += counts.squares;
        }
        all
    }

    pub fn rate(self) -> f64 {
        self.runs as f64 / self.eligible_runs.max(1) as f64
    }
}

/// The entries of so many days, up to the day of the last one.
pub fn last_days<'e, 'a>(entries: &'e [VersionDay<'a>], days: u64) -> &'e [VersionDay<'a>] {
    let last_day = entries.last().map_or(0, VersionDay::day);
    &entries[entries.partition_point(|entry| entry.day() + days <= last_day)..]
}
