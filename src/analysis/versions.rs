//! Which agents and versions a store has seen, and in which order they came.

use anyhow::Result;
use chrono::{DateTime, Utc};
use foldhash::HashMap;
use serde::Serialize;

use crate::query::time_of;
use crate::tables::rollup::{Rollup, RunCounts, VersionKey};
use crate::tables::{VersionActivity, began_ns, columns};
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

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct VersionDayKey {
    version: VersionKey,
    day: u64,
}

columns!(VersionDayKey { "agent" => version.agent, "harness_version" => version.harness_version, "day" => day });

/// When each version came into use.
pub struct VersionOrder(HashMap<VersionKey, u64>);

impl VersionOrder {
    pub fn of(all_time: &Rollup) -> Result<Self> {
        let mut days = HashMap::<VersionKey, Vec<VersionActivity>>::default();
        for (key, counts) in all_time.runs_by::<VersionDayKey, RunCounts>()? {
            let RunCounts { runs, first_start_ns, last_start_ns, .. } = counts;
            days.entry(key.version).or_default().push(VersionActivity {
                first_start_ns,
                last_start_ns,
                runs,
            });
        }
        Ok(Self(days.into_iter().map(|(version, days)| (version, began_ns(days))).collect()))
    }

    /// A version that it does not know comes last.
    pub fn began_ns(&self, version: &VersionKey) -> u64 {
        self.0.get(version).copied().unwrap_or(u64::MAX)
    }

    /// In order of agent and version.
    pub fn iter(&self) -> impl Iterator<Item = (&VersionKey, u64)> {
        let mut versions = Vec::from_iter(self.0.iter().map(|(version, began_ns)| (version, *began_ns)));
        versions.sort_unstable();
        versions.into_iter()
    }
}

/// Oldest first.
pub fn versions(all_time: &Rollup) -> Result<Vec<Version>> {
    let order = VersionOrder::of(all_time)?;
    let mut versions = Vec::from_iter(all_time.runs_by::<VersionKey, RunCounts>()?);
    versions.sort_by_cached_key(|(key, _)| order.began_ns(key));
    let version = |(key, counts): (VersionKey, RunCounts)| Version {
        agent: key.agent,
        harness_version: key.harness_version,
        runs: counts.runs,
        first_seen: time_of(counts.first_start_ns),
        last_seen: time_of(counts.last_start_ns),
    };
    Ok(versions.into_iter().map(version).collect())
}
