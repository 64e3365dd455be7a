//! Gives each call its turn: a model call, and the tool calls that its reply asked for.
//!
//! A tool call joins the turn of the last model call in its own dialogue, so that agents which work side by side
//! do not mix.
//!
//! ```text
//! agent                 turn
//!   chat                0
//!   tool "research"     0
//!     chat              1    the tool's own model starts a turn too
//!     tool "search"     1
//!   tool "save"         0    the last model call in this dialogue is still the first
//! ```
//!
//! Where no model is traced, tool calls that overlap in time share a turn.

use super::call::RecordedCall;
use super::tree::Tree;

/// `calls` are in order of their start.
pub fn assign(tree: &Tree, calls: &mut [RecordedCall]) {
    // One entry for what lies under no span, and then one for each span.
    let mut under = vec![TurnsUnder::default(); tree.nodes.len() + 1];
    let entry_of = |node: Option<usize>| node.map_or(0, |at| at + 1);
    let mut next_turn = 0;
    for call in calls {
        let node = &tree.nodes[call.node];
        let dialogue = entry_of(node.dialogue);
        let outer_tool = entry_of(node.outer_tool);
        if call.is_model() {
            call.step.turn = next_turn;
            next_turn += 1;
            under[dialogue].last_model = Some(call.step.turn);
            under[outer_tool].last_model_of_any_agent = Some(call.step.turn);
            continue;
        }
        let asked_in = under[dialogue]
            .last_model
            .or(under[dialogue].own_turn)
            .or(under[outer_tool].last_model_of_any_agent);
        if let Some(turn) = asked_in {
            call.step.turn = turn;
        } else if let Some(running) = &mut under[dialogue].unasked
            && call.step.start_ns < running.end_ns
        {
            call.step.turn = running.turn;
            running.end_ns = running.end_ns.max(call.end_ns);
        } else {
            call.step.turn = next_turn;
            next_turn += 1;
            under[dialogue].unasked = Some(UnaskedTurn { turn: call.step.turn, end_ns: call.end_ns });
        }
        for at in call.spans() {
            under[entry_of(Some(at))].own_turn = Some(call.step.turn);
        }
    }
}

/// The turns so far under one span.
#[derive(Clone, Copy, Default)]
struct TurnsUnder {
    /// The turn of the last model call in the span's own dialogue.
    last_model: Option<u32>,
    /// The same, over all dialogues under the span that are not inside a further tool call.
    last_model_of_any_agent: Option<u32>,
    /// The turn of the tool call that this span is; tools that it calls share it.
    own_turn: Option<u32>,
    unasked: Option<UnaskedTurn>,
}

/// The last group of overlapping tool calls that no traced model asked for.
#[derive(Clone, Copy)]
struct UnaskedTurn {
    turn: u32,
    end_ns: u64,
}
