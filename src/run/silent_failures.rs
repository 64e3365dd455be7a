//! Adds a coding agent's calls that failed and left no record of their own.

use super::call::RecordedCall;
use super::model::{Step, StepKind};
use super::tree::Tree;
use crate::classify::{Failure, StepOutcome};
use crate::dialect::{FinishReason, Role};

/// The tries before a model call, of which it only tells the number.
pub fn add_earlier_attempts(tree: &Tree, calls: &mut Vec<RecordedCall>) {
    let attempts = |call: &RecordedCall| {
        let session = tree.nodes[call.node].labels().session.filter(|_| call.is_model());
        session.map_or(0, |session| session.earlier_attempts)
    };
    if calls.iter().all(|call| attempts(call) == 0) {
        return;
    }
    for call in std::mem::take(calls) {
        calls.extend((0..attempts(&call)).map(|_| failed_attempt(&call)));
        calls.push(call);
    }
}

fn failed_attempt(call: &RecordedCall) -> RecordedCall {
    let Step { name, agent, turn, start_ns, is_side_call, outcome, .. } = call.step.clone();
    let failure = outcome
        .failure
        .unwrap_or_else(|| Failure::new("", "tried again after an error that is not reported"));
    let outcome = StepOutcome { failure: Some(failure), ..StepOutcome::default() };
    let step = Step { name, agent, turn, start_ns, is_side_call, outcome, ..Step::default() };
    RecordedCall { role: Role::Model, ..RecordedCall::bare(step, call.node, call.origin) }
}

/// Claude Code checks a tool call before it starts it, and says nothing of one that fails the check, such as an edit
/// whose text is not in the file. It shows as a reply that stops for a tool, with no tool call before the next reply.
pub fn add_refused_tool_calls(tree: &Tree, calls: &mut Vec<RecordedCall>) {
    if calls.first().is_none_or(|call| tree.nodes[call.node].labels().session.is_none()) {
        return;
    }
    // The position of the last reply that stopped for a tool, while no tool call has followed it.
    let mut waiting: Option<usize> = None;
    for call in std::mem::take(calls) {
        if !call.is_model() {
            waiting = None;
        } else if call.is_own_model_call() && tree.nodes[call.node].outer_tool.is_none() {
            if let Some(asker) = waiting.take() {
                calls.push(refused_call(&calls[asker], call.step.start_ns));
            }
            waiting = (call.model.finish == Some(FinishReason::ToolCalls)).then_some(calls.len());
        }
        calls.push(call);
    }
}

fn refused_call(asker: &RecordedCall, start_ns: u64) -> RecordedCall {
    let failure =
        Failure::new("", "the call was turned down before it ran, as is an edit that does not apply");
    let step = Step {
        kind: StepKind::Tool,
        name: Some("unreported tool".into()),
        turn: asker.step.turn,
        start_ns,
        outcome: StepOutcome { failure: Some(failure), ..StepOutcome::default() },
        ..Step::default()
    };
    RecordedCall::bare(step, asker.node, asker.origin)
}
