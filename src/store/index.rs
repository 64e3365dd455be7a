//! Which traces a segment or a log holds, and what may link them to traces elsewhere.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use super::proto::Index;
use super::proto::Links;
use super::{Record, TraceKey};
use crate::classify::ResultShape;
use crate::dialect::{Digest, Grade, Labels, ReplyLink, Role};
use crate::text::Name;

/// Links only narrow the search; whoever follows one checks it on the records.
pub fn run_id_hash(run_id: &str) -> u32 {
    crc32fast::hash(run_id.as_bytes())
}

/// A run's agent is one of these labels of one of its records, unless a record has no service to fall back on.
pub fn agent_hashes(records: &[Record]) -> Vec<u32> {
    let mut hashes = BTreeSet::new();
    for Labels { service, resource_agent, agent, .. } in records.iter().map(|record| &*record.facts.labels) {
        let Some(service) = service else { return Vec::new() };
        hashes.extend(
            resource_agent.iter().chain(agent).chain([service]).map(|name| crc32fast::hash(name.as_bytes())),
        );
    }
    hashes.into_iter().collect()
}

impl Index {
    /// Each run of the agent has a trace among the keys that some index gives here.
    pub fn candidate_keys_for_agent(&self, agent: &str) -> Vec<&[TraceKey]> {
        let (hash, mut rest, mut near) = (crc32fast::hash(agent.as_bytes()), &self.keys[..], Vec::new());
        for group in &self.groups {
            let keys = rest.split_off(..group.traces as usize);
            near.extend(keys.filter(|_| group.agents.is_empty() || group.agents.contains(&hash)));
        }
        // A log has no row groups.
        near.push(rest);
        near
    }

    pub fn run_ids(&self) -> impl Iterator<Item = (u32, TraceKey)> {
        self.pairs(&self.run_ids)
    }

    pub fn response_ids(&self) -> impl Iterator<Item = (u32, TraceKey)> {
        self.pairs(&self.response_ids)
    }

    pub fn response_references(&self) -> impl Iterator<Item = (u32, TraceKey)> {
        self.pairs(&self.response_references)
    }

    fn pairs<'a>(&'a self, links: &'a Option<Links>) -> impl Iterator<Item = (u32, TraceKey)> {
        links.iter().flat_map(|links| links.steps.iter().zip(&links.hashes)).scan(
            0,
            |position, (step, hash)| {
                *position += *step as usize;
                Some((*hash, *self.keys.get(*position)?))
            },
        )
    }
}

/// What a manifest says of a segment's records, so that most questions never open it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceStats {
    pub rows: u64,
    pub first_start_ns: u64,
    pub last_start_ns: u64,
    /// The (service, tool) pairs that returned a list, and those that returned a blank.
    pub list_tools: BTreeSet<(Option<Name>, Name)>,
    pub blank_tools: BTreeSet<(Option<Name>, Name)>,
    /// The names of the evaluations that scored 0 or 1, and of those that gave another number.
    #[serde(default)]
    pub binary_evaluations: BTreeSet<Digest>,
    #[serde(default)]
    pub scored_evaluations: BTreeSet<Digest>,
}

#[derive(Default)]
pub struct IndexBuilder {
    pub index: Index,
    pub stats: SourceStats,
    /// For each kind of link, the position of the last trace that had one.
    last_linked: [usize; 3],
}

impl IndexBuilder {
    pub fn of(records: &[Record]) -> Self {
        let mut builder = Self::default();
        Record::traces(records).for_each(|trace| builder.add(trace));
        builder
    }

    /// Takes the records of one trace key. Keys must come in rising order.
    pub fn add(&mut self, trace: &[Record]) {
        let Some(first) = trace.first() else { return };
        let position = self.index.keys.len();
        self.index.keys.push(first.trace_id.key());
        self.index.rows.push(trace.len() as u32);
        for record in trace {
            self.stats.add(record);
            let facts = &record.facts;
            let reply = facts.response_id.filter(|_| facts.labels.role == Role::Model);
            let original =
                facts.response_id.filter(|_| facts.labels.reply_link == Some(ReplyLink::CopyOfCall));
            let judged = facts.evaluations().filter_map(|evaluation| evaluation.response_id);
            let [last_run_id, last_offered, last_sought] = &mut self.last_linked;
            if let Some(run_id) = &facts.run_id {
                link(&mut self.index.run_ids, last_run_id, position, run_id_hash(run_id));
            }
            if let Some(id) = reply {
                link(&mut self.index.response_ids, last_offered, position, id as u32);
            }
            for id in original.into_iter().chain(judged) {
                link(&mut self.index.response_references, last_sought, position, id as u32);
            }
        }
    }
}

/// Adds a link from the trace at `position`, unless it repeats the one before.
fn link(links: &mut Option<Links>, last_position: &mut usize, position: usize, hash: u32) {
    let links = links.get_or_insert_default();
    if *last_position != position || links.hashes.last() != Some(&hash) {
        links.steps.push((position - *last_position) as u32);
        links.hashes.push(hash);
        *last_position = position;
    }
}

impl SourceStats {
    fn add(&mut self, record: &Record) {
        self.first_start_ns =
            if self.rows == 0 { record.start_ns } else { self.first_start_ns.min(record.start_ns) };
        self.last_start_ns = self.last_start_ns.max(record.start_ns);
        self.rows += 1;
        let labels = &record.facts.labels;
        for evaluation in &labels.evaluations {
            match evaluation.grade {
                Grade::Binary(_) => _ = self.binary_evaluations.insert(evaluation.name),
                Grade::Scored => _ = self.scored_evaluations.insert(evaluation.name),
                Grade::Labelled(_) => {}
            }
        }
        let tools = match labels.outcome.shape {
            Some(ResultShape::List) => &mut self.list_tools,
            Some(ResultShape::Blank) => &mut self.blank_tools,
            _ => return,
        };
        if let Some(tool) = &labels.tool {
            tools.insert((labels.service.clone(), tool.clone()));
        }
    }
}
