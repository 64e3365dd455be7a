//! Finds one call for each piece of work, however many spans recorded it.
//!
//! A framework and a model's client library often both trace a call, and frameworks wrap calls in spans that look
//! like calls. Counting spans would count the work twice.
//!
//! ```text
//! chat (framework)        one model call: the only model span under another is a copy of it
//!   chat (client)
//! chat (framework)        no call, but a wrapper, since it holds two that differ
//!   chat (client)         a model call, which failed
//!   chat (client)         a model call, its retry
//! tool "search"           one tool call: a retrieval inside a tool only tells what that tool found
//!   retrieval
//! ```
//!
//! Copies are found in two passes: first those nested in each other, then those side by side, which overlap in
//! time and agree in their ids or counts.
//!
//! - Each model or tool span is in at most one call.
//! - A call takes its place in the tree from its outermost span, and fills its gaps from the others.

use super::call::RecordedCall;
use super::tree::{SpanNode, Tree};
use crate::classify::ResultShape;
use crate::dialect::{Framework, Nesting, Origin, Role};

/// How many earlier calls each call is compared with. Without a bound, a run of n calls would cost n² comparisons.
const MAX_CALLS_BACK: usize = 64;

/// The calls in order of their start, and the origin of a second instrumentation if there was one.
pub fn find(tree: &Tree) -> (Vec<RecordedCall>, Option<Origin>) {
    let steps = tree.nodes.iter().filter(|node| node.role().is_step()).count();
    let mut finder = CallFinder { tree, calls: Vec::with_capacity(steps), doubled: None };
    // In most runs no step lies inside another, and the first pass has nothing to do.
    let is_flat =
        tree.nodes.iter().all(|node| node.within.is_none_or(|above| !tree.nodes[above].role().is_step()));
    if is_flat {
        let steps = (0..tree.nodes.len()).filter(|&at| tree.nodes[at].role().is_step());
        finder.calls.extend(steps.map(|at| RecordedCall::new(tree, at)));
    } else {
        finder.add_model_calls();
        finder.add_tool_calls();
    }
    finder.sort();
    finder.merge_neighbours();
    if !is_flat {
        learn_from_wrappers(tree, &mut finder.calls);
    }
    for call in &mut finder.calls {
        call.settle_finish();
    }
    name_failed_models(&mut finder.calls);
    (finder.calls, finder.doubled)
}

struct CallFinder<'a> {
    tree: &'a Tree<'a>,
    calls: Vec<RecordedCall>,
    doubled: Option<Origin>,
}

/// The model calls right under a model span.
#[derive(Default)]
enum InnerCalls {
    #[default]
    None,
    One(Box<RecordedCall>),
    /// The span is a wrapper around retries or a loop, and no call itself.
    Several,
}

impl CallFinder<'_> {
    /// Goes from the innermost spans outwards.
    fn add_model_calls(&mut self) {
        let nodes = &self.tree.nodes;
        let mut inner: Vec<InnerCalls> = nodes.iter().map(|_| InnerCalls::None).collect();
        for (at, node) in nodes.iter().enumerate().rev().filter(|(_, node)| node.role() == Role::Model) {
            let call = match std::mem::take(&mut inner[at]) {
                InnerCalls::None => Some(RecordedCall::new(self.tree, at)),
                InnerCalls::One(copy) => {
                    let mut call = RecordedCall::new(self.tree, at);
                    self.merge(&mut call, *copy);
                    Some(call)
                }
                InnerCalls::Several => None,
            };
            match model_span_around(self.tree, node) {
                Some(above) => inner[above] = self.join(std::mem::take(&mut inner[above]), call),
                None => self.calls.extend(call),
            }
        }
    }

    /// Adds a call to what is known to lie under a span. `None` stands for a wrapper, whose calls are out already.
    fn join(&mut self, known: InnerCalls, call: Option<RecordedCall>) -> InnerCalls {
        match (known, call) {
            (InnerCalls::None, Some(call)) => InnerCalls::One(Box::new(call)),
            (InnerCalls::One(copy), Some(mut call)) if is_same_call(&call, &copy) => {
                self.merge(&mut call, *copy);
                InnerCalls::One(Box::new(call))
            }
            (known, call) => {
                if let InnerCalls::One(other) = known {
                    self.calls.push(*other);
                }
                self.calls.extend(call);
                InnerCalls::Several
            }
        }
    }

    /// Goes from the outermost spans inwards.
    fn add_tool_calls(&mut self) {
        let tree = self.tree;
        // For each span, the position in `calls` of the call that it is part of.
        let mut call_at: Vec<Option<usize>> = vec![None; tree.nodes.len()];
        let mut tools_inside = vec![0_u32; tree.nodes.len()];
        for above in tree.nodes.iter().filter(|node| node.role() == Role::Tool).filter_map(|node| node.within)
        {
            tools_inside[above] += 1;
        }
        for (at, node) in tree.nodes.iter().enumerate() {
            if !matches!(node.role(), Role::Tool | Role::Retrieval) {
                continue;
            }
            let call = RecordedCall::new(tree, at);
            let outer = node.within.and_then(|above| call_at[above]);
            call_at[at] = outer;
            let is_relayed =
                node.within.is_some_and(|above| is_relayed(&tree.nodes[above], node, tools_inside[above]));
            match outer.map(|outer| &mut self.calls[outer]) {
                Some(outer) if call.role == Role::Retrieval => {
                    let is_direct = node
                        .within
                        .is_some_and(|above| above == outer.node || tree.nodes[above].role() == Role::Tool);
                    add_retrieval(outer, &call, is_direct);
                }
                Some(outer) if is_relayed => outer.absorb(call),
                Some(outer) if is_inner_copy(outer, &call) => {
                    self.doubled = self.doubled.or(second_origin(outer, &call));
                    outer.absorb(call);
                }
                _ => {
                    call_at[at] = Some(self.calls.len());
                    self.calls.push(call);
                }
            }
        }
    }

    /// Sorts by start. A coarse clock may give two calls the same start; then a call goes before those inside it,
    /// and otherwise the one that ended first goes first.
    fn sort(&mut self) {
        let nodes = &self.tree.nodes;
        let key = |call: &RecordedCall| {
            let above = nodes[call.node].within.map(|above| &nodes[above]);
            let is_inside = above.is_some_and(|above| above.role().is_step())
                || nodes[call.node]
                    .outer_tool
                    .is_some_and(|outer_tool| nodes[outer_tool].record.start_ns == call.step.start_ns);
            (call.step.start_ns, is_inside, call.end_ns, call.node)
        };
        if !self.calls.is_sorted_by_key(key) {
            self.calls.sort_by_cached_key(key);
        }
    }

    /// Two libraries that do not know of each other record a call side by side, or in two traces.
    fn merge_neighbours(&mut self) {
        if self.calls.windows(2).all(|pair| pair[0].end_ns <= pair[1].step.start_ns) {
            return;
        }
        let mut kept: Vec<RecordedCall> = Vec::with_capacity(self.calls.len());
        for mut call in std::mem::take(&mut self.calls) {
            let Some(first) =
                kept.iter_mut().rev().take(MAX_CALLS_BACK).find(|other| is_same_call(other, &call))
            else {
                kept.push(call);
                continue;
            };
            // The framework's span stands for the call, since it has its place among the others.
            if self.tree.nodes[first.node].parent.is_none() && self.tree.nodes[call.node].parent.is_some() {
                call.step.start_ns = first.step.start_ns;
                std::mem::swap(first, &mut call);
            }
            self.merge(first, call);
        }
        self.calls = kept;
    }

    fn merge(&mut self, call: &mut RecordedCall, copy: RecordedCall) {
        self.doubled = self.doubled.or(second_origin(call, &copy));
        call.absorb(copy);
    }
}

/// The model span that this span lies in, both in the tree and in time.
fn model_span_around(tree: &Tree, node: &SpanNode) -> Option<usize> {
    node.within.filter(|&above| {
        let above = &tree.nodes[above];
        above.role() == Role::Model && node.record.start_ns < above.record.end_ns
    })
}

/// A wrapper may be the only span that names the model, and that shows how the last of its calls ended.
fn learn_from_wrappers(tree: &Tree, calls: &mut [RecordedCall]) {
    let mut outermost: Vec<Option<usize>> = Vec::with_capacity(tree.nodes.len());
    for node in &tree.nodes {
        outermost.push(model_span_around(tree, node).map(|above| outermost[above].unwrap_or(above)));
    }
    let mut has_later_call = vec![false; tree.nodes.len()];
    for call in calls.iter_mut().rev().filter(|call| call.is_model()) {
        let Some(wrapper) = outermost[call.node] else { continue };
        let labels = tree.nodes[wrapper].labels();
        call.wrapper = Some(wrapper);
        call.step.name = call.step.name.take().or_else(|| labels.model.clone());
        if !has_later_call[wrapper] && call.has_unknown_outcome() {
            call.step.outcome = labels.outcome.clone();
            call.model.finish = call.model.finish.or(labels.finish);
        }
        has_later_call[wrapper] = true;
    }
}

/// Some instrumentation learns the model's name from its reply, so a failed call has none. If the
/// run's other calls all went to one model, so did this one.
fn name_failed_models(calls: &mut [RecordedCall]) {
    let is_nameless = |call: &RecordedCall| call.is_model() && call.has_failed() && call.step.name.is_none();
    if !calls.iter().any(is_nameless) {
        return;
    }
    let mut names = calls.iter().filter(|call| call.is_model()).filter_map(|call| call.step.name.as_ref());
    let only = names.next().filter(|first| names.all(|name| name == *first)).cloned();
    for call in calls.iter_mut().filter(|call| is_nameless(call)) {
        call.step.name = only.clone();
    }
}

/// Which of two recordings `doctor` should suggest turning off: the client library's, or else the inner one.
/// `None` if one framework wrote both, since a user cannot change that.
fn second_origin(call: &RecordedCall, copy: &RecordedCall) -> Option<Origin> {
    let second = if call.origin.framework() == Framework::Client { call.origin } else { copy.origin };
    (call.origin.framework() != copy.origin.framework() || call.origin.framework() == Framework::Unknown)
        .then_some(second)
}

/// Notes what a retrieval inside a tool call found: something, if any of them did. `is_direct` is false for a
/// retrieval inside another retrieval. Its finds may be filtered out, so it counts only if nothing else is known.
fn add_retrieval(outer: &mut RecordedCall, retrieval: &RecordedCall, is_direct: bool) {
    outer.retrieves = true;
    let found = retrieval
        .step
        .outcome
        .shape
        .map(|shape| if shape == ResultShape::Blank { ResultShape::Empty } else { shape });
    if outer.retrieved.is_none() || (is_direct && found.is_some_and(|shape| shape != ResultShape::Empty)) {
        outer.retrieved = found;
    }
}

/// Both are known, and they differ.
fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a != b)
}

/// Both are known, and they are equal.
fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.is_some() && a == b
}

/// Whether a tool span only passes on the call of the span around it, under another name: the agent's
/// `docs_find` is an MCP server's `find`, and its `remember` is a `create_memory`.
fn is_relayed(outer: &SpanNode, inner: &SpanNode, tools_inside: u32) -> bool {
    let (outer, inner) = (outer.labels(), inner.labels());
    if outer.role != Role::Tool {
        return false;
    }
    let has_prefixed_name = outer
        .tool
        .as_ref()
        .zip(inner.tool.as_ref())
        .is_some_and(|(long, short)| long.ends_with(short.as_str()));
    match inner.nesting {
        Some(Nesting::Memory) => true,
        // A server's tool may call another server's, and a script may call several.
        Some(Nesting::Mcp) => has_prefixed_name || (tools_inside == 1 && outer.nesting.is_none()),
        None => has_prefixed_name && outer.service != inner.service,
    }
}

/// A second library's span for the same tool, under the first one's.
fn is_inner_copy(outer: &RecordedCall, inner: &RecordedCall) -> bool {
    let is_recursion = outer.origin == inner.origin
        && (differ(outer.call_id, inner.call_id) || differ(outer.step.arguments, inner.step.arguments));
    outer.role == Role::Tool && agree(outer.step.name.as_ref(), inner.step.name.as_ref()) && !is_recursion
}

/// Whether two calls that are not nested record the same work. They must overlap for more than half of the shorter.
fn is_same_call(a: &RecordedCall, b: &RecordedCall) -> bool {
    let shared_ns = a.end_ns.min(b.end_ns).saturating_sub(a.step.start_ns.max(b.step.start_ns));
    let shorter_ns = a.end_ns.saturating_sub(a.step.start_ns).min(b.end_ns.saturating_sub(b.step.start_ns));
    if a.role != b.role || shared_ns <= shorter_ns / 2 {
        return false;
    }
    if a.is_model() { is_same_model_call(a, b) } else { is_same_tool_call(a, b) }
}

/// Whether two calls without a common id may be merged for looking alike. One library's lookalikes are parallel
/// calls, and so is a third lookalike of a call that has its copy already.
fn may_match_by_looks(a: &RecordedCall, b: &RecordedCall) -> bool {
    a.origin != b.origin && a.copies.is_empty()
}

fn is_same_tool_call(a: &RecordedCall, b: &RecordedCall) -> bool {
    if a.step.name != b.step.name {
        return false;
    }
    let same_arguments = agree(a.step.arguments, b.step.arguments);
    if agree(a.call_id, b.call_id) {
        // Some providers reuse their ids, so within one library an equal id is not enough.
        return a.origin != b.origin || same_arguments;
    }
    may_match_by_looks(a, b) && same_arguments && !differ(a.call_id, b.call_id)
}

fn is_same_model_call(a: &RecordedCall, b: &RecordedCall) -> bool {
    // Within one framework the id may be a stand-in, which parallel calls can share.
    let may_trust_id = a.origin != b.origin || a.origin.framework() == Framework::Unknown;
    if may_trust_id && agree(a.model.response_id, b.model.response_id) {
        return true;
    }
    let counts_differ = differ(a.step.input_tokens, b.step.input_tokens)
        || differ(a.step.output_tokens, b.step.output_tokens);
    if !may_match_by_looks(a, b) || counts_differ || a.has_failed() != b.has_failed() {
        return false;
    }
    let is_client = |call: &RecordedCall| call.origin.framework() == Framework::Client;
    a.has_failed() || is_client(a) != is_client(b) || agree(a.step.input_tokens, b.step.input_tokens)
}
