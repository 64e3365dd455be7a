//! Finds which of a prompt's records tell of the same call, and gathers what they say on one of them.
//!
//! | records | have in common |
//! | --- | --- |
//! | Claude Code's, and those of Codex's tools | an id |
//! | the others' | their time, and nothing that differs: not the name, the arguments or the tokens |

use std::sync::Arc;

use foldhash::HashMap;

use crate::classify::StepOutcome;
use crate::dialect::{Role, SessionLabels, SessionPart, SpanDetail, Tokens};
use crate::store::Record;

/// How far apart a span and its event may be.
const CLOCK_SLACK_NS: u64 = 250_000_000;
/// How many calls before a record, and how many after it, are looked at. Otherwise n calls would cost n² steps.
const NEARBY_CALLS: usize = 32;

/// Positions among a prompt's records. The first stands for the call.
pub type Recordings = Vec<usize>;

pub fn session_labels(record: &Record) -> SessionLabels {
    record.facts.labels.session.unwrap_or_default()
}

/// In order of their start, with the gaps of each call's first record filled from its others.
pub fn gather(records: &mut [Record]) -> Vec<Recordings> {
    let mut calls = match_up(records);
    add_requests(records, &mut calls);
    for call in &calls {
        for &other in &call[1..] {
            let other = records[other].clone();
            fill_from(&mut records[call[0]], &other);
        }
    }
    calls.sort_by_key(|call| (records[call[0]].start_ns, call[0]));
    calls
}

fn match_up(records: &[Record]) -> Vec<Recordings> {
    let is_detail = |record: &Record| session_labels(record).part == SessionPart::Detail;
    let is_of_a_call = |record: &Record| {
        record.facts.labels.role.is_step() && session_labels(record).part != SessionPart::Request
    };
    let mut in_order: Vec<usize> = (0..records.len()).filter(|&at| is_of_a_call(&records[at])).collect();
    // Spans go first, so that they stand for their calls, and so that `calls` starts with the spans in order.
    in_order.sort_by_key(|&at| (is_detail(&records[at]), records[at].is_log, records[at].start_ns, at));

    let mut calls: Vec<Recordings> = Vec::new();
    let mut spans = 0;
    let mut by_id = HashMap::<(Role, u64), Vec<usize>>::default();
    for at in in_order {
        let record = &records[at];
        let id = id_of(record).map(|id| (record.facts.labels.role, id));
        // Some providers use an id again, so a call takes at most one span and one event, besides details.
        let has_one_of_its_signal = |call: &Recordings| {
            !is_detail(record) && call.iter().any(|&other| records[other].is_log == record.is_log)
        };
        let with_id = id.and_then(|id| by_id.get(&id)).map_or(&[][..], Vec::as_slice);
        let same_id = with_id
            .iter()
            .rev()
            .take(NEARBY_CALLS)
            .copied()
            .filter(|&call| !has_one_of_its_signal(&calls[call]));
        let next = calls[..spans].partition_point(|call| records[call[0]].start_ns < record.start_ns);
        let alike = (next.saturating_sub(NEARBY_CALLS)..spans.min(next + NEARBY_CALLS)).filter(|&call| {
            !has_one_of_its_signal(&calls[call]) && may_be_one_call(&records[calls[call][0]], record)
        });
        let distance = |call: &usize| records[calls[*call][0]].end_ns.abs_diff(record.end_ns);
        if let Some(call) = same_id.min_by_key(distance).or_else(|| alike.min_by_key(distance)) {
            calls[call].push(at);
        } else if !is_detail(record) || (id.is_some() && record.facts.labels.role == Role::Tool) {
            // A tool call that was not allowed has only its detail.
            if let Some(id) = id {
                by_id.entry(id).or_default().push(calls.len());
            }
            spans += usize::from(!record.is_log && !is_detail(record));
            calls.push(vec![at]);
        }
    }
    calls
}

fn id_of(record: &Record) -> Option<u64> {
    match record.facts.detail {
        SpanDetail::ToolCall { call_id, .. } => call_id.map(|id| id.0.into()),
        _ => record.facts.response_id,
    }
}

fn may_be_one_call(span: &Record, other: &Record) -> bool {
    fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
        a.zip(b).is_some_and(|(a, b)| a != b)
    }
    let (own, others) = (&span.facts.labels, &other.facts.labels);
    if own.role != others.role || (id_of(span).is_some() && id_of(other).is_some()) {
        return false;
    }
    if session_labels(other).part == SessionPart::Detail {
        return other.parent_id == Some(span.span_id);
    }
    let overlaps = other.start_ns <= span.end_ns.saturating_add(CLOCK_SLACK_NS)
        && span.start_ns <= other.end_ns.saturating_add(CLOCK_SLACK_NS);
    match (span.facts.detail, other.facts.detail) {
        (SpanDetail::ToolCall { arguments, .. }, SpanDetail::ToolCall { arguments: other_arguments, .. }) => {
            // Gemini CLI logs the calls of one reply when the last of them is done.
            let is_in_same_batch = span.parent_id.is_some() && span.parent_id == other.parent_id;
            (overlaps || is_in_same_batch) && own.tool == others.tool && !differ(arguments, other_arguments)
        }
        _ => {
            overlaps
                && own.outcome.failure.is_some() == others.outcome.failure.is_some()
                && !differ(own.model.as_ref(), others.model.as_ref())
                && !differ(span.facts.tokens.input, other.facts.tokens.input)
        }
    }
}

/// A request goes with the call whose span it was logged in, or else with the next call to end.
fn add_requests(records: &[Record], calls: &mut [Recordings]) {
    let end_of = |call: &Recordings| call.iter().map(|&at| records[at].end_ns).min().unwrap_or_default();
    let mut models: Vec<(u64, usize)> = (calls.iter().enumerate())
        .filter(|(_, call)| records[call[0]].facts.labels.role == Role::Model)
        .map(|(at, call)| (end_of(call), at))
        .collect();
    models.sort_unstable();
    for (at, request) in records.iter().enumerate() {
        if session_labels(request).part != SessionPart::Request {
            continue;
        }
        let next = models.partition_point(|(end_ns, _)| *end_ns < request.end_ns);
        let nearby =
            || models[next..].iter().take(NEARBY_CALLS).map(|(_, call)| (*call, &records[calls[*call][0]]));
        let by_span = nearby().find(|(_, call)| Some(call.span_id) == request.parent_id);
        let has_its_model = |call: &Record| {
            call.facts
                .labels
                .model
                .as_ref()
                .is_none_or(|model| request.facts.labels.model.as_ref() == Some(model))
        };
        if let Some((call, _)) = by_span.or_else(|| nearby().find(|(_, call)| has_its_model(call))) {
            calls[call].push(at);
        }
    }
}

fn fill_from(call: &mut Record, other: &Record) {
    let (others, its_session) = (&other.facts.labels, session_labels(other));
    let is_event = other.is_log && !matches!(its_session.part, SessionPart::Detail | SessionPart::Request);
    // A tool's span includes the wait for the user's consent, and a model's the tries that failed.
    if is_event && other.start_ns < other.end_ns {
        (call.start_ns, call.end_ns) = (other.start_ns, other.end_ns);
    }
    if its_session.part == SessionPart::Request {
        call.start_ns = call.start_ns.min(other.start_ns);
    }
    // Gemini CLI's span lacks the cached and the reasoning tokens.
    call.facts.tokens = either(other.facts.tokens, call.facts.tokens);
    if let (
        SpanDetail::ToolCall { arguments, result, .. },
        SpanDetail::ToolCall { arguments: other_arguments, result: other_result, .. },
    ) = (&mut call.facts.detail, other.facts.detail)
    {
        *arguments = other_arguments.or(*arguments);
        *result = result.or(other_result);
    }

    let labels = Arc::make_mut(&mut call.facts.labels);
    labels.model = labels.model.take().or_else(|| others.model.clone());
    if is_event {
        labels.tool = others.tool.clone().or(labels.tool.take());
    }
    // A rejected call is also logged as failed, and a command that failed also as a success.
    let weight = |outcome: &StepOutcome| {
        (outcome.is_rejected_by_user, outcome.failure.is_some(), outcome.shape.is_some())
    };
    let (own_weight, other_weight) = (weight(&labels.outcome), weight(&others.outcome));
    if other_weight > own_weight || (other_weight == own_weight && is_event) {
        labels.outcome = others.outcome.clone();
    }
    if let Some(session) = &mut labels.session {
        session.is_side_call = if is_event { its_session.is_side_call } else { session.is_side_call };
        session.ends_the_work |= its_session.ends_the_work;
        session.earlier_attempts = session.earlier_attempts.max(its_session.earlier_attempts);
    }
}

fn either(first: Tokens, second: Tokens) -> Tokens {
    Tokens {
        input: first.input.or(second.input),
        output: first.output.or(second.output),
        cache_read: first.cache_read.or(second.cache_read),
        cache_write: first.cache_write.or(second.cache_write),
        reasoning: first.reasoning.or(second.reasoning),
        nano_usd: first.nano_usd.or(second.nano_usd),
    }
}
