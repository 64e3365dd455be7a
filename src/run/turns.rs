//! Gives each call its turn: a model call, and the tool calls that its reply asked for.

use super::call::RecordedCall;
use super::tree::Tree;

/// `calls` are in order of their start.
pub fn assign(tree: &Tree, calls: &mut [RecordedCall]) {
    // Agents may work side by side, so each scope follows its own model.
    let mut places = vec![Place::default(); tree.nodes.len() + 1];
    let slot = |node: Option<usize>| node.map_or(0, |at| at + 1);
    let mut turns = 0..;
    let mut next_turn = || turns.next().unwrap_or(u32::MAX);
    for call in calls {
        let node = &tree.nodes[call.node];
        let (scope, host) = (slot(node.scope), slot(node.host));
        if call.is_model() {
            call.step.turn = next_turn();
            places[scope].last_model = Some(call.step.turn);
            places[host].last_hosted_model = Some(call.step.turn);
            continue;
        }
        let asked_in = places[scope].last_model.or(places[scope].own_turn).or(places[host].last_hosted_model);
        call.step.turn = asked_in.unwrap_or_else(|| {
            let running = places[scope].unasked.filter(|(_, end_ns)| call.step.start_ns < *end_ns);
            let (turn, end_ns) = running.unwrap_or_else(|| (next_turn(), 0));
            places[scope].unasked = Some((turn, end_ns.max(call.end_ns)));
            turn
        });
        call.spans().for_each(|at| places[at + 1].own_turn = Some(call.step.turn));
    }
}

/// What has happened so far under one span.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The turn of the last model call in its own dialogue.
    last_model: Option<u32>,
    /// The same, in any dialogue that no further tool call encloses.
    last_hosted_model: Option<u32>,
    /// The turn of the tool call that this span is; tools that it calls share it.
    own_turn: Option<u32>,
    /// The turn and the end of the last overlapping calls that no model asked for.
    unasked: Option<(u32, u64)>,
}
