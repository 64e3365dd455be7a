//! One finding's counts in one version on one day: what its status is worked out from.

use crate::analysis::day::{DAY_NS, Figures};
use crate::text::Name;

/// Traffic repeats by the week. So a finding that goes quiet with no new version is not fixed before a whole
/// week has passed, and a version's share of the traffic is that of the last week.
pub const WEEK_DAYS: u64 = 7;

#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub version: &'a Name,
    /// When its version came into use. A later version has a larger one.
    pub began_ns: u64,
    pub first_start_ns: u64,
    pub last_start_ns: u64,
    /// When the first and the last run with a hit started.
    pub hits_ns: Option<(u64, u64)>,
    pub counts: Counts,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub eligible_runs: u64,
    pub runs: u64,
    pub occurrences: u64,
    pub squares: f64,
}

impl<'a> Part<'a> {
    pub fn of(id: &Name, kind: &str, figures: &'a Figures, began_ns: u64) -> Self {
        let seen = figures.findings.get(id);
        Self {
            version: &figures.harness_version,
            began_ns,
            first_start_ns: figures.first_start_ns,
            last_start_ns: figures.last_start_ns,
            hits_ns: seen.map(|seen| (seen.first_start_ns, seen.last_start_ns)),
            counts: Counts {
                eligible_runs: figures.kind(kind).eligible_runs,
                runs: seen.map_or(0, |seen| seen.runs),
                occurrences: seen.map_or(0, |seen| seen.occurrences),
                squares: seen.map_or(0.0, |seen| seen.occurrence_squares),
            },
        }
    }

    /// Counted from 1970.
    pub fn day(&self) -> u64 {
        self.first_start_ns / DAY_NS
    }

    pub fn has_hits(&self) -> bool {
        self.hits_ns.is_some()
    }
}

impl Counts {
    pub fn sum<'a, 'b: 'a>(parts: impl IntoIterator<Item = &'a Part<'b>>) -> Self {
        parts.into_iter().fold(Self::default(), |all, Part { counts, .. }| Self {
            eligible_runs: all.eligible_runs + counts.eligible_runs,
            runs: all.runs + counts.runs,
            occurrences: all.occurrences + counts.occurrences,
            squares: all.squares + counts.squares,
        })
    }

    pub fn rate(self) -> f64 {
        self.runs as f64 / self.eligible_runs.max(1) as f64
    }
}

/// The parts of the last day among them, and of the days just before it.
pub fn last_days<'p, 'a>(parts: &'p [Part<'a>], days: u64) -> &'p [Part<'a>] {
    let last_day = parts.last().map_or(0, Part::day);
    &parts[parts.partition_point(|part| part.day() + days <= last_day)..]
}
