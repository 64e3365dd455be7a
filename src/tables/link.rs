//! Which traces belong together.
//!
//! ```text
//! trace A   agent ─ chat (response id r1)    harness.run.id = job-7
//! trace B   agent ─ tool                     harness.run.id = job-7      one run with A: the same run id
//! trace C   chat (response id r1)                                        one run with A: a second library's copy
//! trace D   grader ─ evaluation of r1                                    judges that run, and stays apart from it
//! trace E   evaluation of A's conversation                               scores each run of that conversation
//! ```
//!
//! It takes two steps. [`groups`] works from the segments' indexes, which hold short hashes and no times, so a group
//! may be too large and is never too small: A to E are one group. [`split`] then reads a group's records, and settles
//! which of them are one run. It first has `run::cut` give each request a trace of its own.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::resumptions::pauses_and_resumptions;
use crate::dialect::{Evaluation, EventScore, ReplyLink, Role};
use crate::run;
use crate::store::{Index, OWN_CONVERSATION, Record, TraceId, TraceKey};
use crate::text::Name;

/// How far two instrumentations' times for one call may differ.
const CLOCK_SLACK_NS: u64 = 1_000_000_000;
/// A scripted model gives every reply the same id. So only this many replies before a record, and this many after
/// it, are looked at for the one that it means.
const NEARBY_REPLIES: usize = 8;

/// Union-find. Each member points at a lesser one of its set, and what was never joined is alone.
pub struct DisjointSets<T> {
    parents: HashMap<T, T>,
}

impl<T: Copy + Ord + Hash> DisjointSets<T> {
    /// Afterwards every member points straight at the least one.
    pub fn joining(pairs: impl IntoIterator<Item = (T, T)>) -> Self {
        let mut sets = Self { parents: HashMap::default() };
        for (a, b) in pairs {
            let (a, b) = (sets.find_and_shorten(a), sets.find_and_shorten(b));
            if a != b {
                sets.parents.insert(a.max(b), a.min(b));
            }
        }
        for member in sets.parents.keys().copied().collect::<Vec<_>>() {
            sets.find_and_shorten(member);
        }
        sets
    }

    /// Gives the least member of the set, and points every member on the way straight at it.
    fn find_and_shorten(&mut self, member: T) -> T {
        let mut least = member;
        while let Some(&parent) = self.parents.get(&least) {
            least = parent;
        }
        let mut at = member;
        while let Some(parent) = self.parents.get_mut(&at) {
            at = std::mem::replace(parent, least);
        }
        least
    }

    pub fn least_member(&self, member: T) -> T {
        self.parents.get(&member).copied().unwrap_or(member)
    }
}

/// Sets of trace keys such that no run crosses two.
pub fn groups(indexes: &[&Index]) -> DisjointSets<TraceKey> {
    let run_ids = indexes.iter().flat_map(|index| index.run_ids()).collect();
    let response_ids = with_bearers(
        indexes.iter().flat_map(|index| index.response_references()).collect(),
        indexes.iter().flat_map(|index| index.response_ids()),
    );
    let conversations = || indexes.iter().flat_map(|index| index.conversation_ids());
    let (paused, mut references): (Vec<_>, Vec<_>) = indexes
        .iter()
        .flat_map(|index| index.conversation_references())
        .partition(|(hash, _)| *hash == OWN_CONVERSATION);
    if !paused.is_empty() {
        let paused: HashSet<TraceKey> = paused.into_iter().map(|(_, key)| key).collect();
        references.extend(conversations().filter(|(_, key)| paused.contains(key)));
    }
    let conversation_ids = with_bearers(references, conversations());
    DisjointSets::joining([run_ids, response_ids, conversation_ids].into_iter().flat_map(pairs_sharing_an_id))
}

/// Adds the traces that bear an id which is referred to. Nearly every model call has a response id, and most runs have
/// a conversation id, but only those that another record refers to can link anything.
fn with_bearers(
    mut references: Vec<(u32, TraceKey)>,
    bearers: impl Iterator<Item = (u32, TraceKey)>,
) -> Vec<(u32, TraceKey)> {
    let referred_to: HashSet<u32> = references.iter().map(|(hash, _)| *hash).collect();
    if !referred_to.is_empty() {
        references.extend(bearers.filter(|(hash, _)| referred_to.contains(hash)));
    }
    references
}

/// Enough pairs to join all the members that have the same id.
fn pairs_sharing_an_id<I: Ord, T: Copy + Ord>(mut members: Vec<(I, T)>) -> Vec<(T, T)> {
    members.sort_unstable();
    members.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| (pair[0].1, pair[1].1)).collect()
}

/// Calls `each` with the records of each would-be run in a group, and with those of other traces that judge it.
pub fn split(group: &[Record], mut each: impl FnMut(&[Record], &[Record])) {
    let cut = run::cut(group);
    let group = cut.as_deref().unwrap_or(group);
    if group.iter().all(|record| record.trace_id == group[0].trace_id) {
        return each(group, &[]);
    }
    let replies = Replies::of(group);
    let same_run_id = pairs_sharing_an_id(run_ids(group));
    let pairs = [same_run_id, copies_and_originals(group, &replies), pauses_and_resumptions(group)];
    let sets = DisjointSets::joining(pairs.into_iter().flatten());
    let replies_by_run: HashSet<_> =
        replies.0.iter().map(|reply| (sets.least_member(reply.trace_id), reply.facts.response_id)).collect();

    let mut conversations = Conversations::of(group, &sets);

    // A run goes by the least id of its traces here.
    let mut runs = BTreeMap::<TraceId, Vec<Cow<Record>>>::new();
    let mut evaluators = BTreeMap::<TraceId, Vec<Record>>::new();
    for record in group {
        let own_run = sets.least_member(record.trace_id);
        if record.facts.scores.is_empty() && record.facts.evaluations().next().is_none() {
            runs.entry(own_run).or_default().push(Cow::Borrowed(record));
            continue;
        }
        let other_run_with_reply = |response_id: Option<u64>| {
            let id = response_id?;
            if replies_by_run.contains(&(own_run, Some(id))) {
                return None;
            }
            let nearest = replies.near(id, record.start_ns).min_by_key(|reply| distance(reply, record))?;
            Some(sets.least_member(nearest.trace_id))
        };
        let mut of_own_run = Judgements::default();
        let mut of_other_runs = BTreeMap::<TraceId, Judgements>::new();
        for evaluation in record.facts.evaluations() {
            match other_run_with_reply(evaluation.response_id) {
                Some(run) => of_other_runs.entry(run).or_default().evaluations.push(evaluation),
                None => of_own_run.evaluations.push(evaluation),
            }
        }
        for score in &record.facts.scores {
            if let Some(run) = other_run_with_reply(score.response_id) {
                of_other_runs.entry(run).or_default().scores.push(score.clone());
            } else if !conversations.take(score, record, own_run) {
                of_own_run.scores.push(score.clone());
            }
        }
        let mut record = record.clone();
        record.facts.scores = of_own_run.scores;
        if !of_other_runs.is_empty() {
            record.facts.set_evaluations(of_own_run.evaluations);
        }
        for (run, judgements) in of_other_runs {
            evaluators.entry(run).or_default().push(judgements.on_copy_of(&record));
        }
        runs.entry(own_run).or_default().push(Cow::Owned(record));
    }
    conversations.share_out(&mut evaluators);
    // Copied one run at a time, since a group may be a session of hundreds.
    for (run, records) in runs {
        let records: Vec<Record> = records.into_iter().map(Cow::into_owned).collect();
        each(&records, evaluators.get(&run).map_or(&[], Vec::as_slice));
    }
}

/// What one record says of one run.
#[derive(Default)]
struct Judgements {
    evaluations: Vec<Evaluation>,
    scores: Vec<EventScore>,
}

impl Judgements {
    /// A copy of the record that holds these and no others.
    fn on_copy_of(self, record: &Record) -> Record {
        let mut evaluator = record.clone();
        evaluator.facts.set_evaluations(self.evaluations);
        evaluator.facts.scores = self.scores;
        evaluator
    }
}

/// Gives the scores that name only a conversation to each of its runs.
#[derive(Default)]
struct Conversations<'a> {
    runs: HashMap<&'a Name, BTreeSet<TraceId>>,
    /// By conversation and name. Only the latest can stand, and copying all to every run would cost their product.
    latest: BTreeMap<(&'a Name, &'a Name), (&'a EventScore, &'a Record)>,
}

impl<'a> Conversations<'a> {
    fn of(group: &'a [Record], sets: &DisjointSets<TraceId>) -> Self {
        let mut conversations = Self::default();
        if group.iter().flat_map(|record| &record.facts.scores).all(|score| score.conversation_id.is_none()) {
            return conversations;
        }
        let run_of = |record: &Record| sets.least_member(record.trace_id);
        let runs: HashSet<TraceId> =
            group.iter().filter(|record| run::makes_a_run(record)).map(run_of).collect();
        for record in group {
            if let Some(id) = &record.facts.conversation_id
                && runs.contains(&run_of(record))
            {
                conversations.runs.entry(id).or_default().insert(run_of(record));
            }
        }
        conversations
    }

    /// False for a score that names no known conversation, or that was given within one of its runs.
    fn take(&mut self, score: &'a EventScore, record: &'a Record, own_run: TraceId) -> bool {
        let Some(id) = &score.conversation_id else { return false };
        if self.runs.get(id).is_none_or(|runs| runs.contains(&own_run)) {
            return false;
        }
        // The ids break ties, so that the order of arrival does not.
        let rank = |score: &EventScore, record: &Record| (score.score.at_ns, record.span_id, record.digest);
        let latest = self.latest.entry((id, &score.score.name)).or_insert((score, record));
        if rank(score, record) >= rank(latest.0, latest.1) {
            *latest = (score, record);
        }
        true
    }

    fn share_out(self, evaluators: &mut BTreeMap<TraceId, Vec<Record>>) {
        for ((id, _), (score, record)) in self.latest {
            let judgements = Judgements { evaluations: Vec::new(), scores: vec![score.clone()] };
            let evaluator = judgements.on_copy_of(record);
            for run in &self.runs[id] {
                evaluators.entry(*run).or_default().push(evaluator.clone());
            }
        }
    }
}

/// Each trace's run ids. Where a trace has one from a key in `[attributes]`, its built-in ones do not count.
fn run_ids(group: &[Record]) -> Vec<(&Name, TraceId)> {
    let is_mapped = |record: &Record| record.facts.labels.mapped.run_id;
    let with_mapped: HashSet<TraceId> =
        group.iter().filter(|record| is_mapped(record)).map(|record| record.trace_id).collect();
    let counting = group.iter().filter(|record| is_mapped(record) || !with_mapped.contains(&record.trace_id));
    counting.filter_map(|record| Some((record.facts.run_id.as_ref()?, record.trace_id))).collect()
}

/// A group's model spans, by response id and then by time.
struct Replies<'a>(Vec<&'a Record>);

impl<'a> Replies<'a> {
    fn of(group: &'a [Record]) -> Self {
        let mut replies: Vec<_> =
            group.iter().filter(|record| record.facts.labels.role == Role::Model).collect();
        replies.sort_unstable_by_key(|reply| (reply.facts.response_id, reply.start_ns, reply.trace_id));
        Self(replies)
    }

    /// Those with this id that started around this time.
    fn near(&self, id: u64, time_ns: u64) -> impl Iterator<Item = &'a Record> {
        let at =
            self.0.partition_point(|reply| (reply.facts.response_id, reply.start_ns) < (Some(id), time_ns));
        let around = &self.0[at.saturating_sub(NEARBY_REPLIES)..self.0.len().min(at + NEARBY_REPLIES)];
        around.iter().copied().filter(move |reply| reply.facts.response_id == Some(id))
    }
}

/// The trace id breaks ties, so that the order of arrival does not.
fn distance(reply: &Record, from: &Record) -> (u64, TraceId) {
    (reply.start_ns.abs_diff(from.start_ns), reply.trace_id)
}

/// Pairs each trace that only copies another's model call with that other trace.
fn copies_and_originals(group: &[Record], replies: &Replies) -> Vec<(TraceId, TraceId)> {
    let is_own_work = |record: &&Record| {
        let labels = &record.facts.labels;
        record.facts.run_id.is_some()
            || (labels.reply_link != Some(ReplyLink::CopyOfCall)
                && labels.role != Role::Other
                && !record.is_log)
    };
    let with_own_work: HashSet<TraceId> =
        group.iter().filter(is_own_work).map(|record| record.trace_id).collect();

    // Each trace joins only its nearest original, so that a stray record never makes one run of two.
    let mut originals = BTreeMap::<TraceId, (u64, TraceId)>::new();
    for copy in group.iter().filter(|record| record.facts.labels.reply_link == Some(ReplyLink::CopyOfCall)) {
        let Some(id) = copy.facts.response_id else { continue };
        if with_own_work.contains(&copy.trace_id) {
            continue;
        }
        let encloses_copy = |reply: &&Record| {
            with_own_work.contains(&reply.trace_id)
                && reply.start_ns <= copy.start_ns.saturating_add(CLOCK_SLACK_NS)
                && copy.end_ns <= reply.end_ns.saturating_add(CLOCK_SLACK_NS)
        };
        let candidates = replies.near(id, copy.start_ns).filter(encloses_copy);
        if let Some(nearest) = candidates.map(|reply| distance(reply, copy)).min() {
            let best = originals.entry(copy.trace_id).or_insert(nearest);
            *best = nearest.min(*best);
        }
    }
    originals.into_iter().map(|(copy, (_, original))| (copy, original)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_joined_in_any_order_is_named_by_its_least_member() {
        let falling = (1..5_000).rev().map(|member| (member, member + 1));
        let sets = DisjointSets::joining(falling.chain([(7_001, 7_000)]));
        assert!((1..=5_000).all(|member| sets.least_member(member) == 1));
        assert_eq!([0, 7_000, 7_001].map(|member| sets.least_member(member)), [0, 7_000, 7_000]);
    }
}
