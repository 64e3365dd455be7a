//! Counts the tool calls that the models' messages show and the spans do not. An edit could leave out just the spans
//! that make a finding, and so look like a fix.
//!
//! | what is left out | what still shows the call |
//! | --- | --- |
//! | the tool's span | the reply that asks for it, or at least that reply's finish reason |
//! | the asking model call's span too | its result in a later prompt |

use foldhash::HashSet;

use super::call::RecordedCall;
use super::model::Totals;
use super::recover::{RequestedCall, exchange, pair_with_spans, requests};
use super::top_spans::TopSpans;
use crate::dialect::{Control, FinishReason, ToolAnswer};

/// Only for an execution's run: it decodes the calls and results of every message, and only the gate asks.
pub fn note(totals: &mut Totals, top: &TopSpans, calls: &[RecordedCall]) {
    if top.runner.is_none() {
        return;
    }
    let mut requests = requests(top.tree, calls);
    pair_with_spans(&mut requests, calls);
    let models = calls.iter().filter(|call| call.is_model());
    let mut answers: Vec<ToolAnswer> = models.flat_map(|call| exchange(top.tree, call).answers).collect();
    answers.retain(|answer| answer.tool.as_deref().and_then(Control::of_tool).is_none());

    let mut without_step = answers_to_no_request(&answers, &requests, calls);
    let mut without_span = 0;
    // A final answer or a handoff is often asked for as a call, and gets no span.
    for request in requests.iter().filter(|request| request.asked.control().is_none()) {
        let waits_for_approval = totals.paused && request.next.is_none();
        match request.span {
            Some(at) if calls[at].step.span_id.is_none() => without_span += 1,
            None if !waits_for_approval => without_step += 1,
            _ => {}
        }
    }
    // Where the replies are hidden, these two signs are left. They can show the same calls, so they are not added up.
    let steps = calls.iter().filter(|call| !call.is_model()).count();
    let spare_answers = answers.len().saturating_sub(steps);
    let empty_turns = if totals.paused { 0 } else { turns_without_their_call(calls) };

    totals.telemetry.calls_without_step = without_step.max(spare_answers).max(empty_turns) as u32;
    totals.telemetry.calls_without_span = without_span;
}

/// The results whose id is that of no request and no span. 0 unless every request shows, with its id.
fn answers_to_no_request(
    answers: &[ToolAnswer],
    requests: &[RequestedCall],
    calls: &[RecordedCall],
) -> usize {
    let hides_reply =
        |call: &RecordedCall| call.is_model() && !call.has_failed() && call.model.requests.is_none();
    if calls.iter().any(hides_reply) || requests.iter().any(|request| request.asked.call_id.is_none()) {
        return 0;
    }
    let mut known: HashSet<_> = requests.iter().filter_map(|request| request.asked.call_id).collect();
    known.extend(calls.iter().filter_map(|call| call.call_id));
    let unknown: HashSet<_> =
        answers.iter().filter_map(|answer| answer.call_id).filter(|id| !known.contains(id)).collect();
    unknown.len()
}

/// The hidden replies that stopped in order to call a tool, and whose turn has no tool call.
fn turns_without_their_call(calls: &[RecordedCall]) -> usize {
    let turns_with_a_call: HashSet<u32> =
        calls.iter().filter(|call| !call.is_model()).map(|call| call.step.turn).collect();
    let asks_unseen = |call: &&RecordedCall| {
        call.model.finish == Some(FinishReason::ToolCalls) && call.model.requests.is_none()
    };
    calls.iter().filter(asks_unseen).filter(|call| !turns_with_a_call.contains(&call.step.turn)).count()
}
