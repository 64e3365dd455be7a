//! Pairs a trace that paused with the one that resumed it.
//!
//! | the later trace | is the resumption of |
//! | --- | --- |
//! | has a tool call with the id of a paused one, in the same conversation | the trace before it in that conversation |
//! | links to a trace that paused | that trace |
//! | is told to resume, as by LangGraph's `Command(resume=…)` | the trace before it in its conversation, if that paused |

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::dialect::{Control, Digest, ReplyLink, SpanDetail};
use crate::run;
use crate::store::{Record, TraceId};
use crate::text::Name;

#[derive(Default)]
struct Trace<'a> {
    start_ns: Option<u64>,
    conversation: Option<&'a Name>,
    has_paused: bool,
    paused_calls: Vec<Digest>,
    calls: Vec<Digest>,
    is_told_to_resume: bool,
    /// See [`TraceId::last_bytes`].
    links: Vec<u64>,
}

pub fn pauses_and_resumptions(group: &[Record]) -> Vec<(TraceId, TraceId)> {
    if !group.iter().any(is_pause) {
        return Vec::new();
    }
    let mut traces = BTreeMap::<TraceId, Trace>::new();
    for record in group {
        traces.entry(record.trace_id).or_default().add(record);
    }
    let mut traces: Vec<_> = traces.into_iter().filter(|(_, trace)| trace.start_ns.is_some()).collect();
    traces.sort_by_key(|(_, trace)| trace.start_ns);

    let mut pairs = Vec::new();
    let mut paused_traces = HashMap::<u64, TraceId>::default();
    // A resumption comes next in its conversation. Later on, an equal id is only a provider's that uses its ids again.
    let mut waiting = HashMap::<&Name, (TraceId, &Trace)>::default();
    for (id, trace) in &traces {
        let in_conversation = trace.conversation.and_then(|conversation| waiting.remove(conversation));
        let by_conversation =
            in_conversation.filter(|(_, paused)| trace.resumes(paused)).map(|(paused, _)| paused);
        let by_link = trace.links.iter().find_map(|link| paused_traces.get(link)).copied();
        pairs.extend(by_link.or(by_conversation).map(|paused| (paused, *id)));
        if trace.has_paused {
            paused_traces.insert(id.last_bytes(), *id);
            waiting.extend(trace.conversation.map(|conversation| (conversation, (*id, trace))));
        }
    }
    pairs
}

fn is_pause(record: &Record) -> bool {
    record.facts.labels.control == Some(Control::Pause)
}

impl<'a> Trace<'a> {
    fn add(&mut self, record: &'a Record) {
        let facts = &record.facts;
        // A second library's copy of a model call is a trace too, but no request.
        if run::makes_a_run(record) && facts.labels.reply_link != Some(ReplyLink::CopyOfCall) {
            self.start_ns =
                Some(self.start_ns.map_or(record.start_ns, |start_ns| start_ns.min(record.start_ns)));
        }
        self.conversation = self.conversation.max(facts.conversation_id.as_ref());
        self.has_paused |= is_pause(record);
        if let SpanDetail::ToolCall { call_id: Some(id), .. } = facts.detail {
            self.calls.push(id);
            self.paused_calls.extend(is_pause(record).then_some(id));
        }
        if facts.labels.reply_link == Some(ReplyLink::Resumes) {
            self.is_told_to_resume |= facts.response_id.is_none();
            self.links.extend(facts.response_id);
        }
    }

    fn resumes(&self, paused: &Self) -> bool {
        self.is_told_to_resume || paused.paused_calls.first().is_some_and(|id| self.calls.contains(id))
    }
}
