//! Which traces a segment or a log holds, and what may link them to traces elsewhere.
//!
//! One run can lie in several traces: they share a run id, or one names a model's response that another holds. To find
//! those without reading records, the index keeps a 32-bit hash of each such id, beside the trace that has it:
//!
//! ```text
//! keys              17    40    52    90     rising; `rows` has the number of records of each
//! run_ids.steps     0           2     1      the distance in `keys` from the link before
//! run_ids.hashes    a1          a1    7c     so traces 17 and 52 may be one run
//! ```
//!
//! Hashes can collide. So links only narrow the search, and whoever follows one checks it on the records.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::proto::{Index, Links, RowGroup};
use super::record::{Record, TraceKey};
use super::stats::SourceStats;
use crate::dialect::{Control, ReplyLink, Role};

/// In place of a conversation's hash: whichever the trace has. The span that names it may lie in another segment.
pub const OWN_CONVERSATION: u32 = 0;

pub fn run_id_hash(run_id: &str) -> u32 {
    crc32fast::hash(run_id.as_bytes())
}

fn conversation_hash(conversation_id: &str) -> u32 {
    crc32fast::hash(conversation_id.as_bytes())
}

fn agent_hash(name: &str) -> u32 {
    crc32fast::hash(name.as_bytes())
}

/// The hashes of all names that these records could give a run's agent. Empty, which stands for any name, if a record
/// has no service: its run then gets a name that no record has.
pub fn agent_hashes(records: &[Record]) -> Vec<u32> {
    let mut names = HashSet::default();
    for record in records {
        let labels = &record.facts.labels;
        let Some(service) = &labels.service else { return Vec::new() };
        names.insert(service);
        names.extend(&labels.resource_agent);
        names.extend(&labels.agent);
    }
    let hashes: BTreeSet<u32> = names.into_iter().map(|name| agent_hash(name)).collect();
    hashes.into_iter().collect()
}

/// A row group with its stretch of the index.
pub(super) struct IndexedGroup<'a> {
    pub number: usize,
    pub entry: &'a RowGroup,
    pub keys: &'a [TraceKey],
    /// The number of records of each key.
    pub rows: &'a [u32],
}

impl Index {
    /// Empty for a log.
    pub(super) fn row_groups(&self) -> Vec<IndexedGroup<'_>> {
        let mut groups = Vec::with_capacity(self.groups.len());
        let mut start = 0;
        for (number, entry) in self.groups.iter().enumerate() {
            let end = start + entry.traces as usize;
            if let (Some(keys), Some(rows)) = (self.keys.get(start..end), self.rows.get(start..end)) {
                groups.push(IndexedGroup { number, entry, keys, rows });
            }
            start = end;
        }
        groups
    }

    /// The keys of the row groups that name this agent. Each of its runs has a trace among those that some source
    /// gives here; traces of other agents are among them too.
    pub fn candidate_keys_for_agent(&self, agent: &str) -> Vec<&[TraceKey]> {
        if self.groups.is_empty() {
            return vec![&self.keys];
        }
        let hash = agent_hash(agent);
        let mut groups = self.row_groups();
        groups.retain(|group| group.entry.agents.is_empty() || group.entry.agents.contains(&hash));
        groups.into_iter().map(|group| group.keys).collect()
    }

    /// The hash of each run id, with its trace.
    pub fn run_ids(&self) -> impl Iterator<Item = (u32, TraceKey)> {
        self.decode_links(&self.run_ids)
    }

    /// The hash of each model call's response id, with its trace.
    pub fn response_ids(&self) -> impl Iterator<Item = (u32, TraceKey)> {
        self.decode_links(&self.response_ids)
    }

    /// The hash of each response id that a record refers to, as an evaluation does, with that record's trace.
    pub fn response_references(&self) -> impl Iterator<Item = (u32, TraceKey)> {
        self.decode_links(&self.response_references)
    }

    /// The hash of each conversation id, with its trace.
    pub fn conversation_ids(&self) -> impl Iterator<Item = (u32, TraceKey)> {
        self.decode_links(&self.conversation_ids)
    }

    /// The hash of each conversation id that a score, a pause or a coding agent's record refers to, with its trace.
    pub fn conversation_references(&self) -> impl Iterator<Item = (u32, TraceKey)> {
        self.decode_links(&self.conversation_references)
    }

    fn decode_links<'a>(&'a self, links: &'a Option<Links>) -> impl Iterator<Item = (u32, TraceKey)> {
        let mut position = 0;
        let steps_and_hashes = links.iter().flat_map(|links| links.steps.iter().zip(&links.hashes));
        steps_and_hashes.map_while(move |(step, hash)| {
            position += *step as usize;
            Some((*hash, *self.keys.get(position)?))
        })
    }
}

#[derive(Default)]
pub struct IndexBuilder {
    pub index: Index,
    pub stats: SourceStats,
    /// For each kind of link, the position in `keys` of the last trace that had one.
    last_run_id: usize,
    last_response_id: usize,
    last_reference: usize,
    last_conversation_id: usize,
    last_conversation_reference: usize,
}

impl IndexBuilder {
    /// `records` are sorted as a segment holds them.
    pub fn of(records: &[Record]) -> Self {
        let mut builder = Self::default();
        for trace in Record::traces(records) {
            builder.add(trace);
        }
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
            self.add_links(record, position);
        }
    }

    fn add_links(&mut self, record: &Record, position: usize) {
        let facts = &record.facts;
        let index = &mut self.index;
        if let Some(run_id) = &facts.run_id {
            add_link(&mut index.run_ids, &mut self.last_run_id, position, run_id_hash(run_id));
        }
        // A response id is a hash already.
        if let Some(id) = facts.response_id {
            if facts.labels.role == Role::Model {
                add_link(&mut index.response_ids, &mut self.last_response_id, position, id as u32);
            }
            if matches!(facts.labels.reply_link, Some(ReplyLink::CopyOfCall | ReplyLink::Resumes)) {
                add_link(&mut index.response_references, &mut self.last_reference, position, id as u32);
            }
        }
        for id in facts.evaluations().filter_map(|evaluation| evaluation.response_id) {
            add_link(&mut index.response_references, &mut self.last_reference, position, id as u32);
        }
        if let Some(id) = &facts.conversation_id {
            add_link(
                &mut index.conversation_ids,
                &mut self.last_conversation_id,
                position,
                conversation_hash(id),
            );
        }
        let is_pause = facts.labels.control == Some(Control::Pause);
        if is_pause {
            let linked_as = record.trace_id.last_bytes() as u32;
            add_link(&mut index.response_ids, &mut self.last_response_id, position, linked_as);
        }
        // The rest of its run may be in any trace of its conversation.
        let of_session = facts.labels.session.and(facts.conversation_id.as_deref()).map(conversation_hash);
        if let Some(hash) = of_session.or(is_pause.then_some(OWN_CONVERSATION)) {
            add_link(
                &mut index.conversation_references,
                &mut self.last_conversation_reference,
                position,
                hash,
            );
        }
        for score in &facts.scores {
            if let Some(id) = score.response_id {
                add_link(&mut index.response_references, &mut self.last_reference, position, id as u32);
            }
            if let Some(id) = &score.conversation_id {
                let last = &mut self.last_conversation_reference;
                add_link(&mut index.conversation_references, last, position, conversation_hash(id));
            }
        }
    }
}

/// Adds a link from the trace at `position`, unless it repeats the one before.
fn add_link(links: &mut Option<Links>, last_position: &mut usize, position: usize, hash: u32) {
    let links = links.get_or_insert_default();
    if *last_position != position || links.hashes.last() != Some(&hash) {
        links.steps.push((position - *last_position) as u32);
        links.hashes.push(hash);
        *last_position = position;
    }
}
