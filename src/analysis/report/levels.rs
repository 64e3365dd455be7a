//! The significance level for one finding, day by day.
//!
//! Twenty steady findings, each tested at 5%, would put a false claim in most reports. So the 5% is shared
//! among all the findings that are live on a day (Bonferroni's correction).

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::baseline::RATE_DAYS;
use crate::analysis::day::{DAY_NS, Figures};
use crate::analysis::findings::MIN_RUNS;
use crate::stats::ALPHA;
use crate::text::Name;

/// By day, the findings that have recurred and that fired in the last four weeks.
pub struct Levels(BTreeMap<u64, usize>);

impl Levels {
    /// `timeline` is in order of its days.
    pub fn of(timeline: &[&Figures]) -> Self {
        let day_of = |figures: &Figures| figures.first_start_ns / DAY_NS;
        let mut runs = HashMap::<&Name, u64>::default();
        let mut last_day_of_live = HashMap::<&Name, u64>::default();
        let mut live_by_day = BTreeMap::new();
        for today in timeline.chunk_by(|a, b| day_of(a) == day_of(b)) {
            let day = day_of(today[0]);
            for (id, seen) in today.iter().flat_map(|figures| &figures.findings) {
                let so_far = runs.entry(id).or_default();
                *so_far += seen.runs;
                if *so_far >= MIN_RUNS {
                    last_day_of_live.insert(id, day);
                }
            }
            last_day_of_live.retain(|_, last_day| *last_day + RATE_DAYS > day);
            live_by_day.insert(day, last_day_of_live.len());
        }
        Self(live_by_day)
    }

    pub fn on(&self, day: u64) -> Level {
        Level { findings: self.0.range(..=day).next_back().map_or(0, |(_, live)| *live) }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Level {
    /// How many share the 5%.
    pub findings: usize,
}

impl Level {
    pub fn alpha(self) -> f64 {
        ALPHA / self.findings.max(1) as f64
    }
}
