//! Inputs that break other receivers.

use prost::Message;
use serde_json::json;

use super::*;
use crate::support::traces::{SECOND_NS, attribute};
use crate::support::{assert_has, encodings};

#[test]
fn a_bad_id_costs_only_its_span_and_is_counted_in_the_reply() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let with_bad_ids = |number| {
        let mut bad = [run(99).remove(0), run(99).remove(1), run(99).remove(2)];
        (bad[0].span.trace_id, bad[1].span.trace_id, bad[2].span.span_id) =
            (vec![1, 2, 3], vec![0; 16], Vec::new());
        [&bad[..], &run(number)].concat()
    };
    let reply = serving.post("/v1/traces", &[PROTOBUF], traces::protobuf(&with_bad_ids(0)));
    let by_http = ExportTraceServiceResponse::decode(&reply.body[..]).unwrap();
    let by_grpc = grpc(&serving.grpc, traces::request(&with_bad_ids(1)), None).unwrap();
    assert_eq!((reply.status, &by_http), (200, &by_grpc));
    let partial = by_grpc.partial_success.unwrap();
    assert_eq!(partial.rejected_spans, 3);
    assert_has(&partial.error_message, "trace id");
    let reply = serving.post("/v1/traces", &[JSON], encodings::json(&with_bad_ids(2)).to_string());
    assert_eq!(
        reply.json(),
        json!({"partialSuccess": {"rejectedSpans": "3", "errorMessage": partial.error_message}})
    );
    assert_eq!(stored_spans(&project), 9);
    assert_eq!(
        (metric(&serving, "spans_accepted_total"), metric(&serving, "spans_refused_total")),
        (9.0, 9.0)
    );
}

#[test]
fn broken_text_is_kept_with_a_replacement_character() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let spans = |number| Trace::new(number, "v1").turn("search", "{}", "caf#! menu").spans();
    let broken = |mut bytes: Vec<u8>| {
        let at = memchr::memmem::find(&bytes, b"#!").unwrap();
        bytes[at] = 0xe9;
        bytes
    };
    let in_json = |number| encodings::json(&spans(number)).to_string();
    assert_eq!(serving.post("/v1/traces", &[PROTOBUF], broken(traces::protobuf(&spans(0)))).status, 200);
    assert_eq!(
        raw_grpc(&serving, EXPORT_TRACES, "identity", &broken(traces::protobuf(&spans(1))))
            .header("grpc-status"),
        None
    );
    assert_eq!(serving.post("/v1/traces", &[JSON], in_json(2).replace('#', r"\ud83d")).status, 200);
    assert_eq!(serving.post("/v1/traces", &[JSON], broken(in_json(3).into())).status, 200);
    for number in 0..4 {
        assert_has(&project.json(&["show", &Trace::id(number)]).to_string(), "caf\u{fffd}! menu");
    }
}

#[test]
fn an_attribute_of_five_mebibytes_is_kept_whole() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let result = "long text ".repeat(1 << 19) + "the end";
    let spans = |number| Trace::new(number, "v1").turn("read", "{}", &result).spans();
    serving.send(&spans(0));
    grpc(&serving.grpc, traces::request(&spans(1)), Some(CompressionEncoding::Gzip)).unwrap();
    serving.stop();
    for number in 0..2 {
        assert!(project.ok(&["show", &Trace::id(number), "--format", "json"]).contains(&result));
    }
}

#[test]
fn the_same_request_counts_once_whichever_way_it_comes() {
    let project = Project::new();
    let serving = project.serve(&[]);
    (0..3).for_each(|_| serving.send(&run(0)));
    grpc(&serving.grpc, traces::request(&run(0)), None).unwrap();
    serving.post("/v1/traces", &[JSON], encodings::json(&run(0)).to_string());
    let counts = || {
        project
            .runs()
            .iter()
            .map(|run| json!([run["spans"], run["llm_calls"], run["input_tokens"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(counts(), [json!([3, 1, 100])]);
    serving.stop();
    project.serve(&[]).send(&run(0));
    assert_eq!(counts(), [json!([3, 1, 100])]);
}

#[test]
fn a_late_root_makes_one_whole_run() {
    let project = Project::new();
    let mut steps = run(0);
    let mut root = steps.pop().unwrap();
    root.span.end_time_unix_nano += 3600 * SECOND_NS;
    let serving = project.serve(&[]);
    serving.send(&steps);
    serving.stop();
    assert_eq!(project.runs()[0]["state"], "open");
    project.serve(&[]).send(&[root]);
    let runs = project.runs();
    assert_eq!((runs.len(), &runs[0]["state"], &runs[0]["spans"]), (1, &json!("complete"), &json!(3)));
}

#[test]
fn a_root_that_never_comes_leaves_a_partial_run() {
    let runs = Project::with(&run(0)[..2]).runs();
    assert_eq!((runs.len(), &runs[0]["state"], &runs[0]["tool_calls"]), (1, &json!("partial"), &json!(1)));
}

#[test]
fn clashing_ids_give_one_result_in_either_order_and_doctor_says_so() {
    let under = |version| Trace::new(0, version).turn("search", "{}", version).spans();
    let outcomes = [["v1", "v2"], ["v2", "v1"]].map(|order| {
        let project = Project::new();
        let serving = project.serve(&[]);
        order.iter().for_each(|version| serving.send(&under(version)));
        assert_has(&project.run(&["doctor"]).stdout.to_lowercase(), "clash");
        project.runs()
    });
    assert_eq!(outcomes[0], outcomes[1]);
    assert_eq!(outcomes[0].len(), 1);
}

/// Sends one trace of agent spans with these parents, and runs every command that reads it.
fn check_every_command_finishes(parents: impl Iterator<Item = u64>) {
    let template = run(0).remove(2);
    let link = |(id, parent): (u64, u64)| {
        let mut link = template.clone();
        link.span.span_id = id.to_be_bytes().into();
        link.span.parent_span_id = if parent == 0 { Vec::new() } else { parent.to_be_bytes().into() };
        link.span.attributes = vec![attribute(
            "gen_ai.operation.name",
            ["chat", "invoke_agent", "execute_tool"][id as usize % 3],
        )];
        link
    };
    let spans: Vec<_> = (1..).zip(parents).map(link).collect();
    let project = Project::new();
    let serving = project.serve(&[]);
    serving.send(&[&spans[..], &Trace::new(1, "v2").chat().spans()].concat());
    serving.stop();
    assert_eq!(stored_spans(&project), spans.len() as u64 + 2);
    let shown = project.ok(&["show", &Trace::id(0)]);
    assert!(shown.len() < 1000 * spans.len(), "the output must grow in step with the spans");
    project.json(&["show", &Trace::id(0)]);
    for command in [
        &["findings"][..],
        &["compare", "v1", "v2"],
        &["report", "--week", "2026-W52"],
        &["metrics"],
        &["export", "--out", "tables"],
    ] {
        project.ok(command);
    }
    assert!(matches!(project.run(&["doctor"]).status, Some(0 | 1)));
}

#[test]
fn a_chain_fifty_thousand_deep_stops_no_command() {
    check_every_command_finishes(0..50_000);
}

#[test]
fn a_cycle_and_a_span_that_is_its_own_parent_stop_no_command() {
    check_every_command_finishes([1].into_iter());
    check_every_command_finishes([2, 3, 1, 4, 1].into_iter());
}
