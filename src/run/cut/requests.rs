//! Cuts a trace that holds several requests to one agent, as that of a WebSocket does.
//!
//! ```text
//! GET /ws                 above both requests, and copied to each
//!   triage (agent)        request 1
//!   billing (agent)       request 1: another agent goes on with it
//!   send                  request 1: it is nearest in time
//!   triage (agent)        request 2: an agent that has worked before starts again, after a silence
//! ```

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::nearest::nearest;
use crate::dialect::{Control, Role, Transport};
use crate::run::subtrees::Subtrees;
use crate::run::tree::{SpanNode, Tree};
use crate::store::{CutFrom, Record, SpanId, TraceId};

/// A program goes on at once from one step to the next. A longer silence is the wait for a person.
const SILENCE_NS: u64 = 2_000_000_000;
/// The same, where the next agent has not worked before and may be a pipeline's next stage.
const SILENCE_BEFORE_ANOTHER_AGENT_NS: u64 = 10_000_000_000;
/// The same within one HTTP request, which may wait before it tries again.
const SILENCE_IN_A_REQUEST_NS: u64 = 60_000_000_000;
/// So many of the spans above a request are copied to it. Otherwise n requests under n spans would cost n² copies.
const MAX_SHARED_SPANS: usize = 16;

/// `None` if each trace is one request.
pub fn cut(group: &[Record]) -> Option<Vec<Record>> {
    if group.iter().filter(|record| may_be_a_request(record)).count() < 2 {
        return None;
    }
    let mut traces = BTreeMap::<TraceId, Vec<&Record>>::new();
    for record in group {
        traces.entry(record.trace_id).or_default().push(record);
    }
    let mut all = Vec::new();
    traces.retain(|_, trace| match cut_trace(trace) {
        Some(records) => {
            all.extend(records);
            false
        }
        None => true,
    });
    if all.is_empty() {
        return None;
    }
    all.extend(traces.into_values().flatten().cloned());
    Some(all)
}

fn may_be_a_request(record: &Record) -> bool {
    matches!(record.facts.labels.role, Role::Agent | Role::Workflow | Role::Chain)
}

fn cut_trace(trace: &[&Record]) -> Option<Vec<Record>> {
    let is_one_request = |record: &&Record| {
        let labels = &record.facts.labels;
        let is_around_all =
            may_be_a_request(record) && record.parent_id.is_none() && labels.session.is_none();
        is_around_all || labels.role == Role::Runner
    };
    if trace.iter().any(is_one_request) {
        return None;
    }
    let tree = Tree::new(trace.iter().copied());
    let requests = requests_in(&tree);
    if requests.len() < 2 {
        return None;
    }
    let first_span = |tops: &Vec<usize>| tree.nodes[tops[0]].record;
    let time_of = |tops: &Vec<usize>| {
        first_span(tops).start_ns
            ..tops.iter().map(|&at| tree.nodes[at].record.end_ns).max().unwrap_or_default()
    };
    let times: Vec<Range<u64>> = requests.iter().map(time_of).collect();
    let moved_to = |request: usize, record: &Record| {
        let from_ns = if request == 0 { 0 } else { times[request].start };
        let latest_ns = Some(from_ns..times.get(request + 1).map_or(u64::MAX, |next| next.start));
        let (stored_in, names_its_trace) =
            record.cut_from.as_ref().map_or((record.trace_id, true), |it| (it.stored_in, it.names_its_trace));
        let cut_from = CutFrom { stored_in, names_its_trace, home: record.trace_id.key(), latest_ns };
        let trace_id = record.trace_id.part(first_span(&requests[request]).span_id.0);
        Record { trace_id, cut_from: Some(Box::new(cut_from)), ..record.clone() }
    };

    let owners = owners(&tree, &requests, &times);
    let by_id: HashMap<SpanId, Owner> =
        tree.nodes.iter().map(|node| node.record.span_id).zip(owners.iter().copied()).collect();
    let mut records = Vec::with_capacity(trace.len());
    for record in trace {
        let owner = by_id
            .get(&record.span_id)
            .or_else(|| by_id.get(&record.parent_id?).filter(|it| **it != Owner::Several));
        records.push(match owner {
            Some(Owner::One(request)) => moved_to(*request, record),
            Some(Owner::Several) => moved_to(0, record),
            None => moved_to(nearest(&times, record.start_ns), record),
        });
    }
    for (request, tops) in requests.iter().enumerate().skip(1) {
        let above = std::iter::successors(tree.nodes[tops[0]].parent, |&at| tree.nodes[at].parent);
        let shared = above.filter(|&at| owners[at] == Owner::Several).take(MAX_SHARED_SPANS);
        records.extend(shared.map(|at| moved_to(request, tree.nodes[at].record)));
    }
    Some(records)
}

/// Each request's top spans, in order of time. Positions are those in [`Tree::nodes`].
fn requests_in(tree: &Tree) -> Vec<Vec<usize>> {
    let nodes = &tree.nodes;
    let mut tops = Subtrees::new(tree, |node| may_be_a_request(node.record) || node.role().is_step()).roots;
    tops.retain(|&at| may_be_a_request(nodes[at].record));
    tops.sort_by_key(|&at| (nodes[at].record.start_ns, at));
    let activity = Activity::of(tree, &tops);

    let mut requests: Vec<Vec<usize>> = Vec::new();
    let mut agents = HashSet::default();
    for at in tops {
        let top = &nodes[at];
        let has_worked = !agents.insert((top.role(), top.agent));
        let goes_on = |request: &&mut Vec<usize>| {
            let (first, last) = (&nodes[request[0]], &nodes[request[request.len() - 1]]);
            if let Some(is_new) = is_new_by_its_ids(first, top) {
                return !is_new;
            }
            let silence_ns = activity.silence_in(last.record.end_ns..top.record.start_ns);
            let follows_itself = last.agent == top.agent && last.record.end_ns <= top.record.start_ns;
            let is_new = match activity.transport_above[at] {
                Some(Transport::Socket) if has_worked => follows_itself || silence_ns >= SILENCE_NS,
                Some(Transport::Socket) => silence_ns >= SILENCE_BEFORE_ANOTHER_AGENT_NS,
                Some(Transport::Request) => has_worked && silence_ns >= SILENCE_IN_A_REQUEST_NS,
                None => has_worked && silence_ns >= SILENCE_NS,
            };
            !is_new || activity.has_pause_between(last.record.start_ns..top.record.start_ns)
        };
        match requests.last_mut().filter(goes_on) {
            Some(request) => request.push(at),
            None => requests.push(vec![at]),
        }
    }
    requests
}

/// `None` where ids do not tell.
fn is_new_by_its_ids(first: &SpanNode, next: &SpanNode) -> Option<bool> {
    let (earlier, later) = (first.facts(), next.facts());
    if let (Some(earlier), Some(later)) = (&earlier.run_id, &later.run_id) {
        return Some(earlier != later);
    }
    let differ = |a: &Option<_>, b: &Option<_>| a.is_some() && b.is_some() && a != b;
    let are_prompts = earlier.labels.session.is_some() && later.labels.session.is_some();
    (are_prompts || differ(&earlier.task_id, &later.task_id) || differ(&earlier.user_id, &later.user_id))
        .then_some(true)
}

/// When anything was at work in a trace.
struct Activity {
    /// Each working span's start, and the latest end of those that had started by then.
    worked_ns: Vec<(u64, u64)>,
    paused_ns: Vec<u64>,
    /// For each span, the nearest above it.
    transport_above: Vec<Option<Transport>>,
}

impl Activity {
    fn of(tree: &Tree, tops: &[usize]) -> Self {
        let nodes = &tree.nodes;
        // A span above an agent lasts through the silences too.
        let mut is_above_a_top = vec![false; nodes.len()];
        for &top in tops {
            let mut above = nodes[top].parent;
            while let Some(at) = above.filter(|&at| !is_above_a_top[at]) {
                is_above_a_top[at] = true;
                above = nodes[at].parent;
            }
        }
        let working = nodes
            .iter()
            .zip(is_above_a_top)
            .filter(|(node, is_above)| !is_above && node.labels().transport != Some(Transport::Socket));
        let mut worked_ns: Vec<_> =
            working.map(|(node, _)| (node.record.start_ns, node.record.end_ns)).collect();
        worked_ns.sort_unstable();
        for at in 1..worked_ns.len() {
            worked_ns[at].1 = worked_ns[at].1.max(worked_ns[at - 1].1);
        }
        let pauses = nodes.iter().filter(|node| node.labels().control == Some(Control::Pause));
        let mut paused_ns: Vec<u64> = pauses.map(|node| node.record.start_ns).collect();
        paused_ns.sort_unstable();
        let mut transport_above: Vec<Option<Transport>> = Vec::with_capacity(nodes.len());
        for node in nodes {
            let of_parent = |parent: usize| nodes[parent].labels().transport.or(transport_above[parent]);
            transport_above.push(node.parent.and_then(of_parent));
        }
        Self { worked_ns, paused_ns, transport_above }
    }

    /// The longest silence between two agents. It need not end as the later one starts, since a request may start with
    /// a check or a lookup.
    fn silence_in(&self, time_ns: Range<u64>) -> u64 {
        const SPANS_BEFORE_THE_AGENT: usize = 16;
        let started =
            &self.worked_ns[..self.worked_ns.partition_point(|(start_ns, _)| *start_ns <= time_ns.end)];
        let latest = started.windows(2).rev().take(SPANS_BEFORE_THE_AGENT);
        let between = latest.take_while(|pair| pair[1].0 >= time_ns.start);
        between.map(|pair| pair[1].0.saturating_sub(pair[0].1)).max().unwrap_or(0)
    }

    fn has_pause_between(&self, time_ns: Range<u64>) -> bool {
        let next = self.paused_ns.partition_point(|paused_ns| *paused_ns < time_ns.start);
        self.paused_ns.get(next).is_some_and(|paused_ns| *paused_ns < time_ns.end)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    One(usize),
    Several,
}

/// For each span, the request that it is part of.
fn owners(tree: &Tree, requests: &[Vec<usize>], times: &[Range<u64>]) -> Vec<Owner> {
    let mut from_below: Vec<Option<Owner>> = vec![None; tree.nodes.len()];
    for (request, tops) in requests.iter().enumerate() {
        for &top in tops {
            from_below[top] = Some(Owner::One(request));
        }
    }
    for (at, node) in tree.nodes.iter().enumerate().rev() {
        if let (Some(parent), Some(owner)) = (node.parent, from_below[at]) {
            let is_only = from_below[parent].is_none_or(|other| other == owner);
            from_below[parent] = Some(if is_only { owner } else { Owner::Several });
        }
    }
    let mut owners: Vec<Owner> = Vec::with_capacity(tree.nodes.len());
    for (node, own) in tree.nodes.iter().zip(from_below) {
        let from_above = node.parent.map(|parent| owners[parent]).filter(|owner| *owner != Owner::Several);
        owners.push(own.or(from_above).unwrap_or_else(|| Owner::One(nearest(times, node.record.start_ns))));
    }
    owners
}
