//! Makes an ordinary trace of one prompt's records.
//!
//! ```text
//! as sent                                        as arranged
//! span   interaction                             interaction                 the agent
//! span     tool                                    tool (failed)             a step, with all that is known of it
//! span       tool.execution (failed)                 · tool.execution        these only add texts
//! event    tool_result                               · tool_result
//! event    api_request                             api_request               a step, although it is no span
//! ```

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::calls::{self, Recordings, session_labels};
use crate::classify::{Failure, ResultShape, StepOutcome};
use crate::dialect::{FinishReason, Labels, Role, SessionPart};
use crate::store::{Record, SpanId, TraceId};

/// How far up a call's tool call is sought. Codex nests its spans about twenty deep.
const MAX_DEPTH: usize = 64;
/// An event gives its duration, and so its start, in whole milliseconds.
const ROUNDING_NS: u64 = 1_000_000;
/// The parent of a call whose prompt never came, so that its run is partial.
const MISSING_PROMPT: SpanId = SpanId(u64::MAX);

pub fn part_of(record: &Record) -> SessionPart {
    session_labels(record).part
}

pub fn is_side_call(record: &Record) -> bool {
    session_labels(record).is_side_call
}

/// Gives, for each span that is no longer shown, the one that stands for it. `foreign_spans` are those of other senders.
pub fn arrange(
    records: &mut [Record],
    has_later_prompt: bool,
    foreign_spans: &HashSet<(TraceId, SpanId)>,
) -> HashMap<SpanId, SpanId> {
    let sent_parents = SentParents::of(records);
    let mut calls = calls::gather(records);
    count_attempts_once(records, &calls);
    drop_scripts(records, &mut calls);
    settle_side_calls(records, &calls);
    note_interruption(records, &calls);
    let root = make_root(records, &calls, has_later_prompt);
    let root_id = root.map(|root| records[root].span_id);

    let mut hosts = HashMap::default();
    for call in &calls {
        hosts.extend(call.iter().map(|&at| (records[at].span_id, records[call[0]].span_id)));
    }
    let tools: HashSet<SpanId> = calls
        .iter()
        .map(|call| &records[call[0]])
        .filter(|it| it.facts.labels.role == Role::Tool)
        .map(|it| it.span_id)
        .collect();
    for (at, record) in records.iter_mut().enumerate() {
        let id = record.span_id;
        record.parent_id = if Some(at) == root {
            let is_foreign = |parent: &SpanId| foreign_spans.contains(&(record.trace_id, *parent));
            sent_parents.above(id).find(is_foreign)
        } else if hosts.get(&id) == Some(&id) {
            // A subagent's calls lie under the tool call that started it.
            let mut above = sent_parents.above(id).filter_map(|above| hosts.get(&above).copied());
            let tool = above.find(|host| *host != id && tools.contains(host));
            let is_whole = !record.is_log && sent_parents.reaches_a_root(id);
            tool.or(root_id).or((!is_whole).then_some(MISSING_PROMPT))
        } else {
            if record.facts.labels.role != Role::Other {
                labels_of(record).role = Role::Other;
            }
            hosts.get(&id).copied().or(root_id)
        };
    }
    let hidden = records.iter().filter(|record| !record.is_log && record.facts.labels.role == Role::Other);
    hidden.filter_map(|record| Some((record.span_id, record.parent_id?))).collect()
}

fn labels_of(record: &mut Record) -> &mut Labels {
    Arc::make_mut(&mut record.facts.labels)
}

struct SentParents(HashMap<SpanId, Option<SpanId>>);

impl SentParents {
    fn of(records: &[Record]) -> Self {
        Self(records.iter().map(|record| (record.span_id, record.parent_id)).collect())
    }

    /// From its parent upwards. The last may be a span that is not here.
    fn above(&self, id: SpanId) -> impl Iterator<Item = SpanId> {
        std::iter::successors(Some(id), |id| *self.0.get(id)?).skip(1).take(MAX_DEPTH)
    }

    fn reaches_a_root(&self, id: SpanId) -> bool {
        self.0.get(&self.above(id).last().unwrap_or(id)) == Some(&None)
    }
}

/// Codex's span around a request counts the tries that failed, and each of them also has an event in that span.
fn count_attempts_once(records: &mut [Record], calls: &[Recordings]) {
    let mut own_calls_in = HashMap::<SpanId, u8>::default();
    for call in calls.iter().map(|call| &records[call[0]]) {
        if call.is_log
            && call.facts.labels.outcome.failure.is_some()
            && let Some(span) = call.parent_id
        {
            let count = own_calls_in.entry(span).or_default();
            *count = count.saturating_add(1);
        }
    }
    for call in calls {
        let call = &mut records[call[0]];
        if let Some(&own_calls) = own_calls_in.get(&call.span_id)
            && let Some(session) = &mut labels_of(call).session
        {
            session.earlier_attempts = session.earlier_attempts.saturating_sub(own_calls);
        }
    }
}

/// A script is no call beside the calls that it makes, unless it failed by itself.
fn drop_scripts(records: &[Record], calls: &mut Vec<Recordings>) {
    let has_failed = |record: &Record| record.facts.labels.outcome.failure.is_some();
    let in_scripts: Vec<&Record> = calls
        .iter()
        .map(|call| &records[call[0]])
        .filter(|it| part_of(it) == SessionPart::CallInScript)
        .collect();
    calls.retain(|call| {
        let script = &records[call[0]];
        if part_of(script) != SessionPart::Script {
            return true;
        }
        let first =
            in_scripts.partition_point(|inner| inner.start_ns.saturating_add(ROUNDING_NS) < script.start_ns);
        let mut inner =
            in_scripts[first..].iter().take_while(|inner| inner.start_ns <= script.end_ns).peekable();
        inner.peek().is_none()
            || (has_failed(script)
                && !inner.any(|inner| has_failed(inner) || inner.facts.labels.outcome.is_rejected_by_user))
    });
}

/// If tools ran but every model call seems a side call, the agent has renamed its main calls. Then none is a side call.
fn settle_side_calls(records: &mut [Record], calls: &[Recordings]) {
    let has_own_call = |call: &Recordings| {
        records[call[0]].facts.labels.role == Role::Model && !is_side_call(&records[call[0]])
    };
    if calls.iter().any(has_own_call)
        || calls.iter().all(|call| records[call[0]].facts.labels.role == Role::Model)
    {
        return;
    }
    for call in calls {
        if let Some(session) = &mut labels_of(&mut records[call[0]]).session {
            session.is_side_call = false;
        }
    }
}

/// Esc ends the prompt's span, and then kills the command that runs. Claude Code logs that as the command's failure.
fn note_interruption(records: &mut [Record], calls: &[Recordings]) {
    let is_whole_prompt =
        |it: &&Record| part_of(it) == SessionPart::Prompt && session_labels(it).ends_the_work;
    let Some(prompt) = records.iter().find(is_whole_prompt) else { return };
    let (ended_ns, is_headless) = (prompt.end_ns, session_labels(prompt).is_headless);
    let Some(last) = calls.last().map(|call| &mut records[call[0]]) else { return };
    let labels = &last.facts.labels;
    if !is_headless && labels.role == Role::Tool && labels.outcome.failure.is_some() && last.end_ns > ended_ns
    {
        labels_of(last).outcome = StepOutcome { is_rejected_by_user: true, ..ResultShape::Value.into() };
    }
}

/// The position of the record that stands for the agent. It gets the end of the work, and how that went.
fn make_root(records: &mut [Record], calls: &[Recordings], has_later_prompt: bool) -> Option<usize> {
    let prompts: Vec<usize> =
        (0..records.len()).filter(|&at| part_of(&records[at]) == SessionPart::Prompt).collect();
    let root = prompts.iter().copied().min_by_key(|&at| records[at].is_log)?;
    let is_headless = prompts.iter().any(|&at| session_labels(&records[at]).is_headless);
    // A command such as `/clear` is a prompt too.
    if calls.is_empty() && !is_headless && records[root].facts.labels.outcome.failure.is_none() {
        return None;
    }
    let own_calls = || calls.iter().filter(|call| !is_side_call(&records[call[0]]));
    let end_ns = own_calls().map(|call| records[call[0]].end_ns).max();
    let last = own_calls().next_back();
    let has_ended = has_later_prompt || last.is_some_and(|last| ends_the_work(records, last));
    let failure = match last.map(|last| &records[last[0]].facts.labels) {
        Some(last) if last.role == Role::Model => last.outcome.failure.clone(),
        _ if is_headless && !session_labels(&records[root]).ends_the_work => {
            Some(Failure::new("", "it ended without an answer"))
        }
        _ => None,
    };
    let model = records[root].facts.labels.model.clone();
    let small_talk = prompts.iter().any(|&at| records[at].facts.labels.small_talk);
    let last_reply = own_calls().rfind(|call| records[call[0]].facts.labels.role == Role::Model);
    let last_reply = last_reply.filter(|reply| Some(*reply) != last).cloned().unwrap_or_default();

    // Words before a tool call are no answer, but Claude Code logs them as it logs one.
    for at in last_reply {
        let outcome = &mut labels_of(&mut records[at]).outcome;
        *outcome = StepOutcome { failure: outcome.failure.take(), ..StepOutcome::default() };
    }
    for call in calls {
        let labels = labels_of(&mut records[call[0]]);
        if labels.role == Role::Model && labels.model.is_none() {
            labels.model = model.clone();
        }
    }
    let agent = &mut records[root];
    agent.end_ns = agent.end_ns.max(end_ns.unwrap_or(0));
    let labels = labels_of(agent);
    labels.small_talk = small_talk;
    labels.outcome.failure = failure.or(labels.outcome.failure.take());
    if let Some(session) = &mut labels.session {
        session.ends_the_work |= has_ended;
    }
    Some(root)
}

/// Whether the agent does nothing more after this call: it failed for good, or the model answered and asked for no tool.
fn ends_the_work(records: &[Record], call: &Recordings) -> bool {
    let is_answer = |labels: &Labels| labels.finish == Some(FinishReason::Done) && labels.requests == Some(0);
    session_labels(&records[call[0]]).ends_the_work
        || call.iter().any(|&at| is_answer(&records[at].facts.labels))
}
