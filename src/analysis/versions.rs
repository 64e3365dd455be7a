//! Which agents and versions a store has seen.

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::day::{Day, Figures, merge};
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
    let mut all = merge(days.iter().flat_map(|day| &day.versions));
    all.sort_by_key(|figures| figures.first_start_ns);
    let version = |figures: Figures| Version {
        agent: figures.agent,
        harness_version: figures.harness_version,
        runs: figures.runs,
        first_seen: time(figures.first_start_ns),
        last_seen: time(figures.last_start_ns),
    };
    all.into_iter().map(version).collect()
}

/// The newest version that follows another of its agent, after that other one.
pub fn newest_change<'a>(versions: &'a [Version], agent: Option<&str>) -> Option<[&'a Version; 2]> {
    let wanted = |(_, version): &(usize, &Version)| agent.is_none_or(|agent| version.agent == agent);
    versions.iter().enumerate().rev().filter(wanted).find_map(|(at, newer)| {
        Some([versions[..at].iter().rfind(|older| older.agent == newer.agent)?, newer])
    })
}
