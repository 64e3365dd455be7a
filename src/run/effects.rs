//! Whether each tool call reads or changes: by the settings, else by the tool's declared hints, else by its name.

use foldhash::HashMap;

use super::call::RecordedCall;
use super::model::StepKind;
use super::tree::Tree;
use crate::classify::{Deed, Effect, Failure, FailureCause};
use crate::config::Tools;
use crate::dialect::Role;

pub fn mark(tree: &Tree, calls: &mut [RecordedCall], tools: &Tools) {
    let records = tree.nodes.iter().map(|node| node.record).chain(tree.logs.iter().copied());
    let hints = records.flat_map(|record| &record.facts.labels.tool_hints);
    let hints: HashMap<&str, bool> = hints.map(|hint| (hint.tool.as_str(), hint.is_read_only)).collect();
    for call in calls.iter_mut().filter(|call| call.step.kind == StepKind::Tool) {
        let tool = call.step.label();
        let by_name = if call.role == Role::Retrieval { Effect::Reads } else { Effect::of_tool(tool) };
        call.step.effect = match tools.is_read_only(tool).or_else(|| hints.get(tool).copied()) {
            Some(true) => Effect::Reads,
            Some(false) if !by_name.is_change() => Effect::Changes(Deed::Changed),
            _ => by_name,
        };
        // "The coupon is not valid" is a good answer from `check_coupon`, and a failure of `add_coupon`.
        let Effect::Changes(deed) = call.step.effect else { continue };
        let outcome = &mut call.step.outcome;
        let declined_as = outcome.declined_as.as_ref().filter(|_| deed.adds_up());
        if let Some(template) = outcome.rejection.as_ref().or(declined_as).cloned() {
            outcome.failure.get_or_insert(Failure { cause: FailureCause::Error, template });
        }
    }
}
