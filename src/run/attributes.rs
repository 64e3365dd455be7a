//! A run's attributes: those of its top spans, then of the spans above them, then of its resource.

use foldhash::HashSet;

use super::top_spans::TopSpans;
use super::tree::SpanNode;
use crate::dialect::RunAttributes;
use crate::text::Name;
use crate::value::PlainValue;

/// In order of their keys.
pub fn of_run(top: &TopSpans, lead: &SpanNode) -> Vec<(Name, PlainValue)> {
    let mut candidates = Vec::new();
    let mut add = |node: &SpanNode| {
        if let Some(json) = &node.facts().attributes {
            candidates.extend(RunAttributes::decode(json).0);
        }
    };
    if top.spans.is_empty() {
        add(lead);
    }
    top.nodes().for_each(&mut add);
    // Top spans may share their ancestors.
    let mut visited = HashSet::default();
    for node in top.nodes() {
        let mut above = node.parent;
        while let Some(at) = above.filter(|at| visited.insert(*at)) {
            add(&top.tree.nodes[at]);
            above = top.tree.nodes[at].parent;
        }
    }
    if let Some(at) = top.tree.trace_record() {
        add(&top.tree.nodes[at]);
    }
    let of_resource = lead.facts().resource_attributes.as_ref().map_or(&[][..], |attributes| &attributes.0);
    if candidates.is_empty() {
        return of_resource.to_vec();
    }
    candidates.extend_from_slice(of_resource);
    RunAttributes::bounded(candidates).0
}
