//! Shares a coding agent's records out among the prompts of their session.
//!
//! A record goes with the prompt whose trace it is in. Many are in none, or in one of their own. Of those, a call goes
//! with the last prompt before it, and bookkeeping with the nearest, since a resumed session starts with some.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::nearest::nearest;
use super::prompt::{self, part_of};
use super::subagents::Subagents;
use crate::dialect::{Role, SessionLabels, SessionPart, trace_of_events};
use crate::run::tree::drop_repeats;
use crate::store::{CutFrom, Record, SpanId, TraceId};
use crate::text::Name;

/// While an agent works, a reply is followed at once by a tool or the next model call.
const SILENCE_AFTER_ANSWER_NS: u64 = 1_000_000_000;
/// A span may start a little before the event that it belongs with.
const CLOCK_SLACK_NS: u64 = 5_000_000;

/// The records of one prompt.
struct Work<'a> {
    /// The record that gives the run its id: the prompt's event, else its span, else the first call.
    anchor: &'a Record,
    /// Up to the end of its last call.
    time_ns: Range<u64>,
    records: Vec<&'a Record>,
}

/// `None` if the group has no record of a coding agent.
pub fn cut(group: &[Record]) -> Option<Vec<Record>> {
    if group.iter().all(|record| record.facts.labels.session.is_none()) {
        return None;
    }
    let subagents = Subagents::of(group);
    let (sessions, mut others) = by_session(group, &subagents);
    let foreign_spans = others.iter().map(|record| (record.trace_id, record.span_id)).collect();
    let mut all = Vec::with_capacity(group.len());
    let mut hosts = HashMap::<(TraceId, SpanId), SpanId>::default();
    for ((conversation, _), records) in sessions {
        let events_trace = conversation.map(|id| TraceId(trace_of_events(id, None)));
        let is_for_a_title = only_writes_a_title(&records);
        let works = by_prompt(records, &subagents);
        for (position, work) in works.iter().enumerate() {
            let stored_in = work.anchor.trace_id;
            let is_shared = Some(stored_in) == events_trace;
            let trace_id = if is_shared { stored_in.part(work.anchor.start_ns) } else { stored_in };
            let moved = |record: &&Record| moved_to(trace_id, stored_in, record);
            let mut records: Vec<Record> = work.records.iter().map(moved).collect();
            subagents.nest(&mut records);
            for record in &mut records {
                record.facts.conversation_id = conversation.cloned();
                if is_for_a_title {
                    name_as_title_writer(record);
                }
            }
            let shown_as = prompt::arrange(&mut records, position + 1 < works.len(), &foreign_spans);
            hosts.extend(shown_as.into_iter().map(|(span, host)| ((trace_id, span), host)));
            all.extend(records);
        }
    }
    // Such as an MCP server's span, under a span that only adds to a tool call.
    for record in &mut others {
        record.parent_id =
            record.parent_id.map(|id| hosts.get(&(record.trace_id, id)).copied().unwrap_or(id));
    }
    all.extend(others);
    Some(all)
}

/// A session's id or, where it has none, its trace.
type SessionKey<'a> = (Option<&'a Name>, Option<TraceId>);

/// Each session's records, and those of other senders. Most of Codex's spans say nothing at all, so a record belongs
/// to a session also by being in one of its traces, and from the same service.
fn by_session<'a>(
    group: &'a [Record],
    subagents: &Subagents<'a>,
) -> (BTreeMap<SessionKey<'a>, Vec<&'a Record>>, Vec<Record>) {
    let mut sessions_of_traces = HashMap::<(TraceId, &Option<Name>), Option<&Name>>::default();
    for record in group.iter().filter(|record| record.facts.labels.session.is_some()) {
        let known = sessions_of_traces.entry((record.trace_id, &record.facts.labels.service)).or_default();
        *known = record.facts.conversation_id.as_ref().max(*known);
    }
    let mut sessions = BTreeMap::<SessionKey, Vec<&Record>>::new();
    let mut others = Vec::new();
    for record in group {
        let labels = &record.facts.labels;
        let is_agents = labels.session.is_some() || (labels.role == Role::Other && !record.is_log);
        match sessions_of_traces.get(&(record.trace_id, &labels.service)).filter(|_| is_agents) {
            Some(of_trace) => {
                let id =
                    record.facts.conversation_id.as_ref().or(*of_trace).map(|id| subagents.main_session(id));
                sessions.entry((id, id.is_none().then_some(record.trace_id))).or_default().push(record);
            }
            None => others.push(record.clone()),
        }
    }
    (sessions, others)
}

/// Nothing ties such a session to the user's. It holds the user's words, so it stays a run that `delete` can find.
fn only_writes_a_title(records: &[&Record]) -> bool {
    let prompts: HashSet<_> = records
        .iter()
        .filter(|it| it.is_log && part_of(it) == SessionPart::Prompt)
        .map(|it| it.span_id)
        .collect();
    records.iter().any(|record| part_of(record) == SessionPart::Aside && prompt::is_side_call(record))
        && records.iter().all(|record| record.facts.labels.role != Role::Tool)
        && prompts.len() <= 1
}

/// In order of time.
fn by_prompt<'a>(mut records: Vec<&'a Record>, subagents: &Subagents) -> Vec<Work<'a>> {
    drop_repeats(&mut records);
    records.sort_by_key(|record| (record.start_ns, record.span_id));
    let (prompts, rest): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|it| part_of(it) == SessionPart::Prompt && !subagents.has(it));
    let (asides, calls): (Vec<_>, Vec<_>) =
        rest.into_iter().partition(|it| part_of(it) == SessionPart::Aside);

    let mut works = of_prompts(&prompts);
    let by_trace = by_own_trace(&works);
    let mut before_any_prompt = Vec::new();
    for call in calls {
        let by_time =
            works.partition_point(|work| work.time_ns.start <= call.start_ns.saturating_add(CLOCK_SLACK_NS));
        match by_trace.get(&call.trace_id).copied().flatten().or(by_time.checked_sub(1)) {
            Some(at) => works[at].add_call(call),
            // An agent may ask a model something as it starts.
            None if !works.is_empty() && prompt::is_side_call(call) => works[0].add_call(call),
            None => before_any_prompt.push(call),
        }
    }
    works.splice(..0, without_prompts(before_any_prompt));

    let Some(first_aside) = asides.first() else { return works };
    if works.is_empty() {
        works.push(Work::new(first_aside));
    }
    let by_trace = by_own_trace(&works);
    let times: Vec<_> = works.iter().map(|work| work.time_ns.clone()).collect();
    for aside in asides {
        let at = by_trace.get(&aside.trace_id).copied().flatten();
        works[at.unwrap_or_else(|| nearest(&times, aside.start_ns))].records.push(aside);
    }
    works
}

/// A prompt's event is logged while its span lasts.
fn of_prompts<'a>(prompts: &[&'a Record]) -> Vec<Work<'a>> {
    let mut works: Vec<Work> = Vec::new();
    for &prompt in prompts {
        let is_same = |work: &&mut Work| {
            let [other] = work.records[..] else { return false };
            let is_near = prompt.start_ns <= other.end_ns.saturating_add(CLOCK_SLACK_NS);
            other.is_log != prompt.is_log && is_near
        };
        match works.last_mut().filter(is_same) {
            Some(work) => {
                work.anchor = if prompt.is_log { prompt } else { work.anchor };
                work.add_call(prompt);
            }
            None => works.push(Work { records: vec![prompt], ..Work::new(prompt) }),
        }
    }
    works
}

/// For each trace that holds a prompt, which one; `None` if it holds several.
fn by_own_trace(works: &[Work]) -> HashMap<TraceId, Option<usize>> {
    let mut by_trace = HashMap::default();
    for (at, work) in works.iter().enumerate() {
        by_trace.entry(work.anchor.trace_id).and_modify(|only| *only = None).or_insert(Some(at));
    }
    by_trace
}

/// Gemini CLI has no span for a prompt unless it has a terminal. A silence after a reply then ends the work.
fn without_prompts(calls: Vec<&Record>) -> Vec<Work<'_>> {
    let is_answer = |call: &Record| {
        let labels = &call.facts.labels;
        labels.role == Role::Model && labels.outcome.failure.is_none() && part_of(call) == SessionPart::Call
    };
    let mut works: Vec<Work> = Vec::new();
    for call in calls {
        let is_over = |work: &Work| {
            call.facts.labels.role == Role::Model
                && call.start_ns.saturating_sub(work.time_ns.end) > SILENCE_AFTER_ANSWER_NS
                && work.records.last().is_some_and(|last| is_answer(last))
        };
        match works.last_mut().filter(|work| !is_over(work)) {
            Some(work) => work.add_call(call),
            None => works.push(Work { records: vec![call], ..Work::new(call) }),
        }
    }
    works
}

impl<'a> Work<'a> {
    fn new(anchor: &'a Record) -> Self {
        Self { anchor, time_ns: anchor.start_ns..anchor.end_ns, records: Vec::new() }
    }

    fn add_call(&mut self, call: &'a Record) {
        self.time_ns.end = self.time_ns.end.max(call.end_ns);
        self.records.push(call);
    }
}

fn moved_to(trace_id: TraceId, home: TraceId, record: &Record) -> Record {
    let is_work = !matches!(part_of(record), SessionPart::Aside | SessionPart::Spawn);
    let names_its_trace = is_work && (!record.is_log || record.parent_id.is_some());
    let cut_from = CutFrom { stored_in: record.trace_id, names_its_trace, home: home.key(), latest_ns: None };
    let mut copy = Record { trace_id, cut_from: Some(Box::new(cut_from)), ..record.clone() };
    if copy.facts.labels.session.is_none() {
        Arc::make_mut(&mut copy.facts.labels).session = Some(SessionLabels::default());
    }
    copy
}

/// As an agent of its own, it stays out of the real agent's means and rates.
fn name_as_title_writer(record: &mut Record) {
    let labels = Arc::make_mut(&mut record.facts.labels);
    let agent = labels.resource_agent.as_ref().or(labels.service.as_ref());
    labels.resource_agent = agent.map(|agent| format!("{agent}-title").into());
}
