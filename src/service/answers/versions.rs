//! The list of a store's agents and versions.

use foldhash::HashMap;
use serde::Serialize;

use crate::analysis::versions::Version;

#[derive(Debug, Default, Serialize)]
pub struct VersionList {
    /// Oldest first.
    pub versions: Vec<Version>,
}

impl VersionList {
    /// Those of one agent, or all.
    pub fn of_agent(&self, agent: Option<&str>) -> impl DoubleEndedIterator<Item = &Version> {
        self.versions.iter().filter(move |version| agent.is_none_or(|agent| version.agent == agent))
    }

    /// The newest version that is not its agent's first, and the one before it: `[older, newer]`.
    pub fn newest_change(&self, agent: Option<&str>) -> Option<[&Version; 2]> {
        let mut latest_by_agent = HashMap::default();
        let mut change = None;
        for newer in self.of_agent(agent) {
            if let Some(older) = latest_by_agent.insert(&newer.agent, newer) {
                change = Some([older, newer]);
            }
        }
        change
    }
}
