//! A run's spans to its steps, turns and totals.
//!
//! `tree` orders the spans, `calls` finds one call for each piece of work, `turns` groups them,
//! `recover` adds what only messages show, and `handoffs` sets control calls apart. `frame` finds the
//! spans that stand for the run as a whole, `identity` and `verdict` read whose it is and whether it
//! passed, `totals` and `tokens` count, and `telemetry` notes what its traces lack. None of it recurses,
//! and none of it depends on the order in which records came.

mod call;
mod calls;
mod contents;
mod handoffs;
mod identity;
mod model;
#[cfg(test)]
mod properties;
mod recover;
mod subtrees;
mod task_result;
mod telemetry;
mod tokens;
mod top_spans;
mod totals;
mod tree;
mod turns;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::top_spans::TopSpans;
use self::tree::Tree;
pub use self::{contents::*, model::*};
use crate::dialect::{Digest, Role};
use crate::store::Record;
use crate::text::Name;

/// What assembling needs to know beyond the run itself.
#[derive(Default)]
pub struct AssemblyContext {
    pub now_s: u64,
    pub hints: StoreHints,
}

/// How to read values that mean different things from different senders. Only the whole store shows that.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StoreHints {
    /// The (service, tool) pairs that return lists and also blanks: from them a blank means "nothing found".
    pub list_tools: BTreeSet<(Option<Name>, Name)>,
    /// The evaluations that score 0 or 1 and also other numbers: from them a 1 is no pass.
    pub graded_evaluations: BTreeSet<Digest>,
}

/// `records` are all the spans and log records of the traces that belong together, in any order and
/// with any repeats. `evaluators` are records of other traces that judge its replies. `None` when they are not a run.
pub fn assemble(records: &[Record], evaluators: &[Record], context: &AssemblyContext) -> Option<Run> {
    let makes_a_run = |record: &Record| {
        let role = record.facts.labels.role;
        !record.is_log && (role.is_step() || role == Role::Agent || record.facts.run_id.is_some())
    };
    if !records.iter().any(makes_a_run) {
        return None;
    }
    let tree = Tree::new(records);
    let (mut calls, doubled) = calls::find(&tree);
    tokens::undo_running_sums(&tree, &mut calls);
    turns::assign(&tree, &mut calls);
    let all_calls_seen = recover::from_messages(&tree, &mut calls);
    handoffs::mark(&tree, &mut calls);
    calls.iter_mut().for_each(|call| call.settle_blank(&tree, context));

    let top = TopSpans::find(&tree);
    let mut totals = identity::identify(&top, &calls, context.now_s);
    totals.passed = task_result::passed(&top, evaluators, &context.hints);
    totals::count(&mut totals, &top, &calls, all_calls_seen);
    telemetry::note(&mut totals, &top, &calls);
    totals.telemetry.doubled = doubled;
    totals.telemetry.is_misdated = arrival_if_misdated(totals.start_ns, records).is_some();
    totals.telemetry.has_unread_score = totals.passed.is_none()
        && records.iter().chain(evaluators).any(|record| !record.facts.labels.evaluations.is_empty());
    Some(Run {
        outcome: top.outcome(&calls, totals.state),
        totals,
        agents: handoffs::holders(&tree, &calls),
        steps: calls.into_iter().map(|call| call.step).collect(),
    })
}

/// When `serve` got the last of the records, if a start cannot be true: before 2001, or over a day after that.
pub fn arrival_if_misdated(start_ns: u64, records: &[Record]) -> Option<u64> {
    const SECOND_NS: u64 = 1_000_000_000;
    let arrival_s = u64::from(records.iter().filter_map(|record| record.received_s).max()?);
    let is_plausible = (1_000_000_000..=arrival_s + 86_400).contains(&(start_ns / SECOND_NS));
    (!is_plausible).then_some(arrival_s * SECOND_NS)
}
