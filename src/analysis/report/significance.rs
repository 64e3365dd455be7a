//! The significance level for one finding, day by day.
//!
//! Twenty steady findings, each tested at 5%, would put a false claim in most reports. So the 5% is shared
//! among all the findings that are live on a day (Bonferroni's correction): with twenty, each is tested at 0.25%.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::analysis::findings::MIN_RUNS;
use crate::stats::ALPHA;
use crate::text::Name;

/// A finding is live for this many days after a hit, and its rate is taken over as many days before its last hit.
pub const RATE_DAYS: u64 = 28;

/// By day, how many findings are live: they have recurred, and they fired in the last four weeks.
pub struct SignificanceByDay(BTreeMap<u64, usize>);

/// By day, each finding that fired with its number of runs. A day with runs and no hits has an empty list.
pub type HitsByDay<'a> = BTreeMap<u64, Vec<(&'a Name, u64)>>;

impl SignificanceByDay {
    pub fn of(days: HitsByDay) -> Self {
        let mut runs_so_far = HashMap::<&Name, u64>::default();
        let mut last_day_of_live = HashMap::<&Name, u64>::default();
        let mut live_by_day = BTreeMap::new();
        for (day, hits) in days {
            for (id, runs) in hits {
                let so_far = runs_so_far.entry(id).or_default();
                *so_far += runs;
                if *so_far >= MIN_RUNS {
                    last_day_of_live.insert(id, day);
                }
            }
            last_day_of_live.retain(|_, last_day| *last_day + RATE_DAYS > day);
            live_by_day.insert(day, last_day_of_live.len());
        }
        Self(live_by_day)
    }

    pub fn on(&self, day: u64) -> Significance {
        Significance { findings: self.0.range(..=day).next_back().map_or(0, |(_, live)| *live) }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Significance {
    /// How many share the 5%.
    pub findings: usize,
}

impl Significance {
    pub fn alpha(self) -> f64 {
        ALPHA / self.findings.max(1) as f64
    }
}
