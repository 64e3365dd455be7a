//! Whether a run that called no tool had no need of one.

use super::call::RecordedCall;
use super::model::StepKind;
use super::top_spans::TopSpans;
use crate::dialect::Labels;

/// True if the user only greeted, thanked or said goodbye, or if the last reply asks the user for something.
pub fn needs_no_tool(top: &TopSpans, calls: &[RecordedCall]) -> bool {
    if calls.iter().any(|call| call.step.kind == StepKind::Tool) {
        return false;
    }
    let first_call = calls.iter().find(|call| call.is_model());
    let last_call = calls.iter().rfind(|call| call.is_model());
    let tree = top.tree;
    let logs_in = |at| tree.logs_in(at).iter().map(|log| &*log.facts.labels);

    // Where each message is a log record of its own, the earlier ones are the conversation's history.
    let is_small_talk = |at: usize| {
        let last_message = logs_in(at).rfind(|labels| labels.shows_input);
        tree.nodes[at].labels().small_talk || last_message.is_some_and(|labels| labels.small_talk)
    };
    let asks_user =
        |at: usize| tree.nodes[at].labels().asks_user || logs_in(at).any(|labels: &Labels| labels.asks_user);
    top.spans.first().copied().is_some_and(is_small_talk)
        || first_call.is_some_and(|call| call.spans().any(is_small_talk))
        || top.spans.last().copied().is_some_and(asks_user)
        || last_call.is_some_and(|call| call.spans().any(asks_user))
}
