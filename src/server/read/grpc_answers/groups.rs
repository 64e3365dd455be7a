//! Runs in groups: by version, or by any fields.

use super::values::{each, each_entry, rfc3339};
use crate::analysis::versions::Version;
use crate::server::proto;
use crate::service::{Stats, StatsGroup, VersionList};

impl From<VersionList> for proto::VersionList {
    fn from(list: VersionList) -> Self {
        Self { versions: each(list.versions), notes: list.notes }
    }
}

impl From<Version> for proto::Version {
    fn from(version: Version) -> Self {
        Self {
            agent: version.agent.into(),
            harness_version: version.harness_version.into(),
            runs: version.runs,
            first_seen: rfc3339(version.first_seen),
            last_seen: rfc3339(version.last_seen),
        }
    }
}

impl From<Stats> for proto::Stats {
    fn from(stats: Stats) -> Self {
        Self {
            by: stats.by,
            runs: stats.runs,
            groups_overlap: stats.groups_overlap,
            groups: each(stats.groups),
            left_out: stats.left_out.map(|groups| groups as u64),
            costs: Some(stats.costs.into()),
            notes: stats.notes,
        }
    }
}

impl From<StatsGroup> for proto::Group {
    fn from(group: StatsGroup) -> Self {
        Self {
            key: each_entry(those_known(group.key)),
            runs: group.runs,
            metrics: each_entry(those_known(group.metrics)),
            known_runs: each_entry(group.known_runs),
            total_cost: group.total_cost,
        }
    }
}

/// A map has no null, so it leaves those names out.
fn those_known<T>(entries: Vec<(String, Option<T>)>) -> impl Iterator<Item = (String, T)> {
    entries.into_iter().filter_map(|(name, value)| Some((name, value?)))
}
