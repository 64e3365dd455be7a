//! The spans that stand for a run as a whole, and what they say of its times and its end.

use foldhash::HashSet;

use super::RunState;
use super::call::RecordedCall;
use super::subtrees::Subtrees;
use super::tree::{Node, Tree};
use crate::classify::Outcome;
use crate::dialect::{Control, Role, TaskResult};

/// How long after its last span a run's root may still come.
pub const OPEN_SECONDS: u64 = 600;

pub struct TopSpans<'a> {
    pub tree: &'a Tree<'a>,
    /// In order of their start. There are several when agents hand over, or the run has several traces.
    pub spans: Vec<usize>,
    /// The span that `improve` adds for an execution.
    pub runner: Option<&'a Node<'a>>,
}

impl<'a> TopSpans<'a> {
    pub fn find(tree: &'a Tree<'a>) -> Self {
        let nodes = &tree.nodes;
        let mut spans = outermost(tree).spans;
        spans.sort_by_key(|&at| (nodes[at].record.start_ns, nodes[at].role().is_step()));
        // An agent could write a runner's span too. It must gain nothing by that, so the harsher one counts.
        let runner = nodes.iter().filter(|node| node.role() == Role::Runner).max_by_key(|node| {
            let has_failed = node.labels().task_result == Some(TaskResult::Stated(false));
            (has_failed, node.record.end_ns.saturating_sub(node.record.start_ns))
        });
        Self { tree, spans, runner }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'a Node<'a>> {
        self.spans.iter().map(|&at| &self.tree.nodes[at])
    }

    /// The span whose resource is the run's. With no frame, the first step's has to do.
    pub fn lead(&self, calls: &[RecordedCall]) -> &'a Node<'a> {
        &self.tree.nodes[self.spans.first().or(calls.first().map(|call| &call.node)).copied().unwrap_or(0)]
    }

    fn last(&self) -> Option<&'a Node<'a>> {
        self.nodes().max_by_key(|node| node.record.end_ns)
    }

    pub fn has_roots(&self) -> bool {
        let tops = || self.tree.nodes.iter().filter(|node| node.parent.is_none());
        if tops().all(Node::is_root) {
            return true;
        }
        let rooted: HashSet<_> =
            tops().filter(|node| node.is_root()).map(|node| node.record.trace_id).collect();
        tops().all(|node| rooted.contains(&node.record.trace_id))
    }

    pub fn state(&self, now_s: u64) -> RunState {
        if self.runner.is_some() || self.has_roots() {
            return RunState::Complete;
        }
        let received_s = self.tree.received_s.map(|last| u64::from(last) + OPEN_SECONDS);
        if let Some(until_s) = received_s.filter(|until_s| now_s < *until_s) {
            return RunState::Open { until_s };
        }
        let whole = Subtrees::new(self.tree, |node| matches!(node.role(), Role::Agent | Role::Workflow));
        let traces: HashSet<_> = whole.spans.iter().map(|&at| self.tree.nodes[at].record.trace_id).collect();
        let is_held = whole.holds_all_steps() && !traces.is_empty() && traces.len() == whole.spans.len();
        if is_held { RunState::Complete } else { RunState::Partial }
    }

    /// The end is unknown while the span that would show it is missing.
    pub fn times(&self, state: RunState) -> (u64, Option<u64>) {
        if let Some(runner) = self.runner {
            return (runner.record.start_ns, Some(runner.record.end_ns));
        }
        let first =
            self.nodes().next().filter(|first| state == RunState::Complete || first.role() == Role::Agent);
        match first {
            Some(first) => (first.record.start_ns, self.last().map(|last| last.record.end_ns)),
            None => (self.tree.nodes.iter().map(|node| node.record.start_ns).min().unwrap_or(0), None),
        }
    }

    pub fn is_paused(&self, calls: &[RecordedCall]) -> bool {
        let pauses = self.tree.nodes.iter().filter(|node| node.labels().control == Some(Control::Pause));
        let paused_ns = pauses.map(|node| node.record.end_ns).max();
        paused_ns.is_some_and(|paused_ns| calls.last().is_none_or(|last| last.step.start_ns <= paused_ns))
    }

    pub fn outcome(&self, calls: &[RecordedCall], state: RunState) -> Outcome {
        // While a run goes on, one pass of its loop may fail and the next one succeed.
        let is_an_end = |last: &&Node| last.role() == Role::Agent || !matches!(state, RunState::Open { .. });
        let ended = self.last().filter(is_an_end).map(|last| &last.labels().outcome);
        let last_reply =
            calls.iter().rfind(|call| call.is_model() && self.tree.nodes[call.node].host.is_none());
        let reply = last_reply.map(|call| &call.step.outcome).filter(|outcome| outcome.shape.is_some());
        let mut outcome = reply.or(ended).cloned().unwrap_or_default();
        let by_runner = self.runner.and_then(|runner| runner.labels().outcome.failure.as_ref());
        outcome.failure = by_runner.or(ended.and_then(|ended| ended.failure.as_ref())).cloned();
        outcome
    }
}

/// The outermost agent spans, since the root may be a gateway's. If a framework's other spans hold
/// model calls outside them, those spans; and without either, the roots.
fn outermost(tree: &Tree) -> Subtrees {
    let models = || tree.nodes.iter().filter(|node| node.role() == Role::Model);
    // An agent that is called as a tool does not stand for its caller's run.
    let has_caller = models().any(|node| node.host.is_none());
    let subtrees = |roles: &[Role]| {
        Subtrees::new(tree, |node| roles.contains(&node.role()) && (node.host.is_none() || !has_caller))
    };
    let agents = subtrees(&[Role::Agent]);
    if !agents.spans.is_empty() && agents.models == models().count() {
        return agents;
    }
    let framework = subtrees(&[Role::Agent, Role::Workflow, Role::Chain]);
    if !agents.spans.is_empty() {
        return if framework.models > agents.models { framework } else { agents };
    }
    let roots = Subtrees::new(tree, |node| node.is_root() && node.role() != Role::Runner);
    let frames_it = !framework.spans.is_empty() && framework.holds_all_steps();
    if frames_it || roots.spans.is_empty() { framework } else { roots }
}
