//! What must hold for any spans at all, however they are linked and whatever they carry.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;
use crate::config::Config;
use crate::dialect::{DigestKey, Normaliser, SessionLabels, SessionPart};
use crate::otlp::any_value::Value;
use crate::otlp::{AnyValue, InstrumentationScope, KeyValue, Resource, Span};
use crate::store::{SpanId, TraceId};

const KINDS: &[(&str, &str)] = &[
    ("gen_ai.operation.name", "chat"),
    ("gen_ai.operation.name", "execute_tool"),
    ("gen_ai.operation.name", "invoke_agent"),
    ("openinference.span.kind", "LLM"),
    ("openinference.span.kind", "TOOL"),
    ("openinference.span.kind", "RETRIEVER"),
    ("langsmith.span.kind", "chain"),
    ("langfuse.observation.type", "generation"),
    ("harness.runner", "true"),
    ("http.route", "/"),
];
const KEYS: &[&str] = &[
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.tool.name",
    "gen_ai.tool.call.id",
    "gen_ai.tool.call.result",
    "gen_ai.agent.name",
    "gen_ai.usage.input_tokens",
    "harness.version",
    "input.value",
    "output.value",
    "llm.output_messages.0",
    "llm.output_messages.0.message.tool_calls.0.tool_call.id",
    "langfuse.observation.usage_details",
];
const VALUES: &[&str] = &[
    "a",
    "transfer_to_é",
    "18446744073709551615",
    "7",
    "[]",
    "Error: no",
    "content='x\\",
    r#"{"input": 1e300, "output": -1}"#,
    r#"{"output": {"lc": 1, "type": "constructor", "kwargs": null}}"#,
    r#"{"messages": ["ChatMessage(_role=<'tool'>, _content=[R(result='[]', origin=None)])"]}"#,
    r#"[{"role": "assistant", "parts": [{"type": "tool_call", "id": "a", "name": "a"}, {"type": "tool_call"}]}]"#,
    r#"[{"role": "tool", "parts": [{"type": "tool_call_response", "id": "a", "response": []}]}]"#,
];

fn record() -> impl Strategy<Value = Record> {
    let ids = (0..2_u8, 1..9_u64, proptest::option::of(1..10_u64));
    let times = (select(&[0, 1, 2, 3, 5, u64::MAX][..]), select(&[0, 2, 3, 4, 9, u64::MAX][..]));
    let scope = select(&["", "instrumentation.openai", "instrumentation.haystack"][..]);
    let attributes = (select(KINDS), vec((select(KEYS), select(VALUES)), 0..6));
    (ids, times, scope, attributes).prop_map(
        |((trace, id, parent), (start_ns, end_ns), scope, (kind, more))| {
            let text = |value: &str| Some(AnyValue { value: Some(Value::StringValue(value.into())) });
            let pair = |(key, value): (&str, &str)| KeyValue {
                key: key.into(),
                value: text(value),
                ..Default::default()
            };
            let span =
                Span { attributes: [kind].into_iter().chain(more).map(pair).collect(), ..Default::default() };
            let (key, resource) = (DigestKey::default(), Resource::default());
            let digest = key.digest(format!("{scope} {span:?}").as_bytes()).0;
            let scope = InstrumentationScope { name: scope.into(), ..Default::default() };
            Record {
                trace_id: TraceId([trace; 16]),
                span_id: SpanId(id),
                parent_id: parent.map(SpanId),
                start_ns,
                end_ns,
                received_s: None,
                digest,
                is_log: false,
                content_dropped: false,
                facts: Normaliser::new(&Config::default(), key).sender(&resource, &scope).span(&span),
                otlp: None,
                cut_from: None,
            }
        },
    )
}

/// Any record, which half of the time is a coding agent's span or event. Ids do not repeat, as a sender's do not.
fn records_of_sessions() -> impl Strategy<Value = Vec<Record>> {
    use SessionPart::*;
    let parts = [
        (Role::Agent, Prompt),
        (Role::Model, Call),
        (Role::Tool, Call),
        (Role::Tool, Script),
        (Role::Tool, CallInScript),
        (Role::Tool, Detail),
        (Role::Model, Detail),
        (Role::Model, Request),
        (Role::Other, Aside),
    ];
    let of_session = proptest::option::of((
        select(parts.to_vec()),
        any::<bool>(),
        proptest::option::of(select(&["s1", "s2"][..])),
    ));
    vec((record(), of_session), 1..14).prop_map(|records| {
        let mut numbered = Vec::new();
        for (id, (mut record, of_session)) in (1..).zip(records) {
            record.span_id = SpanId(id);
            if let Some(((role, part), is_log, session)) = of_session {
                let labels = std::sync::Arc::make_mut(&mut record.facts.labels);
                (labels.role, labels.session) =
                    (role, Some(SessionLabels { part, ..SessionLabels::default() }));
                (record.is_log, record.facts.conversation_id) = (is_log, session.map(Into::into));
            }
            numbered.push(record);
        }
        numbered
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn order_and_repeats_change_nothing(records in vec(record(), 1..14)) {
        let again: Vec<_> = records.iter().rev().chain(&records).cloned().collect();
        let once = assemble(&records, &[], &AssemblyContext::default());
        let twice = assemble(&again, &[], &AssemblyContext::default());
        prop_assert_eq!(format!("{once:?}"), format!("{twice:?}"));
    }

    #[test]
    fn cutting_loses_no_record_and_ignores_order_and_repeats(records in records_of_sessions()) {
        let runs_of = |records: &[Record]| {
            let mut cut = cut(records).unwrap_or(records.to_vec());
            let stored: BTreeSet<_> = cut.iter().map(|record| (record.stored_trace(), record.span_id)).collect();
            cut.sort_by_key(|record| record.trace_id);
            let traces = cut.chunk_by(|a, b| a.trace_id == b.trace_id);
            (stored, format!("{:?}", Vec::from_iter(traces.map(|trace| assemble(trace, &[], &AssemblyContext::default())))))
        };
        let again: Vec<_> = records.iter().rev().chain(&records).cloned().collect();
        prop_assert_eq!(runs_of(&records).0.len(), records.len());
        prop_assert_eq!(runs_of(&records), runs_of(&again));
    }

    #[test]
    fn copies_that_an_older_release_stored_without_content_give_way(records in vec(record(), 1..14)) {
        let new = Vec::from_iter(records.into_iter().map(|record| Record { content_dropped: true, ..record }));
        let as_older = |record: &Record| {
            let mut older = record.clone();
            let was_searched = std::sync::Arc::make_mut(&mut older.facts.labels).id_search.take().is_some();
            older.digest ^= u32::from(was_searched);
            older
        };
        let old = Vec::from_iter(new.iter().map(as_older));
        let [of_old, of_new, of_both] =
            [&old[..], &new, &[old.clone(), new.clone()].concat()].map(|records| assemble(records, &[], &AssemblyContext::default()));
        prop_assert_eq!(format!("{of_both:?}"), format!("{of_new:?}"));
        prop_assert!(of_old.is_none_or(|run| !run.actions.shows_ids));
    }

    #[test]
    fn every_span_is_in_the_tree_once_and_steps_are_in_order(records in vec(record(), 1..14)) {
        let ids: BTreeSet<_> = records.iter().map(|record| (record.trace_id, record.span_id)).collect();
        prop_assert_eq!(span_tree(&records).len(), ids.len());
        if let Some(run) = assemble(&records, &[], &AssemblyContext::default()) {
            prop_assert_eq!(run.totals.spans as usize, ids.len());
            prop_assert!(run.steps.is_sorted_by_key(|step| step.start_ns));
        }
    }
}
