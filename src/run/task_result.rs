//! Whether a run did its task. What a span states goes before evaluations, of which all must pass.

use std::collections::BTreeMap;

use super::context::StoreHints;
use super::identity;
use super::model::Totals;
use super::top_spans::TopSpans;
use crate::dialect::{Digest, Facts, Grade, TaskResult};
use crate::store::Record;

pub fn note(totals: &mut Totals, top: &TopSpans, evaluators: &[Record], hints: &StoreHints) {
    let stated = |facts: &Facts| match facts.labels.task_result {
        Some(TaskResult::Stated(passed)) => Some(passed),
        _ => None,
    };
    let stated = identity::best(top, top.lead(&[]), |mapped| mapped.passed, stated);
    totals.passed = stated.or_else(|| evaluated(top, evaluators, hints));
    totals.outcome_is_evaluated = stated.is_none() && totals.passed.is_some();
}

fn evaluated(top: &TopSpans, evaluators: &[Record], hints: &StoreHints) -> Option<bool> {
    // Events on the run's own spans each judge their own step.
    let mut results: Vec<bool> = top
        .tree
        .nodes
        .iter()
        .flat_map(|node| outcomes(node.record, hints))
        .map(|(_, passed)| passed)
        .collect();

    // An evaluation in a log record or another trace may be sent again, to correct the earlier one of its name.
    // So the latest counts, and of two at the same time, the one that failed.
    let mut latest = BTreeMap::<Digest, (u64, bool)>::new();
    for record in top.tree.logs.iter().copied().chain(evaluators) {
        for (name, passed) in outcomes(record, hints) {
            let time_and_failure = (record.start_ns, !passed);
            let kept = latest.entry(name).or_insert(time_and_failure);
            *kept = time_and_failure.max(*kept);
        }
    }
    results.extend(latest.into_values().map(|(_, failed)| !failed));
    results.into_iter().reduce(|all, passed| all && passed)
}

/// The name and result of each of a record's evaluations that passes or fails.
fn outcomes(record: &Record, hints: &StoreHints) -> impl Iterator<Item = (Digest, bool)> {
    record.facts.evaluations().filter_map(|evaluation| match evaluation.grade {
        Grade::Labelled(passed) => Some((evaluation.name, passed)),
        Grade::Binary(passed) if !hints.graded_evaluations.contains(&evaluation.name) => {
            Some((evaluation.name, passed))
        }
        Grade::Binary(_) | Grade::Scored => None,
    })
}
