//! A run's spans to its steps, turns and totals.
//!
//! | file | its job |
//! | --- | --- |
//! | `cut` | gives each request a trace of its own, before any of this |
//! | `tree` | orders the spans |
//! | `calls` | finds one call for each piece of work |
//! | `turns` | groups the calls into turns |
//! | `recover` | adds what only the models' messages show |
//! | `silent_failures` | adds a coding agent's failed calls that have no record |
//! | `handoffs` | sets control calls apart from work |
//! | `effects`, `changes` | tell changes from reads, and find where the ids in changes came from |
//! | `top_spans` | finds the spans that stand for the run as a whole |
//! | `identity`, `task_result` | read whose run it is, and whether it passed |
//! | `attributes`, `scores` | gather what the team and its evaluators say of it |
//! | `small_talk` | notices a run that needed no tool |
//! | `totals`, `tokens` | count |
//! | `telemetry`, `unrecorded` | note what the traces lack |
//! | `contents`, `words` | give its texts, and search them |
//!
//! None of it recurses, and none of it depends on the order in which records came.

mod actions;
mod attributes;
mod call;
mod calls;
mod changes;
mod contents;
mod context;
mod cut;
mod effects;
mod handoffs;
mod identity;
mod model;
#[cfg(test)]
mod properties;
mod recover;
mod scores;
mod silent_failures;
mod small_talk;
mod subtrees;
mod task_result;
mod telemetry;
mod tokens;
mod top_spans;
mod totals;
mod tree;
mod turns;
mod unrecorded;
mod words;

pub use self::actions::Actions;
#[cfg(test)]
pub use self::actions::Change;
pub use self::contents::{RunText, StepText, contents, span_tree, text_of};
pub use self::context::{AssemblyContext, StoreHints};
pub use self::cut::cut;
pub use self::model::{Cut, ModelUse, Run, RunState, Step, StepKind, ToolUse, Totals, UNNAMED};
use self::top_spans::TopSpans;
use self::tree::Tree;
pub use self::words::{RunWords, Seeker};
use crate::dialect::Role;
use crate::store::Record;

/// `records` are all the spans and log records of the traces that belong together, in any order and
/// with any repeats. `evaluators` are records of other traces that judge its replies. `None` when they are not a run.
pub fn assemble(records: &[Record], evaluators: &[Record], context: &AssemblyContext) -> Option<Run> {
    if !records.iter().any(makes_a_run) {
        return None;
    }
    let tree = Tree::new(records);
    let (mut calls, doubled) = calls::find(&tree);
    tokens::undo_running_sums(&tree, &mut calls);
    turns::assign(&tree, &mut calls);
    let mut all_calls_seen = recover::from_messages(&tree, &mut calls);
    silent_failures::add_refused_tool_calls(&tree, &mut calls);
    silent_failures::add_earlier_attempts(&tree, &mut calls);
    all_calls_seen |= calls.iter().any(|call| !call.is_model());
    handoffs::mark(&tree, &mut calls);
    for call in &mut calls {
        call.settle_blank(&tree, context);
    }
    effects::mark(&tree, &mut calls, &context.tools);

    let top = TopSpans::find(&tree);
    let mut totals = identity::identify(&top, &calls, context.now_s);
    task_result::note(&mut totals, &top, evaluators, &context.hints);
    totals.scores = scores::of_run(&tree, evaluators);
    totals.needs_no_tool = small_talk::needs_no_tool(&top, &calls);
    totals::count(&mut totals, &top, &mut calls, all_calls_seen, context);
    telemetry::note(&mut totals, &top, &calls);
    unrecorded::note(&mut totals, &top, &calls);
    totals.telemetry.doubled = doubled;
    totals.telemetry.is_misdated = arrival_if_misdated(totals.start_ns, records).is_some();
    totals.telemetry.has_unread_score = totals.passed.is_none()
        && records.iter().chain(evaluators).any(|record| !record.facts.labels.evaluations.is_empty());
    let ending = top.ending(&calls, totals.state);
    totals.telemetry.has_unknown_language = ending.unknown_language;
    totals.errors = Some(totals::error_templates(&calls, &ending));
    Some(Run {
        actions: changes::actions_of(&top, &calls, &totals, &ending),
        ending,
        totals,
        agents: handoffs::agents_in_order(&tree, &calls),
        steps: calls.into_iter().map(|call| call.step).collect(),
    })
}

/// Whether traces with this record are a run.
pub fn makes_a_run(record: &Record) -> bool {
    let role = record.facts.labels.role;
    tree::is_node(record) && (role.is_step() || role == Role::Agent || record.facts.run_id.is_some())
}

/// For a run whose start cannot be true, the time at which `serve` got its last record. A start cannot be true if it
/// is before September 2001, as when seconds were sent for nanoseconds, or more than a day after that arrival.
pub fn arrival_if_misdated(start_ns: u64, records: &[Record]) -> Option<u64> {
    const SECOND_NS: u64 = 1_000_000_000;
    const EARLIEST_START_S: u64 = 1_000_000_000;
    const DAY_S: u64 = 86_400;
    let arrival_s = u64::from(records.iter().filter_map(|record| record.received_s).max()?);
    let is_plausible = (EARLIEST_START_S..=arrival_s + DAY_S).contains(&(start_ns / SECOND_NS));
    (!is_plausible).then_some(arrival_s * SECOND_NS)
}
