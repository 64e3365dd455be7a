//! Whether a run that called no tool had no need of one.

use super::call::RecordedCall;
use super::model::StepKind;
use super::top_spans::TopSpans;

/// True if the user only greeted, thanked or said goodbye, or if the last reply asks the user for something.
pub fn needs_no_tool(top: &TopSpans, calls: &[RecordedCall]) -> bool {
    if calls.iter().any(|call| call.step.kind == StepKind::Tool) {
        return false;
    }
    // People ask a coding agent plain questions too.
    if top.nodes().any(|node| node.labels().session.is_some()) {
        return true;
    }
    let first_call = calls.iter().find(|call| call.is_own_model_call());
    // Where each message is a log record of its own, the earlier ones are the conversation's history.
    let is_small_talk = |at: usize| {
        let last_message = top.tree.logs_in(at).iter().rfind(|log| log.facts.labels.shows_input);
        top.tree.nodes[at].labels().small_talk || last_message.is_some_and(|log| log.facts.labels.small_talk)
    };
    top.spans.first().copied().is_some_and(is_small_talk)
        || first_call.is_some_and(|call| call.spans().any(is_small_talk))
        || asks_user(top, calls)
}

/// Whether the last reply asks the user for something.
pub fn asks_user(top: &TopSpans, calls: &[RecordedCall]) -> bool {
    let asks = |at: usize| {
        top.tree.nodes[at].labels().asks_user
            || top.tree.logs_in(at).iter().any(|log| log.facts.labels.asks_user)
    };
    let last_call = calls.iter().rfind(|call| call.is_own_model_call());
    top.spans.last().copied().is_some_and(asks) || last_call.is_some_and(|call| call.spans().any(asks))
}
