//! A run's distinct spans as a forest, whatever their parents claim.
//!
//! Spans come in any order. Some come twice, some name a parent that never came, and a broken sender may make two
//! spans each other's parent. Here repeats are dropped, a span without its parent becomes a root, and cycles are cut.
//! Each node also notes three of its ancestors, so that no later pass has to walk upwards:
//!
//! ```text
//!                           within   dialogue   outer_tool
//! 0 agent                   -        -          -
//! 1   chat                  0        0          -
//! 2     tool "research"     1        0          -
//! 3       agent             2        2          2
//! 4         chat            3        3          2
//! ```

use crate::dialect::{Convention, Facts, Labels, Role};
use crate::formats::TRACE_SPAN_ID;
use crate::store::{Record, SpanId};
use crate::text::Name;

pub struct Tree<'a> {
    /// Each span before its children, and siblings in order of their start.
    pub nodes: Vec<SpanNode<'a>>,
    /// Distinct records that only [add to a span](is_node), by the span that they were written in and then by time.
    pub logs: Vec<&'a Record>,
    /// Some spans share their ids and differ.
    pub has_clash: bool,
    /// Some spans were each other's ancestors, and one of them was made a root.
    pub has_cycle: bool,
    /// When `serve` last got one of the spans.
    pub received_s: Option<u32>,
}

/// Positions are those in [`Tree::nodes`].
#[derive(Clone, Copy)]
pub struct SpanNode<'a> {
    pub record: &'a Record,
    pub parent: Option<usize>,
    /// The nearest agent or step above.
    pub within: Option<usize>,
    /// The nearest agent, tool call or retrieval above. Model calls that share it are one dialogue: each is given
    /// what the one before it said.
    pub dialogue: Option<usize>,
    /// The nearest tool call or retrieval above. A model or an agent under one works for that tool, not for the user.
    pub outer_tool: Option<usize>,
    /// Named here or above.
    pub agent: Option<&'a Name>,
}

impl<'a> SpanNode<'a> {
    pub fn facts(&self) -> &'a Facts {
        &self.record.facts
    }

    pub fn labels(&self) -> &'a Labels {
        &self.record.facts.labels
    }

    pub fn role(&self) -> Role {
        self.labels().role
    }

    /// It names no other span as its parent, unlike an orphan.
    pub fn is_root(&self) -> bool {
        self.record.parent_id.is_none_or(|parent| parent == self.record.span_id)
    }

    /// It holds what an imported Langfuse trace says of itself. It has no children, and yet speaks for the whole run.
    pub fn is_trace_record(&self) -> bool {
        self.record.span_id == SpanId(u64::from_be_bytes(TRACE_SPAN_ID))
    }
}

impl<'a> Tree<'a> {
    pub fn new(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let records = records.into_iter();
        let mut spans = Vec::with_capacity(records.size_hint().0);
        let mut logs = Vec::new();
        for record in records {
            if is_node(record) {
                spans.push(record);
            } else {
                logs.push(record);
            }
        }
        let received_s = spans.iter().filter_map(|span| span.received_s).max();
        let has_clash = drop_repeats(&mut spans);
        drop_repeats(&mut logs);
        logs.sort_by_key(|log| (log.trace_id, log.parent_id, log.start_ns));
        let (parents, has_cycle) = parents(&spans);
        Self { nodes: in_preorder(&spans, &parents), logs, has_clash, has_cycle, received_s }
    }

    pub fn trace_record(&self) -> Option<usize> {
        self.nodes.iter().position(SpanNode::is_trace_record)
    }

    /// The log records that were written in a span, in order of time.
    pub fn logs_in(&self, node: usize) -> &[&'a Record] {
        let span = self.nodes[node].record;
        let place = (span.trace_id, Some(span.span_id));
        let rest = &self.logs[self.logs.partition_point(|log| (log.trace_id, log.parent_id) < place)..];
        &rest[..rest.partition_point(|log| (log.trace_id, log.parent_id) == place)]
    }
}

/// Spans are nodes, and log records only add to the span that they were written in. But a coding agent's event may be
/// a call, and most of its spans are not.
pub fn is_node(record: &Record) -> bool {
    let labels = &record.facts.labels;
    if labels.session.is_some() { labels.role != Role::Other } else { !record.is_log }
}

/// Whether it is Langfuse's or LangSmith's. Their records may be exported while a step runs, and again later.
pub fn is_from_platform(record: &Record) -> bool {
    matches!(record.facts.labels.origin.0, Convention::Langfuse | Convention::LangSmith)
}

/// Sorts by id, keeps one copy of each record, and returns whether any copies differed.
///
/// Of copies that differ, the one whose version sorts last is kept. So if a trace was sent under two versions, all
/// its spans come from the same one. Within a version it is the one that ended later, and then the fuller.
pub fn drop_repeats(records: &mut Vec<&Record>) -> bool {
    fn rank(record: &Record) -> impl Ord {
        let Record { facts, content_dropped, end_ns, digest, start_ns, parent_id, .. } = record;
        let quality = (!content_dropped, !facts.lacks_ids(), end_ns, facts.fullness());
        (&facts.labels.version, quality, digest, start_ns, parent_id)
    }
    let id = |record: &Record| (record.span_id, record.trace_id);
    // The best copy comes first, so each is compared with the same one, whatever order they arrived in.
    records.sort_unstable_by(|a, b| id(a).cmp(&id(b)).then_with(|| rank(b).cmp(&rank(a))));
    let mut has_clash = false;
    records.dedup_by(|copy, kept| {
        let is_copy = id(copy) == id(kept);
        has_clash |= is_copy && clash(copy, kept);
        is_copy
    });
    has_clash
}

/// Whether two records with the same ids tell of different things.
fn clash(a: &Record, b: &Record) -> bool {
    // A platform's records change, and its exports differ in their fields. But none changes a version that it had.
    let [version, other_version] = [a, b].map(|record| record.facts.labels.version.as_ref());
    let has_two_versions = version.zip(other_version).is_some_and(|(one, other)| one != other);
    let is_exported_again =
        a.start_ns == b.start_ns && is_from_platform(a) && is_from_platform(b) && !has_two_versions;
    // Without content, the digest is also of the facts, and those differ between releases.
    let are_comparable = a.content_dropped == b.content_dropped && a.facts.lacks_ids() == b.facts.lacks_ids();
    let differ = version != other_version || (are_comparable && a.digest != b.digest);
    differ && !is_exported_again
}

/// Each span's parent by position, with every cycle cut open, and whether a cycle had more than one span.
/// `spans` are sorted by id.
fn parents(spans: &[&Record]) -> (Vec<Option<usize>>, bool) {
    let parent = |span: &&Record| {
        let id = (span.parent_id?, span.trace_id);
        spans.binary_search_by_key(&id, |other| (other.span_id, other.trace_id)).ok()
    };
    let mut parents: Vec<_> = spans.iter().map(parent).collect();
    // Walks upwards from each span, and marks the way. A walk that meets its own mark has gone round a cycle;
    // one that meets an earlier walk's mark can stop.
    let mut reached_from = vec![usize::MAX; spans.len()];
    let mut has_cycle = false;
    for first in 0..spans.len() {
        let mut at = first;
        while reached_from[at] == usize::MAX {
            reached_from[at] = first;
            let Some(above) = parents[at] else { break };
            if reached_from[above] == first {
                parents[above] = None;
                has_cycle |= above != at;
            }
            at = above;
        }
    }
    (parents, has_cycle)
}

/// Each span before its children, and siblings in order of their start.
fn in_preorder<'a>(spans: &[&'a Record], parents: &[Option<usize>]) -> Vec<SpanNode<'a>> {
    #[derive(Clone, Copy, Default)]
    struct Relatives {
        first_child: Option<usize>,
        next_sibling: Option<usize>,
    }
    let mut by_time: Vec<_> =
        spans.iter().enumerate().map(|(at, span)| (span.start_ns, span.end_ns, at)).collect();
    by_time.sort_unstable();

    // The latest span goes first, and each is put in front of its siblings, so that they end up in order.
    let mut relatives = vec![Relatives::default(); spans.len()];
    let mut first_root = None;
    for &(_, _, span) in by_time.iter().rev() {
        relatives[span].next_sibling = match parents[span] {
            Some(parent) => relatives[parent].first_child.replace(span),
            None => first_root.replace(span),
        };
    }

    let mut nodes: Vec<SpanNode> = Vec::with_capacity(spans.len());
    // Spans to visit, each with its parent's position in `nodes`.
    let mut waiting = Vec::new();
    if let Some(root) = first_root {
        waiting.push((root, None));
    }
    while let Some((span, parent)) = waiting.pop() {
        if let Some(sibling) = relatives[span].next_sibling {
            waiting.push((sibling, parent));
        }
        if let Some(child) = relatives[span].first_child {
            waiting.push((child, Some(nodes.len())));
        }
        nodes.push(node_under(spans[span], parent, &nodes));
    }
    nodes
}

fn node_under<'a>(record: &'a Record, parent: Option<usize>, nodes: &[SpanNode<'a>]) -> SpanNode<'a> {
    let named = record.facts.labels.agent.as_ref();
    let Some(above) = parent.map(|parent| &nodes[parent]) else {
        return SpanNode { record, parent, within: None, dialogue: None, outer_tool: None, agent: named };
    };
    let role = above.role();
    SpanNode {
        record,
        parent,
        within: if role == Role::Agent || role.is_step() { parent } else { above.within },
        dialogue: if matches!(role, Role::Agent | Role::Tool | Role::Retrieval) {
            parent
        } else {
            above.dialogue
        },
        outer_tool: if matches!(role, Role::Tool | Role::Retrieval) { parent } else { above.outer_tool },
        agent: named.or(above.agent),
    }
}
