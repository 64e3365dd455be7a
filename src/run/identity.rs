//! Whose run it is: its ids, its agent, its user, its version and its task.
//!
//! Several spans may name each. `improve`'s own span goes first, then a key from `[attributes]` on any span,
//! and then the built-in keys from the outside in.

use super::attributes;
use super::call::{RecordedCall, duration_ms};
use super::model::{Cut, System, Telemetry, Totals, UNNAMED};
use super::top_spans::TopSpans;
use super::tree::SpanNode;
use crate::dialect::{Facts, Mapped, Role, VersionSource};
use crate::store::TraceId;
use crate::text::Name;

pub fn identify(top: &TopSpans, calls: &[RecordedCall], now_s: u64) -> Totals {
    let lead = top.lead(calls);
    let versioned = versioned(top, lead).labels();
    let state = top.state(now_s);
    let (start_ns, end_ns) = top.times(state);
    Totals {
        run_name: best(top, lead, |mapped| mapped.run_id, |facts| facts.run_id.clone()),
        trace_ids: trace_ids(top, lead),
        cut: cut(top, lead),
        conversation_id: best(
            top,
            lead,
            |mapped| mapped.conversation_id,
            |facts| facts.conversation_id.clone(),
        ),
        user_id: best(top, lead, |mapped| mapped.user_id, |facts| facts.user_id.clone()),
        attributes: attributes::of_run(top, lead),
        agent: agent(top, lead, calls).cloned().unwrap_or(Name::const_new(UNNAMED)),
        harness_version: versioned.version.clone().unwrap_or(Name::const_new("unversioned")),
        task_id: best(top, lead, |mapped| mapped.task_id, |facts| facts.task_id.clone()),
        state,
        paused: top.is_paused(calls),
        start_ns,
        duration_ms: end_ns.and_then(|end_ns| duration_ms(start_ns, end_ns.saturating_sub(top.waited_ns()))),
        spans: top.tree.nodes.len() as u32,
        system: System { revision: lead.labels().revision.clone(), ..Default::default() },
        telemetry: Telemetry { version_source: versioned.version_source, ..Telemetry::default() },
        ..Totals::default()
    }
}

/// One fact of the run, from the record that has the best claim to it.
pub fn best<T>(
    top: &TopSpans,
    lead: &SpanNode,
    is_mapped: fn(Mapped) -> bool,
    read: impl Fn(&Facts) -> Option<T>,
) -> Option<T> {
    if let Some(value) = top.runner.and_then(|runner| read(runner.facts())) {
        return Some(value);
    }
    let spans = std::iter::once(lead).chain(&top.tree.nodes).map(SpanNode::facts);
    let logs = top.tree.logs.iter().map(|log| &log.facts);
    // The outermost value under a built-in key counts only if no record has one under a mapped key.
    let mut built_in = None;
    let mapped = spans.chain(logs).find_map(|facts| {
        if is_mapped(facts.labels.mapped) {
            return read(facts);
        }
        if built_in.is_none() {
            built_in = read(facts);
        }
        None
    });
    mapped.or(built_in)
}

fn agent<'a>(top: &TopSpans<'a>, lead: &'a SpanNode<'a>, calls: &'a [RecordedCall]) -> Option<&'a Name> {
    let named_by =
        |node: &'a SpanNode<'a>| node.labels().resource_agent.as_ref().or(node.labels().agent.as_ref());
    let by_runner = top
        .runner
        .and_then(|runner| runner.labels().agent.as_ref().or(runner.labels().resource_agent.as_ref()));
    // An agent that is called as a tool does not name its caller's run.
    let mapped = [lead]
        .into_iter()
        .chain(&top.tree.nodes)
        .find(|node| node.labels().mapped.agent && node.outer_tool.is_none());
    // An agent's own steps may know a name that its span lacks. In a workflow they name only one of its nodes.
    let mut own_steps = calls.iter().filter(|call| {
        let dialogue = top.tree.nodes[call.node].dialogue;
        !matches!(lead.role(), Role::Workflow | Role::Chain)
            && (dialogue.is_none() || dialogue == top.spans.first().copied())
    });
    by_runner
        .or_else(|| named_by(mapped.unwrap_or(lead)))
        .or_else(|| own_steps.find_map(|call| call.step.agent.as_ref()))
        .or_else(|| top.tree.nodes[top.tree.trace_record()?].labels().agent.as_ref())
        .or(lead.labels().service.as_ref())
}

/// The span that gives the run its version. Any key counts on the lead span. `harness.version` and
/// `langfuse.release` also count on other spans of its service, and a mapped key counts on any span.
fn versioned<'a>(top: &TopSpans<'a>, lead: &'a SpanNode<'a>) -> &'a SpanNode<'a> {
    if let Some(runner) = top.runner.filter(|runner| runner.labels().version.is_some()) {
        return runner;
    }
    let is_own_service = |node: &SpanNode| node.labels().service == lead.labels().service;
    let speaks_for_the_run = |node: &&SpanNode| match node.labels().version_source {
        VersionSource::Mapped => true,
        VersionSource::Harness | VersionSource::Release => is_own_service(node) || node.is_trace_record(),
        _ => false,
    };
    let candidates = [lead].into_iter().chain(top.tree.nodes.iter().filter(speaks_for_the_run));
    let with_version = candidates.filter(|node| node.labels().version.is_some());
    with_version.min_by_key(|node| (node.labels().version_source, !is_own_service(node))).unwrap_or(lead)
}

/// The lead span's trace first, and then the others in order.
fn trace_ids(top: &TopSpans, lead: &SpanNode) -> Vec<TraceId> {
    let own = lead.record.trace_id;
    let mut ids = vec![own];
    ids.extend(top.tree.nodes.iter().map(|node| node.record.trace_id).filter(|id| *id != own));
    ids[1..].sort_unstable();
    ids.dedup();
    ids
}

fn cut(top: &TopSpans, lead: &SpanNode) -> Option<Box<Cut>> {
    let spans = || top.tree.nodes.iter().map(|node| node.record);
    spans().find(|span| span.cut_from.is_some())?;
    let own = lead.record.cut_from.as_deref();

    let mut named: Vec<_> = (spans().chain(top.tree.logs.iter().copied()))
        .filter(|record| record.cut_from.as_ref().map_or(!record.is_log, |cut| cut.names_its_trace))
        .map(|record| (record.stored_trace() != lead.record.stored_trace(), record.stored_trace()))
        .collect();
    named.sort_unstable();
    named.dedup();

    let latest_ns = own.and_then(|own| own.latest_ns.clone());
    let mut span_ids: Vec<_> = spans().filter(|_| latest_ns.is_some()).map(|span| span.span_id).collect();
    span_ids.sort_unstable();
    Some(Box::new(Cut {
        home: own.map_or_else(|| lead.record.trace_id.key(), |own| own.home),
        sent_trace_ids: named.into_iter().map(|(_, id)| id).collect(),
        latest_ns,
        span_ids,
    }))
}
