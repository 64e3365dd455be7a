//! Tells control calls from work, and follows the work from agent to agent.

use foldhash::{HashMap, HashMapExt};

use super::StepKind;
use super::call::RecordedCall;
use super::tree::Tree;
use crate::dialect::{Control, Digest, Role};
use crate::text::Name;

pub fn mark(tree: &Tree, calls: &mut [RecordedCall]) {
    for call in calls.iter_mut().filter(|call| !call.is_model() && call.step.span_id.is_some()) {
        // LangGraph raises its handoff in the node around the tool.
        let around = tree.nodes[call.node].parent.map(|parent| tree.nodes[parent].labels());
        let around = around.filter(|labels| labels.role == Role::Chain).and_then(|labels| labels.control);
        call.control =
            call.control.or(around.filter(|control| *control == Control::Transfer && call.is_blind()));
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
struct Holder<'a> {
    name: Option<&'a Name>,
    instructions: Option<Digest>,
}

impl Holder<'_> {
    fn differs_from(self, other: Self) -> bool {
        match (self.name, other.name) {
            (None, None) => self.instructions.zip(other.instructions).is_some_and(|(a, b)| a != b),
            (name, other_name) => name != other_name,
        }
    }
}

/// For each call, whether the first to work after its turn is another agent.
fn taken_over(tree: &Tree, calls: &[RecordedCall]) -> Vec<bool> {
    let models = calls.iter().filter(|call| call.is_model());
    let instructions: HashMap<_, _> = models.map(|call| (call.step.turn, call.model.instructions)).collect();
    let mut idle: Vec<_> = idle_agents(tree).collect();
    idle.sort();
    // For each host: who works next, in which turn, and who after that turn.
    let mut ahead: HashMap<Option<usize>, (Holder, Option<u32>, Option<Holder>)> = HashMap::new();
    let mut verdicts = vec![false; calls.len()];
    for (at, call) in calls.iter().enumerate().rev() {
        while let Some((_, name)) = idle.pop_if(|(start_ns, _)| *start_ns > call.step.start_ns) {
            ahead.insert(None, (Holder { name: Some(name), instructions: None }, None, None));
        }
        let (host, turn) = (tree.nodes[call.node].host, call.step.turn);
        let own = Holder {
            name: call.step.agent.as_ref(),
            instructions: instructions.get(&turn).copied().flatten(),
        };
        let next = ahead.get(&host).and_then(|&(holder, its_turn, later)| {
            if its_turn == Some(turn) && !own.differs_from(holder) { later } else { Some(holder) }
        });
        verdicts[at] = next.is_some_and(|next| own.differs_from(next));
        ahead.insert(host, (own, Some(turn), next));
    }
    verdicts
}

/// Agent spans with nothing traced inside, such as a remote agent's, with their starts.
fn idle_agents<'a>(tree: &Tree<'a>) -> impl Iterator<Item = (u64, &'a Name)> {
    let is_leaf = |at: usize| tree.nodes.get(at + 1).is_none_or(|next| next.parent != Some(at));
    (tree.nodes.iter().enumerate())
        .filter(move |(at, node)| node.role() == Role::Agent && node.host.is_none() && is_leaf(*at))
        .filter_map(|(_, node)| Some((node.record.start_ns, node.agent?)))
}

/// The agents that held the work, in order. One that is called as a tool never holds it, and neither
/// does a branch that runs beside another.
pub fn holders(tree: &Tree, calls: &[RecordedCall]) -> Vec<Name> {
    let at_top = calls.iter().filter(|call| tree.nodes[call.node].host.is_none());
    let mut spells: Vec<_> = at_top
        .filter_map(|call| {
            let scope = tree.nodes[call.node].scope.map(|scope| tree.nodes[scope].record);
            // An agent's span is one spell of work, whatever else goes on during it.
            let is_own = scope.is_some_and(|scope| scope.facts.labels.agent == call.step.agent);
            let start_ns = scope.filter(|_| is_own).map_or(call.step.start_ns, |scope| scope.start_ns);
            Some((start_ns, call.step.agent.as_ref()?))
        })
        .chain(idle_agents(tree))
        .collect();
    spells.sort_by_key(|(start_ns, _)| *start_ns);
    spells.dedup_by_key(|(_, name)| *name);
    spells.into_iter().map(|(_, name)| name.clone()).collect()
}
