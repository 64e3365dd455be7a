//! Finds one call for each piece of work, however many spans recorded it.

use super::call::RecordedCall;
use super::tree::{Node, Tree};
use crate::classify::ResultShape;
use crate::dialect::{Framework, Nesting, Origin, Role};

/// How many calls back a second recording is looked for. The bound keeps a huge run linear.
const WINDOW: usize = 64;

/// The calls in order of their start, and the origin of a second instrumentation if there was one.
pub fn find(tree: &Tree) -> (Vec<RecordedCall>, Option<Origin>) {
    let steps = tree.nodes.iter().filter(|node| node.role().is_step()).count();
    let mut finder = CallFinder { tree, calls: Vec::with_capacity(steps), doubled: None };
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
    finder.calls.iter_mut().for_each(RecordedCall::settle_finish);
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
enum Inner {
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
        let mut inner: Vec<Inner> = nodes.iter().map(|_| Inner::None).collect();
        for (at, node) in nodes.iter().enumerate().rev().filter(|(_, node)| node.role() == Role::Model) {
            let mut call = Some(RecordedCall::new(self.tree, at));
            match (std::mem::take(&mut inner[at]), &mut call) {
                (Inner::One(copy), Some(call)) => self.merge(call, *copy),
                (Inner::Several, _) => call = None,
                _ => {}
            }
            match model_span_around(self.tree, node) {
                Some(above) => inner[above] = self.join(std::mem::take(&mut inner[above]), call),
                None => self.calls.extend(call),
            }
        }
    }

    fn join(&mut self, known: Inner, call: Option<RecordedCall>) -> Inner {
        match (known, call) {
            (Inner::None, Some(call)) => Inner::One(Box::new(call)),
            (Inner::One(copy), Some(mut call)) if is_same_call(&call, &copy) => {
                self.merge(&mut call, *copy);
                Inner::One(Box::new(call))
            }
            (known, call) => {
                if let Inner::One(other) = known {
                    self.calls.push(*other);
                }
                self.calls.extend(call);
                Inner::Several
            }
        }
    }

    fn add_tool_calls(&mut self) {
        let tree = self.tree;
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

    /// Coarse clocks give ties. Then the shorter call came first, unless it lies inside the other.
    fn sort(&mut self) {
        let nodes = &self.tree.nodes;
        let key = |call: &RecordedCall| {
            let above = nodes[call.node].within.map(|above| &nodes[above]);
            let is_inside = above.is_some_and(|above| above.role().is_step())
                || nodes[call.node]
                    .host
                    .is_some_and(|host| nodes[host].record.start_ns == call.step.start_ns);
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
            let Some(first) = kept.iter_mut().rev().take(WINDOW).find(|other| is_same_call(other, &call))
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

fn model_span_around(tree: &Tree, node: &Node) -> Option<usize> {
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
        if !has_later_call[wrapper] && call.is_blind() {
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
    calls.iter_mut().filter(|call| is_nameless(call)).for_each(|call| call.step.name = only.clone());
}

/// A framework may nest two spans of its own for one call; that is nothing a user can mend.
fn second_origin(call: &RecordedCall, copy: &RecordedCall) -> Option<Origin> {
    let second = if call.origin.1 == Framework::Client { call.origin } else { copy.origin };
    (call.origin.1 != copy.origin.1 || call.origin.1 == Framework::Unknown).then_some(second)
}

/// `is_direct` is false for a retrieval inside another, whose outer one may filter what it found.
fn add_retrieval(outer: &mut RecordedCall, retrieval: &RecordedCall, is_direct: bool) {
    outer.retrieves = true;
    let found = retrieval
        .step
        .outcome
        .shape
        .map(|shape| if shape == ResultShape::Blank { ResultShape::Empty } else { shape });
    if outer.retrieved.is_none() || is_direct && found.is_some_and(|shape| shape != ResultShape::Empty) {
        outer.retrieved = found;
    }
}

fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a != b)
}

fn agree<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.is_some() && a == b
}

/// Whether a tool span only passes on the call of the span around it, under another name: the agent's
/// `docs_find` is an MCP server's `find`, and its `remember` is a `create_memory`.
fn is_relayed(outer: &Node, inner: &Node, tools_inside: u32) -> bool {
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

fn is_same_call(a: &RecordedCall, b: &RecordedCall) -> bool {
    let shared_ns = a.end_ns.min(b.end_ns).saturating_sub(a.step.start_ns.max(b.step.start_ns));
    let shorter_ns = a.end_ns.saturating_sub(a.step.start_ns).min(b.end_ns.saturating_sub(b.step.start_ns));
    if a.role != b.role || shared_ns <= shorter_ns / 2 {
        return false;
    }
    // Once a call has its second recording, a third that merely looks alike is a parallel call.
    let are_strangers = a.origin != b.origin && a.copies.is_empty();
    let (x, y) = (&a.step, &b.step);
    if !a.is_model() {
        let same_arguments = agree(x.arguments, y.arguments);
        return x.name == y.name
            && if agree(a.call_id, b.call_id) {
                a.origin != b.origin || same_arguments
            } else {
                are_strangers && same_arguments && !differ(a.call_id, b.call_id)
            };
    }
    // Within one framework the id may be a stand-in, which parallel calls can share.
    let may_trust_id = a.origin != b.origin || a.origin.1 == Framework::Unknown;
    let same_size = !differ(x.input_tokens, y.input_tokens) && !differ(x.output_tokens, y.output_tokens);
    let one_is_client = (a.origin.1 == Framework::Client) != (b.origin.1 == Framework::Client);
    let looks_alike = same_size
        && a.has_failed() == b.has_failed()
        && (a.has_failed() || one_is_client || agree(x.input_tokens, y.input_tokens));
    may_trust_id && agree(a.model.response_id, b.model.response_id) || are_strangers && looks_alike
}
