//! The spans that stand for a run as a whole, and what they say of its times and its end.
//!
//! ```text
//! POST /chat           the root, but its times and errors are the web server's
//!   triage (agent)     a top span: the run's start, name and version come from it
//!     chat
//!   billing (agent)    a top span: the run ends as it does
//!     chat
//! ```

use foldhash::HashSet;

use super::call::RecordedCall;
use super::model::RunState;
use super::subtrees::Subtrees;
use super::tree::{SpanNode, Tree, is_from_platform};
use crate::classify::StepOutcome;
use crate::dialect::{Control, Role, TaskResult};

/// How long after its last span a run's root may still come.
pub const OPEN_SECONDS: u64 = 600;

pub struct TopSpans<'a> {
    pub tree: &'a Tree<'a>,
    /// In order of their start. There are several when agents hand over, or the run has several traces.
    pub spans: Vec<usize>,
    /// The span that `improve` adds for an execution.
    pub runner: Option<&'a SpanNode<'a>>,
}

impl<'a> TopSpans<'a> {
    pub fn find(tree: &'a Tree<'a>) -> Self {
        let nodes = &tree.nodes;
        let mut spans = outermost(tree).roots;
        spans.sort_by_key(|&at| (nodes[at].record.start_ns, nodes[at].role().is_step()));
        // An agent under test could forge a runner's span. So that it gains nothing by that, a span that says
        // "failed" counts before one that does not, and then the longer one.
        let runner = nodes.iter().filter(|node| node.role() == Role::Runner).max_by_key(|node| {
            let has_failed = node.labels().task_result == Some(TaskResult::Stated(false));
            (has_failed, node.record.end_ns.saturating_sub(node.record.start_ns))
        });
        Self { tree, spans, runner }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'a SpanNode<'a>> {
        self.spans.iter().map(|&at| &self.tree.nodes[at])
    }

    /// The span whose resource is the run's. Without a top span, that is the first step's.
    pub fn lead(&self, calls: &[RecordedCall]) -> &'a SpanNode<'a> {
        let first_step = calls.first().map(|call| call.node);
        &self.tree.nodes[self.spans.first().copied().or(first_step).unwrap_or(0)]
    }

    fn last(&self) -> Option<&'a SpanNode<'a>> {
        self.nodes().max_by_key(|node| node.record.end_ns)
    }

    /// Whether each of the run's traces has its root span.
    pub fn has_roots(&self) -> bool {
        let parentless = || self.tree.nodes.iter().filter(|node| node.parent.is_none());
        if parentless().all(SpanNode::is_root) {
            return true;
        }
        let rooted: HashSet<_> =
            parentless().filter(|node| node.is_root()).map(|node| node.record.trace_id).collect();
        parentless().all(|node| rooted.contains(&node.record.trace_id))
    }

    pub fn state(&self, now_s: u64) -> RunState {
        let was_exported_while_running = |node: &SpanNode| {
            node.record.end_ns == 0 && node.role().is_step() && is_from_platform(node.record)
        };
        if self.tree.nodes.iter().any(was_exported_while_running) {
            return RunState::Partial;
        }
        // A coding agent's prompt is logged at its start, and often nothing says that the work is done.
        let may_go_on = |node: &SpanNode| {
            node.role() == Role::Agent && node.labels().session.is_some_and(|session| !session.ends_the_work)
        };
        if self.runner.is_some() || (self.has_roots() && !self.nodes().any(may_go_on)) {
            return RunState::Complete;
        }
        if let Some(received_s) = self.tree.received_s {
            let until_s = u64::from(received_s) + OPEN_SECONDS;
            if now_s < until_s {
                return RunState::Open { until_s };
            }
        }
        if self.has_roots() {
            return RunState::Complete;
        }
        // The root will not come; it may be a caller's that is traced elsewhere. The run is whole all the same if
        // one agent or workflow span in each trace holds all the steps.
        let agents = Subtrees::new(self.tree, |node| matches!(node.role(), Role::Agent | Role::Workflow));
        let traces: HashSet<_> = agents.roots.iter().map(|&at| self.tree.nodes[at].record.trace_id).collect();
        let is_whole = agents.hold_all_steps() && !traces.is_empty() && traces.len() == agents.roots.len();
        if is_whole { RunState::Complete } else { RunState::Partial }
    }

    /// The start and the end. The end is unknown while the span that would show it is missing.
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

    /// Whether a span paused the run, and neither a call nor a top span started after it.
    pub fn is_paused(&self, calls: &[RecordedCall]) -> bool {
        let Some(paused_ns) = self.pauses().map(|pause| pause.record.end_ns).max() else { return false };
        calls.last().is_none_or(|last| last.step.start_ns <= paused_ns)
            && self.nodes().all(|top| top.record.start_ns <= paused_ns)
    }

    fn pauses(&self) -> impl Iterator<Item = &'a SpanNode<'a>> {
        self.tree.nodes.iter().filter(|node| node.labels().control == Some(Control::Pause))
    }

    /// The time between each top span that paused and the next one. It is a person's, and not the agent's.
    pub fn waited_ns(&self) -> u64 {
        if self.runner.is_some() || self.spans.len() < 2 {
            return 0;
        }
        let mut paused_ns: Vec<u64> = self.pauses().map(|pause| pause.record.start_ns).collect();
        paused_ns.sort_unstable();
        let (mut waited_ns, mut worked_until_ns, mut pauses_so_far) = (0, 0, 0);
        for top in self.nodes().map(|top| top.record) {
            let pauses_before = paused_ns.partition_point(|paused_ns| *paused_ns < top.start_ns);
            if pauses_before > pauses_so_far && worked_until_ns > 0 {
                waited_ns += top.start_ns.saturating_sub(worked_until_ns);
            }
            (worked_until_ns, pauses_so_far) = (worked_until_ns.max(top.end_ns), pauses_before);
        }
        waited_ns
    }

    pub fn ending(&self, calls: &[RecordedCall], state: RunState) -> StepOutcome {
        // While a run goes on, one pass of its loop may fail and the next one succeed.
        let is_an_end = |last: &&SpanNode| {
            let is_whole_agent = last.role() == Role::Agent && last.labels().session.is_none();
            let may_go_on = matches!(state, RunState::Open { .. })
                || (state == RunState::Partial && last.role().is_step());
            is_whole_agent || !may_go_on
        };
        let ended = self.last().filter(is_an_end).map(|last| &last.labels().outcome);
        let last_reply = calls
            .iter()
            .rfind(|call| call.is_own_model_call() && self.tree.nodes[call.node].outer_tool.is_none());
        let reply = last_reply.map(|call| &call.step.outcome).filter(|outcome| outcome.shape.is_some());
        let mut outcome = reply.or(ended).cloned().unwrap_or_default();
        let by_runner = self.runner.and_then(|runner| runner.labels().outcome.failure.as_ref());
        outcome.failure = by_runner.or(ended.and_then(|ended| ended.failure.as_ref())).cloned();
        outcome
    }
}

/// Chooses the top spans:
///
/// 1. the outermost agent spans, unless a framework's other spans hold more model calls than they do;
/// 2. without agents, the framework's outermost spans, if they hold all steps;
/// 3. otherwise the traces' roots, if they have come.
fn outermost(tree: &Tree) -> Subtrees {
    let models = || tree.nodes.iter().filter(|node| node.role() == Role::Model);
    // An agent that is called as a tool does not stand for its caller's run.
    let has_caller = models().any(|node| node.outer_tool.is_none());
    let with_roles = |roles: &[Role]| {
        Subtrees::new(tree, |node| roles.contains(&node.role()) && (node.outer_tool.is_none() || !has_caller))
    };
    let agents = with_roles(&[Role::Agent]);
    if !agents.roots.is_empty() && agents.model_spans == models().count() {
        return agents;
    }
    let framework = with_roles(&[Role::Agent, Role::Workflow, Role::Chain]);
    if !agents.roots.is_empty() {
        return if framework.model_spans > agents.model_spans { framework } else { agents };
    }
    if !framework.roots.is_empty() && framework.hold_all_steps() {
        return framework;
    }
    let traces = Subtrees::new(tree, |node| node.is_root() && node.role() != Role::Runner);
    if traces.roots.is_empty() { framework } else { traces }
}
