//! Takes tool calls and results from the models' messages, where tool spans are missing or tell too little.
//!
//! Only what this run's own replies asked for counts: a result in a prompt may be from an earlier run.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};

use super::call::{RecordedCall, duration_ms};
use super::tree::Tree;
use super::{Step, StepKind};
use crate::dialect::{Digest, FinishReason, Mention, Role, ToolExchange};
use crate::store::Record;
use crate::text::Name;

/// Returns false when the run shows that it made tool calls, or may have, that cannot be counted.
pub fn from_messages(tree: &Tree, calls: &mut Vec<RecordedCall>) -> bool {
    let asked: usize = calls.iter().filter_map(|call| call.model.requests).map(|count| count as usize).sum();
    let spans = calls.iter().filter(|call| call.role == Role::Tool).count();
    let lacks_content =
        |call: &RecordedCall| !call.is_model() && (call.is_blind() || call.step.arguments.is_none());
    if asked > spans || asked > 0 && calls.iter().any(lacks_content) {
        let mut requests = requests(tree, calls);
        pair_with_spans(&mut requests, calls);
        add(tree, requests, calls, spans > 0);
    }
    calls.iter().any(|call| !call.is_model()) || shows_no_tool_use(tree, calls)
}

/// Whether a framework traced the run. Then a tool that ran would have a span.
fn has_framework(tree: &Tree) -> bool {
    tree.nodes.iter().any(|node| matches!(node.role(), Role::Agent | Role::Workflow | Role::Chain))
}

/// `models` are all the run's calls.
fn shows_no_tool_use(tree: &Tree, models: &[RecordedCall]) -> bool {
    let Some((last, earlier)) = models.split_last() else { return false };
    let asks = |call: &RecordedCall| {
        call.model.finish == Some(FinishReason::ToolCalls) && call.model.requests != Some(0)
    };
    let is_shown = |call: &RecordedCall| {
        call.model.requests.or(call.model.finish.map(|_| 0)).is_some() || call.has_failed()
    };
    !earlier.iter().any(asks) && (has_framework(tree) || !asks(last) && models.iter().all(is_shown))
}

struct Request {
    asked: Mention,
    answer: Option<Mention>,
    /// The model call that asked, and the next one in its dialogue.
    asker: usize,
    next: Option<usize>,
    /// The call whose span recorded it.
    span: Option<usize>,
}

fn exchange(tree: &Tree, call: &RecordedCall) -> ToolExchange {
    let mut whole = ToolExchange::default();
    for at in call.spans() {
        let mut own = ToolExchange::decode(&tree.nodes[at].facts().exchange);
        let has_answers = !own.answers.is_empty();
        for logged in tree.logs_in(at).iter().map(|log| ToolExchange::decode(&log.facts.exchange)) {
            own.requests = fuller(own.requests, logged.requests);
            own.answers
                .extend(logged.answers.into_iter().filter(|answer| !has_answers || answer.content.is_some()));
        }
        whole.requests = fuller(whole.requests, own.requests);
        whole.answers = fuller(whole.answers, own.answers);
    }
    whole
}

fn fuller(a: Vec<Mention>, b: Vec<Mention>) -> Vec<Mention> {
    let detail =
        |mentions: &[Mention]| (mentions.iter().filter(|one| one.content.is_some()).count(), mentions.len());
    if detail(&b) > detail(&a) { b } else { a }
}

/// Goes backwards, so that each request meets the nearest later answer: some providers reuse their ids.
fn requests(tree: &Tree, calls: &[RecordedCall]) -> Vec<Request> {
    let mut found = Vec::new();
    let mut by_id: HashMap<Digest, Mention> = HashMap::new();
    let mut following: HashMap<Option<usize>, (usize, Vec<Mention>)> = HashMap::new();
    for (asker, call) in calls.iter().enumerate().rev().filter(|(_, call)| call.is_model()) {
        let ToolExchange { requests, answers } = exchange(tree, call);
        let scope = tree.nodes[call.node].scope;
        let (next, mut in_order) = following.remove(&scope).unzip();
        for asked in requests.into_iter().rev() {
            let last = in_order.as_mut().and_then(Vec::pop).filter(|answer| {
                let lacks_id = answer.call_id.is_none() || asked.call_id.is_none();
                lacks_id && (answer.tool.is_none() || answer.tool == asked.tool)
            });
            let answer = asked.call_id.and_then(|id| by_id.remove(&id)).or(last);
            found.push(Request { asked, answer, asker, next, span: None });
        }
        by_id.extend(answers.iter().filter_map(|answer| Some((answer.call_id?, answer.clone()))));
        following.insert(scope, (asker, answers));
    }
    found.reverse();
    found
}

/// Pairs by the surest sign first. Whatever is left of a turn pairs in order, since a span need not
/// bear the name that the model used.
fn pair_with_spans(requests: &mut [Request], calls: &[RecordedCall]) {
    let mut pairing = Pairing { is_taken: vec![false; calls.len()], requests, calls };
    pairing.by(|turn, call| Some((turn, call.id?)));
    pairing.by(|_, call| call.id);
    pairing.by(|turn, call| Some((turn, call.tool, call.arguments?)));
    pairing.by(|turn, call| Some((turn, call.tool?)));
    pairing.by(|turn, call| Some((turn, call.arguments?)));
    pairing.by(|_, call| call.tool);
    pairing.by(|turn, _| Some(turn));
}

struct Pairing<'a> {
    requests: &'a mut [Request],
    calls: &'a [RecordedCall],
    is_taken: Vec<bool>,
}

/// What a request and a span can have in common.
struct Signs {
    id: Option<Digest>,
    tool: Option<Name>,
    arguments: Option<Digest>,
}

impl Pairing<'_> {
    fn by<K: Hash + Eq>(&mut self, key: impl Fn(u32, Signs) -> Option<K>) {
        if self.requests.iter().all(|request| request.span.is_some()) {
            return;
        }
        let mut free: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (at, call) in
            self.calls.iter().enumerate().filter(|(at, call)| !call.is_model() && !self.is_taken[*at])
        {
            let signs =
                Signs { id: call.call_id, tool: call.step.name.clone(), arguments: call.step.arguments };
            if let Some(key) = key(call.step.turn, signs) {
                free.entry(key).or_default().push_back(at);
            }
        }
        for request in self.requests.iter_mut().filter(|request| request.span.is_none()) {
            let Mention { call_id, tool, content, .. } = &request.asked;
            let signs = Signs { id: *call_id, tool: tool.clone(), arguments: *content };
            let Some(spans) =
                key(self.calls[request.asker].step.turn, signs).and_then(|key| free.get_mut(&key))
            else {
                continue;
            };
            // A span that ended before the model was called cannot be what it asked for.
            let asked_ns = self.calls[request.asker].step.start_ns;
            request.span =
                std::iter::from_fn(|| spans.pop_front()).find(|at| self.calls[*at].end_ns >= asked_ns);
            request.span.iter().for_each(|at| self.is_taken[*at] = true);
        }
    }
}

fn add(tree: &Tree, requests: Vec<Request>, calls: &mut Vec<RecordedCall>, has_tool_spans: bool) {
    let seems_done = |request: &Request| {
        request.answer.is_some() || request.next.is_some_and(|next| !calls[next].model.shows_input)
    };
    let tools_are_untraced = !has_tool_spans && (!has_framework(tree) || requests.iter().any(seems_done));
    let mut agents = agents_by_name(tree);
    let mut unseen = Vec::new();
    for request in requests {
        let (asker, turn) = (request.asker, calls[request.asker].step.turn);
        if let Some(at) = request.span {
            complete(&mut calls[at], request, turn);
            continue;
        }
        // An agent that is called as a tool may have its own span and no other.
        let agent = request.asked.tool.as_ref().and_then(|tool| agents.get_mut(tool.as_str())?.pop_front());
        // Not every request is carried out. The run may pause or hit its limit, and structured output
        // is often asked for as a call that nobody answers.
        let was_ignored = request.next.is_some_and(|next| calls[next].model.shows_input);
        if request.answer.is_some() || agent.is_some() || tools_are_untraced && !was_ignored {
            let mut call = without_span(&request, calls, agent.map(|agent| tree.nodes[agent].record));
            complete(&mut call, request, turn);
            unseen.push((asker, call));
        }
    }
    let mut all: Vec<_> = calls.drain(..).enumerate().chain(unseen).collect();
    all.sort_by_key(|(position, call)| (call.step.start_ns, *position));
    calls.extend(all.into_iter().map(|(_, call)| call));
}

fn agents_by_name<'a>(tree: &Tree<'a>) -> HashMap<&'a str, VecDeque<usize>> {
    let mut agents = HashMap::<_, VecDeque<_>>::new();
    for (at, node) in tree.nodes.iter().enumerate().filter(|(_, node)| node.role() == Role::Agent) {
        if let Some(name) = node.labels().agent.as_ref().filter(|_| node.scope.is_some()) {
            agents.entry(name.as_str()).or_default().push_back(at);
        }
    }
    agents
}

fn without_span(request: &Request, calls: &[RecordedCall], agent: Option<&Record>) -> RecordedCall {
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

fn complete(call: &mut RecordedCall, request: Request, turn: u32) {
    call.control = call.control.or(request.asked.control());
    let step = &mut call.step;
    step.turn = turn;
    step.arguments = step.arguments.or(request.asked.content);
    if call.role == Role::Retrieval || step.name.is_none() {
        step.name = request.asked.tool.or(step.name.take());
    }
    if let Some(answer) = request.answer {
        step.result = step.result.or(answer.content);
        if call.is_blind() {
            call.step.outcome = answer.outcome;
        }
    }
}
