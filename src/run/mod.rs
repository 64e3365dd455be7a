//! A run's spans to its steps, turns and totals.
//!
//! `tree` orders the spans, `calls` finds one call for each piece of work, `turns` groups them,
//! `recover` adds what only messages show, and `handoffs` sets control calls apart. `frame` finds the
//! spans that stand for the run as a whole, and `totals` counts. None of it recurses, and none of it
//! depends on the order in which records came.

mod call;
mod calls;
mod contents;
mod cover;
mod frame;
mod handoffs;
mod model;
#[cfg(test)]
mod properties;
mod recover;
mod totals;
mod tree;
mod turns;

use std::collections::BTreeSet;

use self::frame::Frame;
use self::tree::Tree;
pub use self::{contents::*, model::*};
use crate::dialect::Role;
use crate::store::Record;
use crate::text::Name;

/// What assembling needs to know beyond the run itself.
#[derive(Default)]
pub struct Context {
    pub now_s: u64,
    /// The (service, tool) pairs that return lists and also blanks: from them a blank means "nothing found".
    pub list_tools: BTreeSet<(Option<Name>, Name)>,
}

/// `records` are all the spans and log records of the traces that belong together, in any order and
/// with any repeats. `None` when they are not a run.
pub fn assemble(records: &[Record], context: &Context) -> Option<Run> {
    let makes_a_run = |record: &Record| {
        let role = record.facts.labels.role;
        !record.is_log && (role.is_step() || role == Role::Agent || record.facts.run_id.is_some())
    };
    if !records.iter().any(makes_a_run) {
        return None;
    }
    let tree = Tree::new(records);
    let (mut calls, doubled) = calls::find(&tree);
    turns::assign(&tree, &mut calls);
    let all_calls_seen = recover::from_messages(&tree, &mut calls);
    handoffs::mark(&tree, &mut calls);
    calls.iter_mut().for_each(|call| call.settle_blank(&tree, context));

    let frame = Frame::find(&tree);
    let mut totals = frame.identify(&calls, context.now_s);
    totals::count(&mut totals, &frame, &calls, all_calls_seen);
    totals.telemetry.doubled = doubled;
    totals.telemetry.is_misdated = arrival_if_misdated(totals.start_ns, records).is_some();
    Some(Run {
        outcome: frame.outcome(&calls, totals.state),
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
