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

use crate::dialect::{Evaluation, Role};
use crate::run::Run;
use crate::store::{Projection, Record, SpanId, TraceId, TraceKey};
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
    /// Those of the runs' evaluations that lie in traces which stay.
    pub evaluations: BTreeSet<EvaluationPlace>,
}

/// The evaluations of one reply in one record.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EvaluationPlace {
    pub trace: TraceKey,
    record: SpanId,
    response_id: u64,
}

impl EvaluationPlace {
    /// `None` if it names no reply, and so judges its own trace.
    pub fn of(record: &Record, evaluation: &Evaluation) -> Option<Self> {
        Some(Self {
            trace: record.trace_id.key(),
            record: record.span_id,
            response_id: evaluation.response_id?,
        })
    }
}

/// A run, or traces that belong together and are no run.
struct Linked {
    is_run: bool,
    traces: BTreeSet<TraceId>,
    replies: BTreeSet<Reply>,
}

/// A model call's response id, start and trace.
type Reply = (u64, u64, TraceId);

/// Whom the evaluations in some traces judge.
#[derive(Default)]
struct Judged {
    of_deleted_runs: Vec<EvaluationPlace>,
    a_run_that_stays: bool,
    no_stored_run: bool,
}

impl Related {
    pub fn find(resolver: &Resolver, runs: &[Summary]) -> Result<Self> {
        let selected: HashSet<TraceId> = runs.iter().flat_map(|run| run.totals.trace_ids.clone()).collect();
        let abandoned = abandoned_traces(resolver, runs, &selected)?;
        let groups: HashSet<_> =
            selected.iter().chain(&abandoned).map(|id| resolver.group_of(id.key())).collect();
        let linked = resolver.collect(|group| groups.contains(&group), Projection::Facts, Linked::of)?;

        let replies: BTreeSet<Reply> = linked.iter().flat_map(|linked| &linked.replies).copied().collect();
        let (own, others): (Vec<_>, Vec<_>) =
            linked.into_iter().partition(|linked| linked.traces.iter().any(|id| selected.contains(id)));
        let mut related = Self::default();
        related.own_traces.extend(selected.into_iter().chain(own.into_iter().flat_map(|run| run.traces)));

        for (other, judged) in others.iter().zip(judged_by(resolver, &others, &replies, &related.own_traces)?)
        {
            let is_abandoned = other.traces.iter().any(|id| abandoned.contains(id));
            let judges_only_deleted_runs = !judged.of_deleted_runs.is_empty() && !judged.no_stored_run;
            if !other.is_run && !judged.a_run_that_stays && (is_abandoned || judges_only_deleted_runs) {
                related.other_traces.extend(&other.traces);
            } else {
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
        let traces = records.iter().map(|record| record.trace_id).collect();
        Some(Self { is_run: run.is_some(), traces, replies: replies.collect() })
    }

    fn has_reply(&self, response_id: u64) -> bool {
        let first = self.replies.range((response_id, 0, TraceId([0; 16]))..).next();
        first.is_some_and(|(id, ..)| *id == response_id)
    }
}

/// For each of `others`. It reads their records itself, since the resolver takes a record's evaluations of other runs
/// out of it.
fn judged_by(
    resolver: &Resolver,
    others: &[Linked],
    replies: &BTreeSet<Reply>,
    deleted: &BTreeSet<TraceId>,
) -> Result<Vec<Judged>> {
    let mut positions = HashMap::default();
    for (position, other) in others.iter().enumerate() {
        positions.extend(other.traces.iter().map(|id| (id.key(), position)));
    }
    let mut all: Vec<_> = others.iter().map(|_| Judged::default()).collect();
    let mut take = |key, record: &Record| {
        let (other, judged) = (&others[positions[&key]], &mut all[positions[&key]]);
        for evaluation in record.facts.evaluations() {
            // One that names no reply is about its own trace, and shares its fate.
            let Some(place) = EvaluationPlace::of(record, &evaluation) else { continue };
            if other.has_reply(place.response_id) {
                continue;
            }
            match nearest_reply(replies, place.response_id, record.start_ns) {
                Some(trace) if deleted.contains(&trace) => judged.of_deleted_runs.push(place),
                Some(_) => judged.a_run_that_stays = true,
                None => judged.no_stored_run = true,
            }
        }
    };
    for (source, _) in resolver.sources() {
        source.scan(
            |key| positions.contains_key(&key),
            Projection::Facts,
            |key, records| records.iter().for_each(|record| take(key, record)),
        )?;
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
#[derive(Default)]
struct Names {
    users: HashSet<Name>,
    conversations: HashSet<Name>,
}

impl Names {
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
    selected: &HashSet<TraceId>,
) -> Result<HashSet<TraceId>> {
    let mut gone = Names::default();
    for run in runs {
        gone.add(run.totals.user_id.as_ref(), run.totals.conversation_id.as_ref());
    }
    if gone.users.is_empty() && gone.conversations.is_empty() {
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
                        names.add(None, record.facts.conversation_id.as_ref());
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
