//! The groupings of a rollup that findings are made from.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashMap;

use super::advice::advice_on_error;
use super::finding::{FailureRates, Finding, Share, VersionShare, Wasted};
use crate::analysis::versions::VersionOrder;
use crate::config::Mute;
use crate::detect::Detectors;
use crate::query::time_of;
use crate::tables::rollup::{
    AgentKey, ExampleRun, FindingKey, FindingSums, KindSums, Nested, Rollup, RunCounts, VersionKey,
};
use crate::text::Name;

/// A finding lists the versions in which it fired, and this many of its agent's newest. With a version for each commit,
/// listing them all under each finding would take hundreds of megabytes.
const NEWEST_VERSIONS_LISTED: usize = 100;

/// What all time tells: the order of the versions, and where each finding began.
pub struct FirstSeen {
    pub versions: VersionOrder,
    /// By the finding's id.
    by_version: Nested<Name, VersionKey, FindingSums>,
}

impl FirstSeen {
    pub fn of(all_time: &Rollup) -> Result<Self> {
        Ok(Self { versions: VersionOrder::of(all_time)?, by_version: all_time.findings_by()? })
    }

    /// The start of the finding's first run, and that run's version. A stray run from before its version came into
    /// use does not put the blame on that version.
    fn first_hit(&self, id: &Name) -> Option<(u64, &Name)> {
        let versions = self.by_version.under(id).iter();
        let (version, sums) = versions
            .min_by_key(|(version, sums)| sums.first_start_ns.max(self.versions.began_ns(version)))?;
        Some((sums.first_start_ns, &version.harness_version))
    }
}

/// The sums of some runs, by finding, by agent and by version.
pub struct FindingFigures {
    pub runs_by_version: BTreeMap<VersionKey, RunCounts>,
    kinds_by_agent: Nested<AgentKey, Name, KindSums>,
    pub findings: BTreeMap<FindingKey, FindingSums>,
    /// By the finding's id.
    findings_by_version: Nested<Name, VersionKey, FindingSums>,
    kinds_by_version: Nested<VersionKey, Name, KindSums>,
    examples: Nested<Name, (), Vec<ExampleRun>>,
    /// Each agent's versions, oldest first.
    versions: HashMap<Name, Vec<VersionKey>>,
}

impl FindingFigures {
    pub fn of(rollup: &Rollup, first_seen: &FirstSeen) -> Result<Self> {
        let runs_by_version = rollup.runs_by::<VersionKey, RunCounts>()?;
        let mut versions = HashMap::<Name, Vec<VersionKey>>::default();
        for version in runs_by_version.keys() {
            versions.entry(version.agent.clone()).or_default().push(version.clone());
        }
        for of_agent in versions.values_mut() {
            of_agent.sort_by_cached_key(|version| first_seen.versions.began_ns(version));
        }
        Ok(Self {
            runs_by_version,
            kinds_by_agent: rollup.kinds_by()?,
            findings: rollup.findings()?,
            findings_by_version: rollup.findings_by()?,
            kinds_by_version: rollup.kinds_by()?,
            examples: rollup.examples_by()?,
            versions,
        })
    }

    /// A finding that did not fire in these runs has no runs and no examples, and was last seen in 1970. `None` for one
    /// of a rule that the settings no longer have.
    pub fn finding(
        &self,
        key: &FindingKey,
        first_seen: &FirstSeen,
        detectors: &Detectors,
        mutes: &[Mute],
    ) -> Option<Finding> {
        let about = detectors.about(detectors.kind_named(&key.kind)?);
        let sums = self.findings.get(key).copied().unwrap_or_default();
        let eligible = self.kinds_by_agent.get_or_zero(&AgentKey { agent: key.agent.clone() }, &key.kind);
        let examples = self.examples.get(&key.id, &()).into_iter().flatten();
        let (first_start_ns, began_in) = match first_seen.first_hit(&key.id) {
            Some((start_ns, version)) => (start_ns, version.clone()),
            None => (sums.first_start_ns, Name::default()),
        };
        let versions = self.version_shares(key, first_seen);
        let mute =
            mutes.iter().find(|mute| mute.covers(&key.id, &key.kind, &key.agent, key.subject.as_deref()));
        let mut finding = Finding {
            id: key.id.clone(),
            kind: key.kind.clone(),
            class: about.class,
            agent: key.agent.clone(),
            subject: key.subject.clone(),
            share: Share::new(sums.runs, eligible.eligible_runs, sums.occurrences),
            among_callers: None,
            concentration: Vec::new(),
            versions_left_out: (self.versions_of(&key.agent).len() - versions.len()) as u64,
            versions,
            examples: examples.map(|run| run.run_id.to_string()).collect(),
            first_seen: time_of(first_start_ns),
            last_seen: time_of(sums.last_start_ns),
            began_in,
            waste: Wasted::of(&sums, detectors.currency.clone()),
            failure_rate: FailureRates::of(sums.passed, eligible.passed),
            description: about.finds.clone(),
            suggested_edit: about.advice.clone(),
            shown_with: None,
            muted: mute.map(|mute| mute.reason.clone()),
        };
        if let Some(advice) = advice_on_error(&finding) {
            finding.suggested_edit = advice.into();
        }
        Some(finding)
    }

    pub fn agents(&self) -> usize {
        self.versions.len()
    }

    fn versions_of(&self, agent: &Name) -> &[VersionKey] {
        self.versions.get(agent).map_or(&[], Vec::as_slice)
    }

    fn version_shares(&self, key: &FindingKey, first_seen: &FirstSeen) -> Vec<VersionShare> {
        let newest = self.versions_of(&key.agent).iter().rev().take(NEWEST_VERSIONS_LISTED);
        let with_hits = self.findings_by_version.under(&key.id).iter().map(|(version, _)| version);
        let oldest_first: BTreeSet<(u64, &VersionKey)> =
            newest.chain(with_hits).map(|version| (first_seen.versions.began_ns(version), version)).collect();
        let share = |(_, version): (u64, &VersionKey)| {
            let sums = self.findings_by_version.get_or_zero(&key.id, version);
            let eligible_runs = self.kinds_by_version.get_or_zero(version, &key.kind).eligible_runs;
            VersionShare {
                harness_version: version.harness_version.clone(),
                share: Share::new(sums.runs, eligible_runs, sums.occurrences),
            }
        };
        oldest_first.into_iter().map(share).collect()
    }
}
