//! The list of a store's agents and versions.

use foldhash::HashMap;
use serde::Serialize;

use crate::analysis::versions::Version;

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

    /// The newest version that is not its agent's first, and the one before it.
    pub fn newest_change(&self, agent: Option<&str>) -> Option<VersionChange<'_>> {
        let mut latest_by_agent = HashMap::default();
        let mut change = None;
        for newer in self.of_agent(agent) {
            if let Some(older) = latest_by_agent.insert(&newer.agent, newer) {
                change = Some(VersionChange { older, newer });
            }
        }
        change
    }
}
