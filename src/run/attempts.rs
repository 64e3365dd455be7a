//! Adds the tries of a model call that failed and have no record, of which the call only tells the number.

use super::call::RecordedCall;
use super::model::Step;
use super::tree::Tree;
use crate::classify::{Failure, StepOutcome};
use crate::dialect::Role;

pub fn add_earlier(tree: &Tree, calls: &mut Vec<RecordedCall>) {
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
