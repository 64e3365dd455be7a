//! Which agents and versions a store has seen, and in which order they came.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::day::{DAY_NS, Day, Figures, merge};
use super::findings::time;
use crate::text::Name;

#[derive(Debug, Serialize)]
pub struct Version {
    pub agent: Name,
    pub harness_version: Name,
    /// Pruned runs included.
    pub runs: u64,
    pub first_seen: DateTime<Utc>,
    pub last_seen: DateTime<Utc>,
}

/// Oldest first.
pub fn versions(days: &[Day]) -> Vec<Version> {
    let mut all = all_time(days.iter().flat_map(|day| &day.versions));
    all.sort_by_key(|figures| figures.began_ns);
    let version = |figures: Figures| Version {
        agent: figures.agent,
        harness_version: figures.harness_version,
        runs: figures.runs,
        first_seen: time(figures.first_start_ns),
        last_seen: time(figures.last_start_ns),
    };
    all.into_iter().map(version).collect()
}

/// Adds up a timeline of daily parts by agent and version, and notes when each version began.
pub fn all_time<'a>(timeline: impl IntoIterator<Item = &'a Figures> + Clone) -> Vec<Figures> {
    let mut stretches = BTreeMap::<(&Name, &Name), Vec<Stretch>>::new();
    for part in timeline.clone() {
        let stretch = Stretch { starts_ns: part.first_start_ns..=part.last_start_ns, runs: part.runs };
        stretches.entry((&part.agent, &part.harness_version)).or_default().push(stretch);
    }
    // Both are in order of agent and version.
    let mut versions = merge(timeline);
    for (figures, stretches) in versions.iter_mut().zip(stretches.into_values()) {
        figures.began_ns = began_ns(stretches);
    }
    versions
}

/// Some runs of one version, and when they started.
pub struct Stretch {
    pub starts_ns: RangeInclusive<u64>,
    pub runs: u64,
}

/// When a version came into use: its first run, unless that is a stray, as from a wrong clock or one early try.
pub fn began_ns(mut stretches: Vec<Stretch>) -> u64 {
    stretches.sort_by_key(|stretch| *stretch.starts_ns.start());
    let all_runs: u64 = stretches.iter().map(|stretch| stretch.runs).sum();
    let a_few = (all_runs / 100).max(2);
    let mut began_ns = stretches.first().map_or(0, |first| *first.starts_ns.start());
    let (mut earlier_runs, mut reached_ns) = (0, began_ns);
    for Stretch { starts_ns, runs } in stretches {
        if earlier_runs * 2 > all_runs {
            break;
        }
        let silent_days = starts_ns.start().saturating_sub(reached_ns) / DAY_NS;
        if silent_days >= 365 || (silent_days >= 2 && earlier_runs <= a_few) {
            began_ns = *starts_ns.start();
        }
        earlier_runs += runs;
        reached_ns = reached_ns.max(*starts_ns.end());
    }
    began_ns
}
