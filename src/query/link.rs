//! Which traces belong together: those that share a run id, and a lone copy of a model call with its original.
//! An evaluation goes to the run whose reply it names, and leaves the rest of its own trace where it is.
//!
//! The segments' indexes give groups that may be too large, from short hashes and no times. The
//! records of a group then settle it.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use crate::dialect::{Evaluation, ReplyLink, Role};
use crate::store::{Index, Record, TraceId, TraceKey};
use crate::text::Name;

/// How far two instrumentations' times for one call may differ.
const CLOCK_SLACK_NS: u64 = 1_000_000_000;
/// A scripted model gives every reply one id, so only this many on each side in time are weighed.
const NEIGHBOURS: usize = 8;

/// Disjoint sets, each named by its least member. What was never joined is alone.
pub struct Sets<T>(HashMap<T, T>);

impl<T: Copy + Ord + Hash> Sets<T> {
    fn of(pairs: impl IntoIterator<Item = (T, T)>) -> Self {
        let mut sets = Self(HashMap::default());
        for (a, b) in pairs {
            let (a, b) = (sets.find(a), sets.find(b));
            if a != b {
                sets.0.insert(a.max(b), a.min(b));
            }
        }
        for member in sets.0.keys().copied().collect::<Vec<_>>() {
            sets.find(member);
        }
        sets
    }

    /// Also points every member on the way straight at the name.
    fn find(&mut self, member: T) -> T {
        let name = std::iter::successors(Some(member), |member| self.0.get(member).copied())
            .last()
            .unwrap_or(member);
        let mut at = member;
        while let Some(parent) = self.0.get_mut(&at) {
            at = std::mem::replace(parent, name);
        }
        name
    }

    pub fn name(&self, member: T) -> T {
        self.0.get(&member).copied().unwrap_or(member)
    }
}

/// Sets of trace keys such that no run crosses two.
pub fn groups(indexes: &[&Index]) -> Sets<TraceKey> {
    let run_ids = indexes.iter().flat_map(|index| index.run_ids()).collect();
    let mut replies: Vec<_> = indexes.iter().flat_map(|index| index.response_references()).collect();
    let sought: HashSet<u32> = replies.iter().map(|(hash, _)| *hash).collect();
    if !sought.is_empty() {
        replies.extend(
            indexes.iter().flat_map(|index| index.response_ids()).filter(|(hash, _)| sought.contains(hash)),
        );
    }
    Sets::of(sharing(run_ids).chain(sharing(replies)))
}

/// Enough pairs to join all members that have the same mark.
fn sharing<M: Ord, T: Copy + Ord>(mut marked: Vec<(M, T)>) -> impl Iterator<Item = (T, T)> {
    marked.sort_unstable();
    let positions = 1..marked.len();
    let pair = move |at: usize| {
        if marked[at - 1].0 == marked[at].0 { Some((marked[at - 1].1, marked[at].1)) } else { None }
    };
    positions.filter_map(pair)
}

/// Calls `each` with the records of each would-be run in a group, and with those of other traces that judge it.
pub fn split(group: &[Record], mut each: impl FnMut(&[Record], &[Record])) {
    if group.iter().all(|record| record.trace_id == group[0].trace_id) {
        return each(group, &[]);
    }
    let replies = Replies::of(group);
    let sets = Sets::of(sharing(run_ids(group)).chain(copies(group, &replies)));
    let own_replies: HashSet<_> =
        replies.0.iter().map(|reply| (sets.name(reply.trace_id), reply.facts.response_id)).collect();

    let mut runs = BTreeMap::<TraceId, Vec<Record>>::new();
    let mut evaluators = BTreeMap::<TraceId, Vec<Record>>::new();
    for record in group {
        let run = sets.name(record.trace_id);
        let judged_run = |evaluation: &Evaluation| {
            let id = evaluation.response_id.filter(|id| !own_replies.contains(&(run, Some(*id))))?;
            let nearest = replies.near(id, record.start_ns).min_by_key(|reply| distance(reply, record))?;
            Some(sets.name(nearest.trace_id))
        };
        let mut by_judged_run = BTreeMap::<Option<TraceId>, Vec<Evaluation>>::new();
        for evaluation in record.facts.evaluations() {
            by_judged_run.entry(judged_run(&evaluation)).or_default().push(evaluation);
        }
        let mut record = record.clone();
        if !by_judged_run.is_empty() {
            record.facts.set_evaluations(by_judged_run.remove(&None).unwrap_or_default());
        }
        for (judged, evaluations) in by_judged_run {
            let mut evaluator = record.clone();
            evaluator.facts.set_evaluations(evaluations);
            evaluators.entry(judged.unwrap_or(run)).or_default().push(evaluator);
        }
        runs.entry(run).or_default().push(record);
    }
    for (run, records) in &runs {
        each(records, evaluators.get(run).map_or(&[], Vec::as_slice));
    }
}

/// Each trace's run ids. One from a key in `[attributes]` sets the built-in ones of its trace aside.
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
        let around = &self.0[at.saturating_sub(NEIGHBOURS)..self.0.len().min(at + NEIGHBOURS)];
        around.iter().copied().filter(move |reply| reply.facts.response_id == Some(id))
    }
}

/// The trace id breaks ties, so that the order of arrival does not.
fn distance(reply: &Record, from: &Record) -> (u64, TraceId) {
    (reply.start_ns.abs_diff(from.start_ns), reply.trace_id)
}

/// Pairs each trace that only copies another's model call with that other trace.
fn copies(group: &[Record], replies: &Replies) -> impl Iterator<Item = (TraceId, TraceId)> {
    let stands_alone = |record: &&Record| {
        let labels = &record.facts.labels;
        record.facts.run_id.is_some()
            || (labels.reply_link.is_none() && labels.role != Role::Other && !record.is_log)
    };
    let standing: HashSet<TraceId> =
        group.iter().filter(stands_alone).map(|record| record.trace_id).collect();

    let mut originals = BTreeMap::<TraceId, (u64, TraceId)>::new();
    for copy in group.iter().filter(|record| record.facts.labels.reply_link == Some(ReplyLink::CopyOfCall)) {
        let Some(id) = copy.facts.response_id.filter(|_| !standing.contains(&copy.trace_id)) else {
            continue;
        };
        let holds_it = |reply: &&Record| {
            standing.contains(&reply.trace_id)
                && reply.start_ns <= copy.start_ns.saturating_add(CLOCK_SLACK_NS)
                && copy.end_ns <= reply.end_ns.saturating_add(CLOCK_SLACK_NS)
        };
        // One home for each trace, so that a stray record never welds two runs together.
        if let Some(nearest) =
            replies.near(id, copy.start_ns).filter(holds_it).map(|reply| distance(reply, copy)).min()
        {
            originals.entry(copy.trace_id).and_modify(|best| *best = nearest.min(*best)).or_insert(nearest);
        }
    }
    originals.into_iter().map(|(copy, (_, original))| (copy, original))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_joined_in_any_order_is_named_by_its_least_member() {
        let falling = (1..5_000).rev().map(|member| (member, member + 1));
        let sets = Sets::of(falling.chain([(7_001, 7_000)]));
        assert!((1..=5_000).all(|member| sets.name(member) == 1));
        assert_eq!([0, 7_000, 7_001].map(|member| sets.name(member)), [0, 7_000, 7_000]);
    }
}
