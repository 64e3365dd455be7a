//! Takes tool calls and results from the models' messages, where tool spans are missing or tell too little.
//!
//! Many traces have only model spans, or tool spans without content. The calls still show: a reply asks for them,
//! and the next prompt holds their results.
//!
//! ```text
//! agent
//!   chat           its reply asks for search(c1) and get_order(c2)
//!   tool search    has the id c1, and no content
//!   chat           its prompt holds c1 = "[]" and c2 = "Error: no order"
//! ```
//!
//! This gives two steps. The span of `search` gains its arguments and its empty result. `get_order` becomes a step
//! without a span, which failed. It takes three passes: `requests` finds each request's answer, `pair_with_spans`
//! finds its span, and `apply` completes or adds the steps.
//!
//! - Only what this run's own replies asked for counts: a result in a prompt may be from an earlier run.
//! - A span is paired with at most one request, and what it says itself is never overwritten by an answer.
//! - The calls stay in order of their start.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};

use super::call::{RecordedCall, duration_ms};
use super::model::{Step, StepKind};
use super::tree::Tree;
use crate::dialect::{Digest, FinishReason, Role, ToolAnswer, ToolExchange, ToolRequest};
use crate::store::Record;
use crate::text::Name;

/// Returns false when the run shows that it made tool calls, or may have, that cannot be counted.
pub fn from_messages(tree: &Tree, calls: &mut Vec<RecordedCall>) -> bool {
    let asked: usize = calls.iter().filter_map(|call| call.model.requests).map(|count| count as usize).sum();
    let spans = calls.iter().filter(|call| call.role == Role::Tool).count();
    let lacks_content = |call: &RecordedCall| {
        !call.is_model() && (call.has_unknown_outcome() || call.step.arguments.is_none())
    };
    if asked > spans || (asked > 0 && calls.iter().any(lacks_content)) {
        let mut requests = requests(tree, calls);
        pair_with_spans(&mut requests, calls);
        apply(tree, requests, calls, spans > 0);
    }
    calls.iter().any(|call| !call.is_model()) || shows_no_tool_use(tree, calls)
}

/// Whether a framework traced the run. Then a tool that ran would have a span.
fn has_framework(tree: &Tree) -> bool {
    tree.nodes.iter().any(|node| matches!(node.role(), Role::Agent | Role::Workflow | Role::Chain))
}

/// For a run that has model calls only: whether its traces show that it called no tool.
fn shows_no_tool_use(tree: &Tree, models: &[RecordedCall]) -> bool {
    let Some((last, earlier)) = models.split_last() else { return false };
    let asks_for_tools = |call: &RecordedCall| {
        call.model.finish == Some(FinishReason::ToolCalls) && call.model.requests != Some(0)
    };
    if earlier.iter().any(asks_for_tools) {
        return false;
    }
    let shows_its_end = |call: &RecordedCall| {
        call.model.requests.is_some() || call.model.finish.is_some() || call.has_failed()
    };
    has_framework(tree) || (!asks_for_tools(last) && models.iter().all(shows_its_end))
}

/// A tool call that a model asked for, and what became of it. The positions are those in the run's calls.
pub(super) struct RequestedCall {
    pub asked: ToolRequest,
    answer: Option<ToolAnswer>,
    /// The model call that asked.
    asker: usize,
    /// The next model call in the asker's dialogue.
    pub next: Option<usize>,
    /// The call whose span recorded it.
    pub span: Option<usize>,
}

/// A model call's requests and answers, from whichever of its spans and log records tells the most.
pub(super) fn exchange(tree: &Tree, call: &RecordedCall) -> ToolExchange {
    let has_arguments = |request: &ToolRequest| request.arguments.is_some();
    let has_result = |answer: &ToolAnswer| answer.result.is_some();
    let mut best = ToolExchange::default();
    for at in call.spans() {
        let mut own = ToolExchange::decode(&tree.nodes[at].facts().exchange);
        let span_has_answers = !own.answers.is_empty();
        // One log record holds the whole reply, but each result may have a record of its own.
        for log in tree.logs_in(at) {
            let logged = ToolExchange::decode(&log.facts.exchange);
            own.requests = fuller(own.requests, logged.requests, has_arguments);
            own.answers
                .extend(logged.answers.into_iter().filter(|answer| !span_has_answers || has_result(answer)));
        }
        best.requests = fuller(best.requests, own.requests, has_arguments);
        best.answers = fuller(best.answers, own.answers, has_result);
    }
    best
}

/// The list in which more items have content; then the longer; then the first.
fn fuller<T>(first: Vec<T>, second: Vec<T>, has_content: impl Fn(&T) -> bool) -> Vec<T> {
    let detail = |items: &[T]| (items.iter().filter(|item| has_content(item)).count(), items.len());
    if detail(&second) > detail(&first) { second } else { first }
}

/// The run's requests in order, each with its answer: by id, or without ids by its place in the next prompt.
///
/// Goes backwards, so that each request meets the nearest later answer: some providers reuse their ids.
pub(super) fn requests(tree: &Tree, calls: &[RecordedCall]) -> Vec<RequestedCall> {
    let mut found = Vec::new();
    let mut answers_by_id: HashMap<Digest, ToolAnswer> = HashMap::new();
    // For each dialogue, its next model call and the answers in that call's prompt. Side calls are a dialogue apart.
    let mut following: HashMap<(Option<usize>, bool), (usize, Vec<ToolAnswer>)> = HashMap::new();
    for (asker, call) in calls.iter().enumerate().rev().filter(|(_, call)| call.is_model()) {
        let ToolExchange { requests, answers } = exchange(tree, call);
        let dialogue = (tree.nodes[call.node].dialogue, call.step.is_side_call);
        let (next, mut next_answers) = match following.remove(&dialogue) {
            Some((next, answers)) => (Some(next), answers),
            None => (None, Vec::new()),
        };
        for asked in requests.into_iter().rev() {
            let by_place = next_answers.pop().filter(|answer| {
                let lacks_id = answer.call_id.is_none() || asked.call_id.is_none();
                lacks_id && (answer.tool.is_none() || answer.tool == asked.tool)
            });
            let by_id = asked.call_id.and_then(|id| answers_by_id.remove(&id));
            found.push(RequestedCall { asked, answer: by_id.or(by_place), asker, next, span: None });
        }
        for answer in &answers {
            if let Some(id) = answer.call_id {
                answers_by_id.insert(id, answer.clone());
            }
        }
        following.insert(dialogue, (asker, answers));
    }
    found.reverse();
    found
}

/// Pairs requests with tool spans in several rounds, by the surest sign first. Whatever is left of a turn at the end
/// pairs in order, since a span need not bear the name that the model used.
pub(super) fn pair_with_spans(requests: &mut [RequestedCall], calls: &[RecordedCall]) {
    let mut pairing = Pairing { is_taken: vec![false; calls.len()], requests, calls };
    pairing.pair_by(|call| Some((call.turn, call.id?)));
    pairing.pair_by(|call| call.id);
    pairing.pair_by(|call| Some((call.turn, call.tool, call.arguments?)));
    pairing.pair_by(|call| Some((call.turn, call.tool?)));
    pairing.pair_by(|call| Some((call.turn, call.arguments?)));
    pairing.pair_by(|call| call.tool);
    pairing.pair_by(|call| Some(call.turn));
}

struct Pairing<'a> {
    requests: &'a mut [RequestedCall],
    calls: &'a [RecordedCall],
    /// For each call, whether a request has it as its span.
    is_taken: Vec<bool>,
}

/// What a request and a span can have in common.
struct PairingKeys {
    turn: u32,
    id: Option<Digest>,
    tool: Option<Name>,
    arguments: Option<Digest>,
}

impl Pairing<'_> {
    /// Gives each request that has no span yet the first free span with an equal key.
    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(PairingKeys) -> Option<K>) {
        if self.requests.iter().all(|request| request.span.is_some()) {
            return;
        }
        let mut free: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (at, call) in self.calls.iter().enumerate() {
            if call.is_model() || self.is_taken[at] {
                continue;
            }
            let step = &call.step;
            let keys = PairingKeys {
                turn: step.turn,
                id: call.call_id,
                tool: step.name.clone(),
                arguments: step.arguments,
            };
            if let Some(key) = key(keys) {
                free.entry(key).or_default().push_back(at);
            }
        }
        for request in self.requests.iter_mut().filter(|request| request.span.is_none()) {
            let asker = &self.calls[request.asker].step;
            let asked = &request.asked;
            let keys = PairingKeys {
                turn: asker.turn,
                id: asked.call_id,
                tool: asked.tool.clone(),
                arguments: asked.arguments,
            };
            let Some(spans) = key(keys).and_then(|key| free.get_mut(&key)) else { continue };
            while let Some(at) = spans.pop_front() {
                // A span that ended before the model was called cannot be what it asked for.
                if self.calls[at].end_ns >= asker.start_ns {
                    request.span = Some(at);
                    self.is_taken[at] = true;
                    break;
                }
            }
        }
    }
}

/// Completes the calls that have a span, and adds those that have none and seem to have been carried out.
fn apply(tree: &Tree, requests: Vec<RequestedCall>, calls: &mut Vec<RecordedCall>, has_tool_spans: bool) {
    // If the next prompt is hidden, that the model was called again is all the proof there can be.
    let seems_done = |request: &RequestedCall| {
        request.answer.is_some() || request.next.is_some_and(|next| !calls[next].model.shows_input)
    };
    let tools_are_untraced = !has_tool_spans && (!has_framework(tree) || requests.iter().any(seems_done));
    let mut agents = agents_by_name(tree);
    let mut unseen = Vec::new();
    for request in requests {
        let asker = request.asker;
        let turn = calls[asker].step.turn;
        if let Some(at) = request.span {
            complete(&mut calls[at], request, turn);
            continue;
        }
        // An agent that is called as a tool may have its own span and no other.
        let agent = request.asked.tool.as_ref().and_then(|tool| agents.get_mut(tool.as_str())?.pop_front());
        // Not every request is carried out. The run may pause or hit its limit, and structured output
        // is often asked for as a call that nobody answers.
        let was_ignored = request.next.is_some_and(|next| calls[next].model.shows_input);
        if request.answer.is_some() || agent.is_some() || (tools_are_untraced && !was_ignored) {
            let mut call = without_span(&request, calls, agent.map(|agent| tree.nodes[agent].record));
            complete(&mut call, request, turn);
            unseen.push((asker, call));
        }
    }
    // A new call goes after the model call that asked for it, also when their starts are equal.
    let mut all: Vec<_> = calls.drain(..).enumerate().chain(unseen).collect();
    all.sort_by_key(|(position, call)| (call.step.start_ns, *position));
    calls.extend(all.into_iter().map(|(_, call)| call));
}

/// The spans of agents that run inside another agent or a tool.
fn agents_by_name<'a>(tree: &Tree<'a>) -> HashMap<&'a str, VecDeque<usize>> {
    let mut agents = HashMap::<_, VecDeque<_>>::new();
    for (at, node) in tree.nodes.iter().enumerate().filter(|(_, node)| node.role() == Role::Agent) {
        if node.dialogue.is_some()
            && let Some(name) = &node.labels().agent
        {
            agents.entry(name.as_str()).or_default().push_back(at);
        }
    }
    agents
}

/// A call that starts when the model that asked for it ended, or at the latest when the next one starts.
fn without_span(request: &RequestedCall, calls: &[RecordedCall], agent: Option<&Record>) -> RecordedCall {
    let asker = &calls[request.asker];
    let latest_ns = request.next.map_or(u64::MAX, |next| calls[next].step.start_ns);
    let start_ns = asker.end_ns.min(latest_ns).max(asker.step.start_ns);
    let mut step =
        Step { kind: StepKind::Tool, agent: asker.step.agent.clone(), start_ns, ..Step::default() };
    if let Some(record) = agent {
        step.span_id = Some(record.span_id);
        step.duration_ms = duration_ms(record.start_ns, record.end_ns);
        step.outcome = record.facts.labels.outcome.clone();
    }
    RecordedCall::bare(step, asker.node, asker.origin)
}

/// Fills a call's gaps from its request and its answer.
fn complete(call: &mut RecordedCall, request: RequestedCall, turn: u32) {
    call.control = call.control.or(request.asked.control());
    let step = &mut call.step;
    step.turn = turn;
    step.arguments = step.arguments.or(request.asked.arguments);
    if call.role == Role::Retrieval || step.name.is_none() {
        step.name = request.asked.tool.or(step.name.take());
    }
    if let Some(answer) = request.answer {
        step.result = step.result.or(answer.result);
        if call.has_unknown_outcome() {
            call.step.outcome = answer.outcome;
        }
    }
}
