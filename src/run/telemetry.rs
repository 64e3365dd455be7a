//! How a run was traced, and what is wrong with that, for `doctor`.

use super::call::RecordedCall;
use super::model::{StepKind, Totals};
use super::top_spans::{OPEN_SECONDS, TopSpans};
use super::tree::SpanNode;
use crate::dialect::{Control, Role};

/// A pipeline or a resumed run has a few traces. More than this under one run id suggests that the id was set once
/// for a whole service.
const MAX_RELATED_TRACES: usize = 9;

pub fn note(totals: &mut Totals, top: &TopSpans, calls: &[RecordedCall]) {
    let nodes = &top.tree.nodes;
    let of_kind = |kind| calls.iter().filter(move |call| call.step.kind == kind);
    let models = || of_kind(StepKind::Model);
    let tools = || of_kind(StepKind::Tool);
    let telemetry = &mut totals.telemetry;

    let main = tools().chain(models()).next().map(|call| call.origin);
    telemetry.origin = main.or_else(|| Some(top.nodes().next()?.labels().origin)).unwrap_or_default();
    let succeeded = |call: &&RecordedCall| !call.has_failed();
    telemetry.shows_content = if tools().next().is_some() {
        any_or_unknown(tools().filter(succeeded).map(|call| call.step.result.is_some()))
    } else {
        any_or_unknown(models().filter(succeeded).map(|call| call.model.requests.is_some()))
    };
    // Only a failure that was read from a result's text has a shape; one that the span states has none.
    telemetry.has_text_error = tools().any(|call| call.has_failed() && call.step.outcome.shape.is_some());

    let lost_attributes = |call: &RecordedCall| call.spans().any(|at| nodes[at].labels().lost_attributes);
    telemetry.lacks_tokens = models()
        .any(|call| call.was_answered() && call.step.input_tokens.is_none() && !lost_attributes(call));
    telemetry.lost_attributes = nodes.iter().any(|node| node.labels().lost_attributes);

    telemetry.has_agent_span = nodes.iter().any(|node| !matches!(node.role(), Role::Other | Role::Runner));
    telemetry.has_clash = top.tree.has_clash;
    telemetry.has_cycle = top.tree.has_cycle;
    telemetry.lacks_root = !top.has_roots();
    telemetry.ends_before_start = nodes.iter().any(|node| node.record.end_ns < node.record.start_ns);
    telemetry.joins_unrelated_traces = totals.run_name.is_some() && joins_unrelated_traces(top);
}

/// Whether any is true; `None` if there are none.
fn any_or_unknown(flags: impl Iterator<Item = bool>) -> Option<bool> {
    flags.reduce(|any, flag| any || flag)
}

/// Whether the traces under one run id look like separate requests.
fn joins_unrelated_traces(top: &TopSpans) -> bool {
    // `improve` gives one id to whatever an execution sends.
    if top.runner.is_some() {
        return false;
    }
    let mut firsts: Vec<&SpanNode> = top.nodes().collect();
    firsts.sort_by_key(|node| node.record.trace_id);
    firsts.dedup_by_key(|node| node.record.trace_id);
    firsts.sort_by_key(|node| node.record.start_ns);

    let waits_for_a_person = top.tree.nodes.iter().any(|node| node.labels().control == Some(Control::Pause));
    let look_unrelated = |pair: &[&SpanNode]| {
        let (earlier, later) = (pair[0], pair[1]);
        let differ = |a: &Option<_>, b: &Option<_>| a.is_some() && b.is_some() && a != b;
        let silence_s = later.record.start_ns.saturating_sub(earlier.record.end_ns) / 1_000_000_000;
        let is_one_service = earlier.labels().service == later.labels().service;
        differ(&earlier.facts().task_id, &later.facts().task_id)
            || differ(&earlier.facts().conversation_id, &later.facts().conversation_id)
            || (is_one_service && differ(&earlier.labels().version, &later.labels().version))
            || (silence_s > OPEN_SECONDS && !waits_for_a_person)
    };
    // Without a span around them, each of a run's calls is a trace of its own.
    let requests = firsts.iter().filter(|node| !node.role().is_step()).count();
    requests > MAX_RELATED_TRACES || firsts.windows(2).any(look_unrelated)
}
