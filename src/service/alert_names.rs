//! An alert's events with their names. The ledger has only hashes, and the names come from the store's runs.

use anyhow::Result;
use foldhash::HashMap;

use super::alert_ledger::ledger_key;
use super::answers::alerts::{AlertEvent, Happening, NamedFinding};
use crate::analysis::alerts::{Event, Facts, agent_topic, tool_topic, version_topic};
use crate::config::{Alert, Trigger};
use crate::detect::finding_id;
use crate::query::time_of;
use crate::tables::rollup::{FindingKey, Rollup, RunCounts, VersionKey};
use crate::text::Name;

pub struct EventNames {
    findings: HashMap<Name, FindingKey>,
    /// By the topic of a version, and by that of its agent.
    versions: HashMap<Name, VersionKey>,
    currency: Option<Name>,
}

impl EventNames {
    pub fn of(all_time: &Rollup, currency: Option<Name>) -> Result<Self> {
        let mut versions = HashMap::default();
        for version in all_time.runs_by::<VersionKey, RunCounts>()?.into_keys() {
            versions.insert(agent_topic(&version.agent), version.clone());
            versions.insert(version_topic(&version.agent, &version.harness_version), version);
        }
        let findings = all_time.findings()?.into_keys().map(|key| (key.id.clone(), key)).collect();
        Ok(Self { findings, versions, currency })
    }

    pub fn named(&self, alert: &Alert, event: &Event) -> AlertEvent {
        AlertEvent {
            id: finding_id(&ledger_key(alert), &event.topic, Some(&event.settled_ns.to_string())),
            since: time_of(event.began_ns),
            at: time_of(event.settled_ns),
            what: self.happening(alert, event).unwrap_or(Happening::Deleted),
        }
    }

    pub fn finding_of(&self, event: &Event) -> Option<&FindingKey> {
        self.findings.get(event.finding()?)
    }

    fn happening(&self, alert: &Alert, event: &Event) -> Option<Happening> {
        let agent_and_finding = || {
            let FindingKey { id, kind, agent, subject } = self.finding_of(event)?.clone();
            Some((agent, NamedFinding { id, kind, subject }))
        };
        Some(match event.facts.clone() {
            Facts::NewFinding { recent, .. } => {
                let (agent, finding) = agent_and_finding()?;
                Happening::NewFinding { agent, finding, recent }
            }
            Facts::FindingRose { recent, before, .. } => {
                let (agent, finding) = agent_and_finding()?;
                Happening::Regression { agent, finding, tool: None, recent, before }
            }
            Facts::ToolFails { recent, before, .. } => {
                let (agent, finding) = agent_and_finding()?;
                let tool = Some(tool_in(finding.subject.as_deref()?, &agent, &event.topic)?);
                Happening::Regression { agent, finding, tool, recent, before }
            }
            Facts::WorseVersion { baseline, side_by_side, worse } => {
                let VersionKey { agent, harness_version: candidate } =
                    self.versions.get(&event.topic)?.clone();
                let baseline = self.versions.get(&baseline)?.harness_version.clone();
                Happening::WorseVersion {
                    agent,
                    baseline,
                    candidate,
                    side_by_side,
                    worse,
                    currency: self.currency.clone(),
                }
            }
            Facts::Silence => Happening::Silence { agent: self.versions.get(&event.topic)?.agent.clone() },
            Facts::ShareAbove { recent } => {
                let Trigger::Where(limit) = &alert.trigger else { return None };
                Happening::Where {
                    agent: alert.agent.clone(),
                    query: limit.query.to_string(),
                    above: limit.above,
                    recent,
                }
            }
        })
    }
}

/// The tool's name is the subject, or its part before some `: `.
fn tool_in(subject: &str, agent: &str, topic: &Name) -> Option<Name> {
    let mut starts = subject.match_indices(": ").map(|(end, _)| &subject[..end]).chain([subject]);
    starts.find(|tool| tool_topic(agent, tool) == *topic).map(Name::from)
}
