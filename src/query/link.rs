//! Which traces belong together: those that share a run id, and a lone copy or an evaluation with the trace it is about.
//!
//! The segments' indexes give groups that may be too large, from short hashes and no times. The
//! records of a group then settle it.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use crate::dialect::{Role, Seeks};
use crate::store::{Index, Record, TraceId, TraceKey};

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
    let mut replies: Vec<_> = indexes.iter().flat_map(|index| index.sought()).collect();
    let sought: HashSet<u32> = replies.iter().map(|(hash, _)| *hash).collect();
    if !sought.is_empty() {
        replies.extend(
            indexes.iter().flat_map(|index| index.offered()).filter(|(hash, _)| sought.contains(hash)),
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

/// Calls `each` with the records of each would-be run in a group.
pub fn split(group: &[Record], mut each: impl FnMut(&[Record])) {
    if group.iter().all(|record| record.trace_id == group[0].trace_id) {
        return each(group);
    }
    let named =
        group.iter().filter_map(|record| Some((record.facts.run_id.as_ref()?, record.trace_id))).collect();
    let sets = Sets::of(sharing(named).chain(attachments(group)));
    let mut runs = BTreeMap::<TraceId, Vec<Record>>::new();
    for record in group {
        runs.entry(sets.name(record.trace_id)).or_default().push(record.clone());
    }
    runs.values().for_each(|records| each(records));
}

/// Pairs each trace that only tells of another's model call with that other trace.
fn attachments(group: &[Record]) -> impl Iterator<Item = (TraceId, TraceId)> {
    let stands_alone = |record: &&Record| {
        let labels = &record.facts.labels;
        record.facts.run_id.is_some()
            || (labels.seeks.is_none() && labels.role != Role::Other && !record.is_log)
    };
    let standing: HashSet<TraceId> =
        group.iter().filter(stands_alone).map(|record| record.trace_id).collect();
    let order = |record: &Record| (record.facts.response_id, record.start_ns, record.trace_id);
    let mut replies: Vec<_> = group.iter().filter(|record| record.facts.labels.role == Role::Model).collect();
    replies.sort_unstable_by_key(|reply| order(reply));

    let mut attached = BTreeMap::<TraceId, (u64, TraceId)>::new();
    for seeker in group
        .iter()
        .filter(|record| record.facts.response_id.is_some() && !standing.contains(&record.trace_id))
    {
        let Some(seeks) = seeker.facts.labels.seeks else { continue };
        let at = replies.partition_point(|reply| order(reply) < order(seeker));
        let fits = |reply: &&&Record| {
            let holds_it = reply.start_ns <= seeker.start_ns.saturating_add(CLOCK_SLACK_NS)
                && seeker.end_ns <= reply.end_ns.saturating_add(CLOCK_SLACK_NS);
            reply.facts.response_id == seeker.facts.response_id
                && reply.trace_id != seeker.trace_id
                && (seeks == Seeks::Judged || (holds_it && standing.contains(&reply.trace_id)))
        };
        let near =
            replies[at.saturating_sub(NEIGHBOURS)..replies.len().min(at + NEIGHBOURS)].iter().filter(fits);
        // One home for each trace, so that a stray record never welds two runs together.
        if let Some(nearest) =
            near.map(|reply| (reply.start_ns.abs_diff(seeker.start_ns), reply.trace_id)).min()
        {
            attached.entry(seeker.trace_id).and_modify(|best| *best = nearest.min(*best)).or_insert(nearest);
        }
    }
    attached.into_iter().map(|(seeker, (_, home))| (seeker, home))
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
