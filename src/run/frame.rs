//! The spans that stand for a run as a whole, and what they say: whose run it is, and how it ended.

use foldhash::HashSet;

use super::call::{Call, duration_ms};
use super::cover::Cover;
use super::tree::{Node, Tree};
use super::{State, System, Telemetry, Totals, UNNAMED};
use crate::dialect::{Control, Outcome, Role, Verdict, VersionSource};
use crate::store::TraceId;
use crate::text::Name;

/// How long after its last span a run's root may still come.
const OPEN_SECONDS: u64 = 600;

pub struct Frame<'a> {
    pub tree: &'a Tree<'a>,
    /// In order of their start. There are several when agents hand over, or the run has several traces.
    pub spans: Vec<usize>,
    runner: Option<&'a Node<'a>>,
}

impl<'a> Frame<'a> {
    pub fn find(tree: &'a Tree<'a>) -> Self {
        let nodes = &tree.nodes;
        let mut spans = outermost(tree).spans;
        spans.sort_by_key(|&at| (nodes[at].record.start_ns, nodes[at].role().is_step()));
        // An agent could write a runner's span too. It must gain nothing by that, so the harsher one counts.
        let runner = nodes.iter().filter(|node| node.role() == Role::Runner).max_by_key(|node| {
            let has_failed = node.labels().verdict == Some(Verdict::Stated(false));
            (has_failed, node.record.end_ns.saturating_sub(node.record.start_ns))
        });
        Self { tree, spans, runner }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &'a Node<'a>> {
        self.spans.iter().map(|&at| &self.tree.nodes[at])
    }

    /// The span whose resource is the run's. With no frame, the first step's has to do.
    fn lead(&self, calls: &[Call]) -> &'a Node<'a> {
        &self.tree.nodes[self.spans.first().or(calls.first().map(|call| &call.node)).copied().unwrap_or(0)]
    }

    fn last(&self) -> Option<&'a Node<'a>> {
        self.nodes().max_by_key(|node| node.record.end_ns)
    }

    pub fn identify(&self, calls: &[Call], now_s: u64) -> Totals {
        let (tree, lead) = (self.tree, self.lead(calls));
        let outside_in = || self.runner.into_iter().chain([lead]).chain(&tree.nodes).map(|node| node.facts());
        let with_logs = || outside_in().chain(tree.logs.iter().map(|log| &log.facts));
        let versioned = self.versioned(lead).labels();
        let state = self.state(now_s);
        let (start_ns, end_ns) = self.times(state);
        Totals {
            named: with_logs().find_map(|facts| facts.run_id.clone()),
            trace_ids: self.trace_ids(lead),
            conversation_id: outside_in().find_map(|facts| facts.conversation_id.clone()),
            agent: self.agent(lead, calls).cloned().unwrap_or(Name::const_new(UNNAMED)),
            harness_version: versioned.version.clone().unwrap_or(Name::const_new("unversioned")),
            task_id: with_logs().find_map(|facts| facts.task_id.clone()),
            passed: self.passed(lead),
            state,
            paused: self.is_paused(calls),
            start_ns,
            duration_ms: end_ns.and_then(|end_ns| duration_ms(start_ns, end_ns)),
            spans: tree.nodes.len() as u32,
            system: System { revision: lead.labels().revision.clone(), ..Default::default() },
            telemetry: Telemetry {
                version_source: versioned.version_source,
                lacks_root: !self.has_roots(),
                has_clash: tree.has_clash,
                ..Telemetry::default()
            },
            ..Totals::default()
        }
    }

    fn agent(&self, lead: &'a Node<'a>, calls: &'a [Call]) -> Option<&'a Name> {
        let labels = lead.labels();
        // A graph's nodes are not its name. But an agent's own steps may know a name that its span lacks.
        let own_steps = calls.iter().filter(|call| {
            let scope = self.tree.nodes[call.node].scope;
            !matches!(labels.role, Role::Workflow | Role::Chain)
                && (scope.is_none() || scope == self.spans.first().copied())
        });
        let by_runner = self
            .runner
            .and_then(|runner| runner.labels().agent.as_ref().or(runner.labels().resource_agent.as_ref()));
        by_runner
            .or(labels.resource_agent.as_ref())
            .or(labels.agent.as_ref())
            .or_else(|| own_steps.filter_map(|call| call.step.agent.as_ref()).next())
            .or(labels.service.as_ref())
    }

    /// `harness.version` counts on any span of the agent's own service.
    fn versioned(&self, lead: &'a Node<'a>) -> &'a Node<'a> {
        let states_it = |node: &&Node| {
            node.labels().version_source == VersionSource::Harness
                && node.labels().service == lead.labels().service
        };
        let runner = self.runner.filter(|runner| runner.labels().version.is_some());
        runner.or_else(|| [lead].into_iter().chain(&self.tree.nodes).find(states_it)).unwrap_or(lead)
    }

    fn trace_ids(&self, lead: &Node) -> Vec<TraceId> {
        let own = lead.record.trace_id;
        let mut ids = vec![own];
        ids.extend(self.tree.nodes.iter().map(|node| node.record.trace_id).filter(|id| *id != own));
        ids[1..].sort_unstable();
        ids.dedup();
        ids
    }

    /// What a span states goes before evaluations. Of those, the latest of each name counts, and all must pass.
    fn passed(&self, lead: &Node) -> Option<bool> {
        if let Some(Verdict::Stated(passed)) = self.runner.and_then(|runner| runner.labels().verdict) {
            return Some(passed);
        }
        let records = || {
            [lead]
                .into_iter()
                .chain(&self.tree.nodes)
                .map(|node| node.record)
                .chain(self.tree.logs.iter().copied())
        };
        let mut evaluations = Vec::new();
        for record in records() {
            match record.facts.labels.verdict {
                Some(Verdict::Stated(passed)) => return Some(passed),
                Some(Verdict::Evaluated(passed)) => {
                    evaluations.push((record.facts.call_id, record.start_ns, !passed))
                }
                None => {}
            }
        }
        evaluations.sort_unstable();
        let by_name = evaluations.chunk_by(|a, b| a.0.is_some() && a.0 == b.0);
        by_name.filter_map(<[_]>::last).map(|(_, _, failed)| !failed).reduce(|a, b| a && b)
    }

    fn has_roots(&self) -> bool {
        let tops = || self.tree.nodes.iter().filter(|node| node.parent.is_none());
        if tops().all(Node::is_root) {
            return true;
        }
        let rooted: HashSet<_> =
            tops().filter(|node| node.is_root()).map(|node| node.record.trace_id).collect();
        tops().all(|node| rooted.contains(&node.record.trace_id))
    }

    fn state(&self, now_s: u64) -> State {
        if self.runner.is_some() || self.has_roots() {
            return State::Complete;
        }
        let received_s = self.tree.received_s.map(|last| u64::from(last) + OPEN_SECONDS);
        if let Some(until_s) = received_s.filter(|until_s| now_s < *until_s) {
            return State::Open { until_s };
        }
        let whole = Cover::new(self.tree, |node| matches!(node.role(), Role::Agent | Role::Workflow));
        let traces: HashSet<_> = whole.spans.iter().map(|&at| self.tree.nodes[at].record.trace_id).collect();
        let is_held = whole.holds_all_steps() && !traces.is_empty() && traces.len() == whole.spans.len();
        if is_held { State::Complete } else { State::Partial }
    }

    /// The end is unknown while the span that would show it is missing.
    fn times(&self, state: State) -> (u64, Option<u64>) {
        if let Some(runner) = self.runner {
            return (runner.record.start_ns, Some(runner.record.end_ns));
        }
        let first =
            self.nodes().next().filter(|first| state == State::Complete || first.role() == Role::Agent);
        match first {
            Some(first) => (first.record.start_ns, self.last().map(|last| last.record.end_ns)),
            None => (self.tree.nodes.iter().map(|node| node.record.start_ns).min().unwrap_or(0), None),
        }
    }

    fn is_paused(&self, calls: &[Call]) -> bool {
        let pauses = self.tree.nodes.iter().filter(|node| node.labels().control == Some(Control::Pause));
        let paused_ns = pauses.map(|node| node.record.end_ns).max();
        paused_ns.is_some_and(|paused_ns| calls.last().is_none_or(|last| last.step.start_ns <= paused_ns))
    }

    pub fn outcome(&self, calls: &[Call], state: State) -> Outcome {
        // While a run goes on, one pass of its loop may fail and the next one succeed.
        let is_an_end = |last: &&Node| last.role() == Role::Agent || !matches!(state, State::Open { .. });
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
fn outermost(tree: &Tree) -> Cover {
    let models = || tree.nodes.iter().filter(|node| node.role() == Role::Model);
    // An agent that is called as a tool does not stand for its caller's run.
    let has_caller = models().any(|node| node.host.is_none());
    let cover = |roles: &[Role]| {
        Cover::new(tree, |node| roles.contains(&node.role()) && (node.host.is_none() || !has_caller))
    };
    let agents = cover(&[Role::Agent]);
    if !agents.spans.is_empty() && agents.models == models().count() {
        return agents;
    }
    let framework = cover(&[Role::Agent, Role::Workflow, Role::Chain]);
    if !agents.spans.is_empty() {
        return if framework.models > agents.models { framework } else { agents };
    }
    let roots = Cover::new(tree, |node| node.is_root() && node.role() != Role::Runner);
    let frames_it = !framework.spans.is_empty() && framework.holds_all_steps();
    if frames_it || roots.spans.is_empty() { framework } else { roots }
}
