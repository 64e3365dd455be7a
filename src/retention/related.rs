//! What goes with some runs, beyond their own traces. Here run A is deleted, the last of user u7, and run B stays:
//!
//! ```text
//! trace C   POST /feedback, of u7                  goes: it is no run, and its user has none left
//! trace D   evaluation of A                        goes: it is no run, and judges only A
//! trace E   grader ─ evaluations of A and of B     loses the evaluation of A
//! trace F   POST /feedback, of u7, judges B        stays, or B would lose a score
//! ```

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::records::SingleRecords;
use crate::dialect::{DigestKey, Role};
use crate::query::Filter;
use crate::run::Run;
use crate::store::{Evaluated, Projection, Record, SpanId, TraceId, TraceKey};
use crate::tables::{Resolver, Summary};
use crate::text::Name;

/// As in `tables/link.rs`, which settles the same question when runs are read.
const NEARBY_REPLIES: usize = 8;

#[derive(Default)]
pub struct Related {
    /// Also those that hold only log records with a run's id.
    pub own_traces: BTreeSet<TraceId>,
    /// Traces that are no run, and go whole.
    pub other_traces: BTreeSet<TraceId>,
    /// Of runs that were cut out of their traces, and of what goes with them.
    pub single_records: SingleRecords,
    /// Those of the runs' evaluations that lie in traces which stay.
    pub evaluations: BTreeSet<EvaluationPlace>,
}

/// The evaluations of one reply or conversation in one record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EvaluationPlace {
    pub trace: TraceKey,
    record: SpanId,
    /// A hash of the response id or the conversation id.
    evaluated: u64,
}

impl EvaluationPlace {
    pub fn of(record: &Record, evaluated: Evaluated, key: DigestKey) -> Self {
        let evaluated = match evaluated {
            Evaluated::Reply(hash) => hash,
            Evaluated::Conversation(id) => key.hash(id.as_bytes()),
        };
        Self { trace: record.trace_id.key(), record: record.span_id, evaluated }
    }
}

/// A run, or traces that belong together and are no run.
struct Linked {
    is_run: bool,
    traces: BTreeSet<TraceId>,
    single_records: SingleRecords,
    replies: BTreeSet<Reply>,
    conversations: BTreeSet<Name>,
}

/// A model call's response id, start and trace.
type Reply = (u64, u64, TraceId);

/// What becomes of the run or conversation that an evaluation judges.
#[derive(Clone, Copy)]
enum Fate {
    Deleted,
    Stays,
    NotStored,
}

/// The replies and conversations of the runs that evaluations may name.
#[derive(Default)]
struct Fates<'a> {
    replies: BTreeSet<Reply>,
    of_traces: HashMap<TraceId, Fate>,
    of_conversations: HashMap<&'a Name, Fate>,
}

/// Whom the evaluations in some traces judge.
#[derive(Default)]
struct Judged {
    of_deleted_runs: Vec<EvaluationPlace>,
    a_run_that_stays: bool,
    no_stored_run: bool,
}

impl Related {
    /// `asked_for` are those that the query names, who may have no run at all.
    pub fn find(resolver: &Resolver, runs: &[Summary], asked_for: Names, key: DigestKey) -> Result<Self> {
        let selected: HashSet<TraceId> = runs.iter().flat_map(|run| run.totals.trace_ids.clone()).collect();
        let abandoned = abandoned_traces(resolver, runs, asked_for, &selected)?;
        let groups = resolver.groups_of(selected.iter().chain(&abandoned));
        let linked = resolver.collect(|group| groups.contains(&group), Projection::Facts, Linked::of)?;
        let (own, others): (Vec<_>, Vec<_>) =
            linked.into_iter().partition(|linked| linked.traces.iter().any(|id| selected.contains(id)));

        let mut related = Self::default();
        related.own_traces.extend(selected.iter().chain(own.iter().flat_map(|run| &run.traces)));
        for run in &own {
            related.single_records.extend(&run.single_records);
        }
        let mut fates = Fates::default();
        // In this order, since a conversation stays if any of its runs does.
        fates.add(&own, Fate::Deleted);
        fates.add(&others, Fate::Stays);

        for (other, judged) in others.iter().zip(judged_by(resolver, &others, &fates, key)?) {
            let is_abandoned = other.traces.iter().any(|id| abandoned.contains(id));
            let judges_only_deleted_runs = !judged.of_deleted_runs.is_empty() && !judged.no_stored_run;
            if !other.is_run && !judged.a_run_that_stays && (is_abandoned || judges_only_deleted_runs) {
                related.other_traces.extend(&other.traces);
                related.single_records.extend(&other.single_records);
            } else {
                // A socket's span is in the runs of all its requests.
                related.single_records.spare(&other.single_records);
                related.evaluations.extend(judged.of_deleted_runs);
            }
        }
        Ok(related)
    }
}

impl Linked {
    fn of(run: Option<Run>, records: &[Record]) -> Option<Self> {
        let calls = records.iter().filter(|record| record.facts.labels.role == Role::Model);
        let replies = calls.filter_map(|call| Some((call.facts.response_id?, call.start_ns, call.trace_id)));
        Some(Self {
            is_run: run.is_some(),
            traces: records.iter().map(|record| record.trace_id).collect(),
            single_records: SingleRecords::among(records),
            replies: replies.collect(),
            conversations: records.iter().filter_map(|record| record.facts.conversation_id.clone()).collect(),
        })
    }

    fn has_reply(&self, response_id: u64) -> bool {
        let first = self.replies.range((response_id, 0, TraceId([0; 16]))..).next();
        first.is_some_and(|(id, ..)| *id == response_id)
    }
}

impl<'a> Fates<'a> {
    fn add(&mut self, linked: &'a [Linked], fate: Fate) {
        for run in linked.iter().filter(|linked| linked.is_run) {
            self.replies.extend(&run.replies);
            self.of_traces.extend(run.traces.iter().map(|id| (*id, fate)));
            self.of_conversations.extend(run.conversations.iter().map(|id| (id, fate)));
        }
    }

    /// For an evaluation in `record`, which is one of `holder`'s.
    fn of(&self, evaluated: Evaluated, record: &Record, holder: &Linked) -> Fate {
        let fate = match evaluated {
            Evaluated::Reply(id) if holder.has_reply(id) => Some(&Fate::Stays),
            Evaluated::Reply(id) => {
                nearest_reply(&self.replies, id, record.start_ns).and_then(|trace| self.of_traces.get(&trace))
            }
            Evaluated::Conversation(id) => self.of_conversations.get(id),
        };
        fate.copied().unwrap_or(Fate::NotStored)
    }
}

/// For each of `others`. It reads their records itself, since the resolver takes a record's evaluations of other runs
/// out of it.
fn judged_by(resolver: &Resolver, others: &[Linked], fates: &Fates, key: DigestKey) -> Result<Vec<Judged>> {
    let mut positions = HashMap::default();
    for (position, other) in others.iter().enumerate() {
        let stored = other.traces.iter().map(TraceId::key).chain(other.single_records.traces());
        positions.extend(stored.map(|trace| (trace, position)));
    }
    let mut all: Vec<_> = others.iter().map(|_| Judged::default()).collect();
    let mut take = |trace, records: &[Record]| {
        let position = positions[&trace];
        let judged = &mut all[position];
        for record in records {
            for evaluated in Evaluated::all_in(&record.facts) {
                match fates.of(evaluated, record, &others[position]) {
                    Fate::Deleted => judged.of_deleted_runs.push(EvaluationPlace::of(record, evaluated, key)),
                    Fate::Stays => judged.a_run_that_stays = true,
                    Fate::NotStored => judged.no_stored_run = true,
                }
            }
        }
    };
    for (source, _) in resolver.sources() {
        source.scan(|trace| positions.contains_key(&trace), Projection::Facts, &mut take)?;
    }
    Ok(all)
}

/// The trace of the reply that an evaluation at this time means. A scripted model gives many replies the same id.
fn nearest_reply(replies: &BTreeSet<Reply>, response_id: u64, time_ns: u64) -> Option<TraceId> {
    let here = (response_id, time_ns, TraceId([0; 16]));
    let earlier = replies.range(..here).rev().take(NEARBY_REPLIES);
    let later = replies.range(here..).take(NEARBY_REPLIES);
    let with_id = earlier.chain(later).filter(|(id, ..)| *id == response_id);
    with_id.map(|(_, start_ns, trace)| (start_ns.abs_diff(time_ns), *trace)).min().map(|(_, trace)| trace)
}

/// The users and the conversations that some records or runs name.
#[derive(Clone, Default)]
pub struct Names {
    users: HashSet<Name>,
    conversations: HashSet<Name>,
}

impl Names {
    pub fn asked_for_by(filter: &Filter) -> Self {
        let named = |column| filter.only_value_of(column).map(Name::from).into_iter().collect();
        Self { users: named("user_id"), conversations: named("conversation_id") }
    }

    pub fn is_empty(&self) -> bool {
        self.users.is_empty() && self.conversations.is_empty()
    }

    fn add(&mut self, user: Option<&Name>, conversation: Option<&Name>) {
        self.users.extend(user.cloned());
        self.conversations.extend(conversation.cloned());
    }

    fn overlaps(&self, other: &Self) -> bool {
        !self.users.is_disjoint(&other.users) || !self.conversations.is_disjoint(&other.conversations)
    }

    /// A batch job that names many users is no one user's trace.
    fn is_within(&self, other: &Self) -> bool {
        let has_only = |own: &HashSet<Name>, allowed| !own.is_empty() && own.is_subset(allowed);
        has_only(&self.users, &other.users) || has_only(&self.conversations, &other.conversations)
    }
}

/// The traces that are no run, and whose user or conversation has no runs but these. No query can select such a
/// trace, so this is the last chance to delete it.
fn abandoned_traces(
    resolver: &Resolver,
    runs: &[Summary],
    mut gone: Names,
    selected: &HashSet<TraceId>,
) -> Result<HashSet<TraceId>> {
    for run in runs {
        gone.add(run.totals.user_id.as_ref(), run.totals.conversation_id.as_ref());
    }
    if gone.is_empty() {
        return Ok(HashSet::default());
    }
    let namesakes = resolver.collect(
        |_| true,
        Projection::Facts,
        |run, records| {
            let mut names = Names::default();
            match &run {
                Some(run) => names.add(run.totals.user_id.as_ref(), run.totals.conversation_id.as_ref()),
                None => {
                    for record in records {
                        names.add(record.facts.user_id.as_ref(), record.facts.conversation_id.as_ref());
                    }
                }
            }
            if !names.overlaps(&gone) || records.iter().any(|record| selected.contains(&record.trace_id)) {
                return None;
            }
            Some((run.is_some(), names, records[0].trace_id))
        },
    )?;

    let (staying_runs, others): (Vec<_>, Vec<_>) = namesakes.into_iter().partition(|(is_run, ..)| *is_run);
    for (_, names, _) in staying_runs {
        for user in &names.users {
            gone.users.remove(user);
        }
        for conversation in &names.conversations {
            gone.conversations.remove(conversation);
        }
    }
    Ok(others.into_iter().filter(|(_, names, _)| names.is_within(&gone)).map(|(.., trace)| trace).collect())
}
