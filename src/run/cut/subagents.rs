//! Codex gives each subagent a session of its own. Here its work becomes part of the prompt that started it.

use std::sync::Arc;

use foldhash::HashMap;

use super::calls::session_labels;
use crate::dialect::{Role, SessionPart, trace_of_events};
use crate::store::{Record, SpanId, TraceId};
use crate::text::Name;

/// Subagents may start subagents. A broken sender may make two each other's.
const MAX_DEPTH: usize = 8;

pub struct Subagents<'a> {
    /// By each one's session: the session that started it, and when.
    starts: HashMap<&'a Name, (&'a Name, u64)>,
}

impl<'a> Subagents<'a> {
    pub fn of(group: &'a [Record]) -> Self {
        let spawns = group.iter().filter(|record| session_labels(record).part == SessionPart::Spawn);
        let by_trace: HashMap<TraceId, (&Name, u64)> = spawns
            .filter_map(|spawn| {
                Some((spawn.trace_id, (spawn.facts.conversation_id.as_ref()?, spawn.start_ns)))
            })
            .collect();
        let mut starts = HashMap::default();
        if !by_trace.is_empty() {
            let mut sessions: Vec<&Name> =
                group.iter().filter_map(|it| it.facts.conversation_id.as_ref()).collect();
            sessions.sort_unstable();
            sessions.dedup();
            let start_of = |id: &'a Name| Some((id, *by_trace.get(&TraceId(trace_of_events(id, None)))?));
            starts.extend(sessions.into_iter().filter_map(start_of));
        }
        Self { starts }
    }

    /// The session in which the user spoke.
    pub fn main_session(&self, session: &'a Name) -> &'a Name {
        let above = std::iter::successors(Some(session), |id| Some(self.starts.get(id)?.0));
        above.take(MAX_DEPTH).last().unwrap_or(session)
    }

    pub fn has(&self, record: &Record) -> bool {
        record.facts.conversation_id.as_ref().is_some_and(|id| self.starts.contains_key(id))
    }

    /// Puts a prompt's records of subagents under the tool calls that started them.
    pub fn nest(&self, records: &mut [Record]) {
        if self.starts.is_empty() {
            return;
        }
        let tools = records.iter().filter(|record| record.facts.labels.role == Role::Tool);
        let mut tools: Vec<(&Option<Name>, u64, SpanId)> =
            tools.map(|tool| (&tool.facts.conversation_id, tool.end_ns, tool.span_id)).collect();
        tools.sort_unstable();
        // The call that starts one is the first of its session to end afterwards.
        let starter_of = |record: &Record| {
            let (session, at_ns) = self.starts.get(record.facts.conversation_id.as_ref()?)?;
            let next =
                tools.partition_point(|(id, end_ns, _)| (id.as_ref(), end_ns) < (Some(*session), at_ns));
            Some(tools.get(next).filter(|(id, ..)| id.as_ref() == Some(*session)).map(|(.., id)| *id))
        };
        let starters: Vec<_> = records.iter().map(starter_of).collect();
        for (record, starter) in records.iter_mut().zip(starters) {
            let Some(starter) = starter else { continue };
            record.parent_id = starter.or(record.parent_id);
            if let Some(session) = &mut Arc::make_mut(&mut record.facts.labels).session {
                session.is_side_call = true;
                if session.part == SessionPart::Prompt {
                    session.part = SessionPart::Aside;
                }
            }
        }
    }
}
