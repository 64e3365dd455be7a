//! The list of a store's agents and versions.

use foldhash::HashMap;
use serde::Serialize;

use crate::analysis::versions::Version;
use crate::query::{Filter, nanoseconds_of};

#[derive(Debug, Default, Serialize)]
pub struct VersionList {
    /// Oldest first.
    pub versions: Vec<Version>,
    /// What the query could not search.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// Two versions of one agent that followed each other.
pub struct VersionChange<'a> {
    pub older: &'a Version,
    pub newer: &'a Version,
}

impl VersionList {
    /// Those of one agent, or all.
    pub fn of_agent(&self, agent: Option<&str>) -> impl DoubleEndedIterator<Item = &Version> {
        self.versions.iter().filter(move |version| agent.is_none_or(|agent| version.agent == agent))
    }

    /// Of the versions that ran in the filter's time: the newest that is not its agent's first, and the one before it.
    /// If the filter names a version, that is the newer one, or else the older.
    pub fn change_in(&self, filter: &Filter) -> Option<VersionChange<'_>> {
        let ran_then = |version: &&Version| {
            filter.overlaps(nanoseconds_of(version.first_seen), nanoseconds_of(version.last_seen))
        };
        let is_named = |version: &Version| {
            filter.harness_version.as_ref().is_none_or(|name| version.harness_version == name)
        };
        let mut latest_by_agent = HashMap::default();
        let mut change = None;
        for newer in self.of_agent(filter.agent.as_deref()).filter(ran_then) {
            if let Some(older) = latest_by_agent.insert(&newer.agent, newer)
                && (is_named(newer) || (is_named(older) && change.is_none()))
            {
                change = Some(VersionChange { older, newer });
            }
        }
        change
    }
}
