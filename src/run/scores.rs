//! The scores that a run's evaluation events give it.

use foldhash::HashSet;

use super::tree::Tree;
use crate::score::Score;
use crate::store::{Record, SpanId};
use crate::text::Name;

/// In order of time, each once. `evaluators` are records of other traces that judge the run or its conversation.
pub fn of_run(tree: &Tree, evaluators: &[Record]) -> Vec<Score> {
    let spans = || tree.nodes.iter().map(|node| node.record);
    let logs = || tree.logs.iter().copied();
    if spans().chain(logs()).chain(evaluators).all(|record| record.facts.scores.is_empty()) {
        return Vec::new();
    }
    let steps: HashSet<SpanId> =
        spans().filter(|span| span.facts.labels.role.is_step()).map(|span| span.span_id).collect();
    let mut scores = Vec::new();
    for record in spans().chain(logs()) {
        let span_id = if record.is_log { record.parent_id } else { Some(record.span_id) };
        let step = span_id.filter(|id| steps.contains(id)).map(|id| Name::from(id.to_string()));
        scores
            .extend(record.facts.scores.iter().map(|it| Score { span_id: step.clone(), ..it.score.clone() }));
    }

    let from_outside = || evaluators.iter().flat_map(|record| &record.facts.scores);
    scores.extend(from_outside().filter(|it| it.conversation_id.is_none()).map(|it| it.score.clone()));
    // A run's own score goes before its conversation's.
    let own_names: HashSet<Name> = scores.iter().map(|score| score.name.clone()).collect();
    let of_conversation = from_outside().filter(|it| it.conversation_id.is_some()).map(|it| &it.score);
    scores.extend(of_conversation.filter(|score| !own_names.contains(&score.name)).cloned());

    // The JSON orders scores of one time, so that the order of arrival does not.
    scores.sort_by_cached_key(|score| (score.at_ns, serde_json::to_string(score).unwrap_or_default()));
    scores.dedup();
    scores
}
