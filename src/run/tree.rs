//! A run's distinct spans as a forest, whatever their parents claim.

use crate::dialect::{Facts, Labels, Role};
use crate::store::Record;
use crate::text::Name;

pub struct Tree<'a> {
    /// Each span before its children, and siblings in order of their start.
    pub nodes: Vec<Node<'a>>,
    /// Distinct log records, by the span that they were written in and then by time.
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
pub struct Node<'a> {
    pub record: &'a Record,
    pub parent: Option<usize>,
    /// The nearest agent or step above.
    pub within: Option<usize>,
    /// The nearest agent, tool call or retrieval above. Its model calls form one dialogue.
    pub scope: Option<usize>,
    /// The nearest tool call above: what lies under one is that tool's own business.
    pub host: Option<usize>,
    /// Named here or above.
    pub agent: Option<&'a Name>,
}

impl<'a> Node<'a> {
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
}

impl<'a> Tree<'a> {
    pub fn new(records: &'a [Record]) -> Self {
        let (spans, has_clash) = distinct(records, false);
        let (mut logs, _) = distinct(records, true);
        logs.sort_by_key(|log| (log.trace_id, log.parent_id, log.start_ns));
        let received_s =
            records.iter().filter(|record| !record.is_log).filter_map(|span| span.received_s).max();
        let (parents, has_cycle) = parents(&spans);
        Self { nodes: in_preorder(&spans, &parents), logs, has_clash, has_cycle, received_s }
    }

    pub fn logs_in(&self, node: usize) -> &[&'a Record] {
        let span = self.nodes[node].record;
        let place = (span.trace_id, Some(span.span_id));
        let rest = &self.logs[self.logs.partition_point(|log| (log.trace_id, log.parent_id) < place)..];
        &rest[..rest.partition_point(|log| (log.trace_id, log.parent_id) == place)]
    }
}

/// Sorted by id. Of copies that differ, the last version's is kept, so that all spans of a trace that
/// was sent under two versions come from the same one.
fn distinct(records: &[Record], logs: bool) -> (Vec<&Record>, bool) {
    fn rank(record: &Record) -> impl Ord {
        let Record { facts, content_dropped, end_ns, digest, start_ns, parent_id, .. } = record;
        (&facts.labels.version, !content_dropped, end_ns, digest, start_ns, parent_id)
    }
    let mut found = Vec::with_capacity(if logs { 0 } else { records.len() });
    found.extend(records.iter().filter(|record| record.is_log == logs));
    found.sort_unstable_by_key(|record| (record.span_id, record.trace_id));
    let mut has_clash = false;
    found.dedup_by(|copy, kept| {
        let is_copy = (copy.span_id, copy.trace_id) == (kept.span_id, kept.trace_id);
        if is_copy {
            has_clash |= copy.facts.labels.version != kept.facts.labels.version
                || copy.digest != kept.digest && copy.content_dropped == kept.content_dropped;
            if rank(copy) > rank(kept) {
                *kept = *copy;
            }
        }
        is_copy
    });
    (found, has_clash)
}

/// Each span's parent by position, with every cycle cut open, and whether there was one of several spans.
fn parents(spans: &[&Record]) -> (Vec<Option<usize>>, bool) {
    let parent = |span: &&Record| {
        let id = (span.parent_id?, span.trace_id);
        spans.binary_search_by_key(&id, |other| (other.span_id, other.trace_id)).ok()
    };
    let mut parents: Vec<_> = spans.iter().map(parent).collect();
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

fn in_preorder<'a>(spans: &[&'a Record], parents: &[Option<usize>]) -> Vec<Node<'a>> {
    let mut by_parent: Vec<usize> = (0..spans.len()).collect();
    by_parent.sort_unstable_by_key(|&span| (parents[span], spans[span].start_ns, spans[span].end_ns, span));
    let children = |of: Option<usize>| {
        let rest = &by_parent[by_parent.partition_point(|&span| parents[span] < of)..];
        &rest[..rest.iter().take_while(|&&span| parents[span] == of).count()]
    };
    let mut nodes: Vec<Node> = Vec::with_capacity(spans.len());
    let mut waiting = Vec::with_capacity(spans.len());
    waiting.extend(children(None).iter().rev().map(|&span| (span, None)));
    while let Some((span, parent)) = waiting.pop() {
        waiting.extend(children(Some(span)).iter().rev().map(|&child| (child, Some(nodes.len()))));
        nodes.push(node_under(spans[span], parent, &nodes));
    }
    nodes
}

fn node_under<'a>(record: &'a Record, parent: Option<usize>, nodes: &[Node<'a>]) -> Node<'a> {
    let named = record.facts.labels.agent.as_ref();
    let Some(above) = parent.map(|parent| &nodes[parent]) else {
        return Node { record, parent, within: None, scope: None, host: None, agent: named };
    };
    let role = above.role();
    Node {
        record,
        parent,
        within: if role == Role::Agent || role.is_step() { parent } else { above.within },
        scope: if matches!(role, Role::Agent | Role::Tool | Role::Retrieval) { parent } else { above.scope },
        host: if matches!(role, Role::Tool | Role::Retrieval) { parent } else { above.host },
        agent: named.or(above.agent),
    }
}
