//! Tells control calls from work, and follows the work from agent to agent.
//!
//! A name alone does not make a handoff. A call that only looks like one is one if another agent works next:
//!
//! ```text
//! triage (agent)
//!   tool "transfer_to_savings"    work: triage goes on
//!   chat
//!   tool "transfer_to_billing"    a control call: billing goes on
//! billing (agent)
//!   chat
//! ```

use foldhash::{HashMap, HashMapExt};

use super::call::RecordedCall;
use super::model::StepKind;
use super::tree::Tree;
use crate::dialect::{Control, Digest, Role};
use crate::text::Name;

/// Makes the handoffs, final answers and pauses among the calls `StepKind::Control`.
pub fn mark(tree: &Tree, calls: &mut [RecordedCall]) {
    for call in calls.iter_mut().filter(|call| !call.is_model() && call.step.span_id.is_some()) {
        // LangGraph raises its handoff in the node around the tool, whose own span then shows no result.
        if call.control.is_none()
            && call.has_unknown_outcome()
            && let Some(parent) = tree.nodes[call.node].parent
            && tree.nodes[parent].role() == Role::Chain
            && tree.nodes[parent].labels().control == Some(Control::Transfer)
        {
            call.control = Some(Control::Transfer);
        }
    }
    if calls.iter().all(|call| call.control.is_none()) {
        return;
    }
    let taken_over = taken_over(tree, calls);
    for (call, is_taken_over) in calls.iter_mut().zip(taken_over) {
        let steers = call.control.is_some_and(|control| control != Control::Transfer || is_taken_over);
        if steers && !call.is_model() && !call.has_failed() {
            call.step.kind = StepKind::Control;
        }
    }
}

/// Who is at work. Where traces name no agent, other instructions show that it is another.
#[derive(Clone, Copy)]
struct ActiveAgent<'a> {
    name: Option<&'a Name>,
    instructions: Option<Digest>,
}

impl ActiveAgent<'_> {
    fn differs_from(self, other: Self) -> bool {
        match (self.name, other.name) {
            (None, None) => self.instructions.zip(other.instructions).is_some_and(|(a, b)| a != b),
            (name, other_name) => name != other_name,
        }
    }
}

/// The work that comes after a call, under the same outer tool.
#[derive(Clone, Copy)]
struct NextWork<'a> {
    agent: ActiveAgent<'a>,
    /// `None` for an agent without traced calls.
    turn: Option<u32>,
    /// Who works after that turn.
    agent_after: Option<ActiveAgent<'a>>,
}

/// For each call, whether the first to work after its turn is another agent. Goes backwards through the run.
fn taken_over(tree: &Tree, calls: &[RecordedCall]) -> Vec<bool> {
    let models = calls.iter().filter(|call| call.is_model());
    let instructions: HashMap<_, _> = models.map(|call| (call.step.turn, call.model.instructions)).collect();
    let mut idle: Vec<_> = idle_agents(tree).collect();
    idle.sort();
    let mut next_work: HashMap<Option<usize>, NextWork> = HashMap::new();
    let mut is_taken_over = vec![false; calls.len()];
    for (at, call) in calls.iter().enumerate().rev() {
        while let Some((_, name)) = idle.pop_if(|(start_ns, _)| *start_ns > call.step.start_ns) {
            let agent = ActiveAgent { name: Some(name), instructions: None };
            next_work.insert(None, NextWork { agent, turn: None, agent_after: None });
        }
        let outer_tool = tree.nodes[call.node].outer_tool;
        let turn = call.step.turn;
        let agent = ActiveAgent {
            name: call.step.agent.as_ref(),
            instructions: instructions.get(&turn).copied().flatten(),
        };
        let agent_after = match next_work.get(&outer_tool) {
            // The agent's other calls in this turn do not count.
            Some(next) if next.turn == Some(turn) && !agent.differs_from(next.agent) => next.agent_after,
            Some(next) => Some(next.agent),
            None => None,
        };
        is_taken_over[at] = agent_after.is_some_and(|after| agent.differs_from(after));
        next_work.insert(outer_tool, NextWork { agent, turn: Some(turn), agent_after });
    }
    is_taken_over
}

/// Agent spans with nothing traced inside, such as a remote agent's, with their starts.
fn idle_agents<'a>(tree: &Tree<'a>) -> impl Iterator<Item = (u64, &'a Name)> {
    let is_leaf = |at: usize| tree.nodes.get(at + 1).is_none_or(|next| next.parent != Some(at));
    (tree.nodes.iter().enumerate())
        .filter(move |(at, node)| node.role() == Role::Agent && node.outer_tool.is_none() && is_leaf(*at))
        .filter_map(|(_, node)| Some((node.record.start_ns, node.agent?)))
}

/// The agents that held the work, in order. One that is called as a tool never holds it, and neither
/// does a branch that runs beside another.
pub fn agents_in_order(tree: &Tree, calls: &[RecordedCall]) -> Vec<Name> {
    let mut starts = Vec::with_capacity(calls.len());
    for call in calls {
        let node = &tree.nodes[call.node];
        let Some(agent) = &call.step.agent else { continue };
        if node.outer_tool.is_some() {
            continue;
        }
        // All calls under an agent's own span count from that span's start. Otherwise two agents that run side by
        // side would seem to hand the work back and forth.
        let start_ns = match node.dialogue.map(|at| &tree.nodes[at]) {
            Some(span) if span.labels().agent.as_ref() == Some(agent) => span.record.start_ns,
            _ => call.step.start_ns,
        };
        starts.push((start_ns, agent));
    }
    starts.extend(idle_agents(tree));
    starts.sort_by_key(|(start_ns, _)| *start_ns);
    starts.dedup_by_key(|(_, agent)| *agent);
    starts.into_iter().map(|(_, agent)| agent.clone()).collect()
}
