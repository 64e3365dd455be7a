//! The records of `aws/spans`, as each way out of CloudWatch wraps them.

use serde_json::{Value, json};

use super::refund::{self, ANSWER, ERROR, REQUEST, at, check, lines};
use crate::support::{Project, assert_has};

const TRACE: &str = "6ac52cb76b734da6a3ce929d0e0e4736";

fn nanoseconds(second: u64) -> u64 {
    (1_797_843_600 + second) * 1_000_000_000
}

fn spans() -> Vec<Value> {
    let id = |number: u64| format!("{number:016x}");
    let span = |(number, name, start, end, attributes)| {
        json!({
            "resource": {"attributes": {"service.version": "v7"}}, "scope": {"name": "shop", "version": ""},
            "traceId": TRACE, "spanId": id(number), "parentSpanId": (number > 1).then(|| id(1)), "flags": 256,
            "name": name, "kind": "INTERNAL", "startTimeUnixNano": nanoseconds(start),
            "endTimeUnixNano": nanoseconds(end), "durationNano": (end - start) * 1_000_000_000, "attributes": attributes,
            "status": if number == 3 { json!({"code": "ERROR", "message": ERROR}) } else { json!({"code": "UNSET"}) },
        })
    };
    refund::spans().map(span).into()
}

fn each(wrap: impl Fn(&Value) -> Value) -> Value {
    spans().iter().map(wrap).collect()
}

fn event(message: &str) -> Value {
    json!({"logStreamName": "default", "timestamp": 1, "message": message, "ingestionTime": 2})
}

#[test]
fn each_way_out_gives_the_run() {
    let rows = each(
        |span| json!([{"field": "@timestamp", "value": at(0)}, {"field": "@message", "value": span.to_string()}]),
    );
    let in_s3 = spans().iter().map(|span| format!("{} {span}\n", at(0))).collect();
    let cells: String =
        spans().iter().map(|span| format!("1,\"{}\"\n", span.to_string().replace('"', "\"\""))).collect();
    for file in [
        lines(&spans()),
        json!({"session_id": "c9", "spans": spans()}).to_string(),
        format!("{:#}", json!({"events": each(|span| event(&span.to_string())), "searchedLogStreams": []})),
        format!("{:#}", each(|span| span.to_string().into())),
        each(|span| span.to_string().into()).to_string(),
        format!("{:#}", json!({"results": rows, "status": "Complete"})),
        rows.to_string(),
        format!("{:#}", each(|span| json!({"@timestamp": at(0), "@message": span}))),
        format!("@timestamp,@message\n{cells}"),
        in_s3,
    ] {
        check(&[file], TRACE);
    }
    refund::check_without_content(&lines(&spans()), TRACE);
}

#[test]
fn content_that_was_logged_apart_comes_back() {
    let mut spans = spans();
    for key in ["gen_ai.input.messages", "gen_ai.output.messages"] {
        spans[1]["attributes"][key].take();
        spans[3]["attributes"][key].take();
    }
    let blocks = |text| json!([{"text": text}]).to_string();
    let log = |span: &Value, input: Value, outputs: [Value; 2]| {
        json!({
            "timeUnixNano": span["endTimeUnixNano"], "traceId": TRACE, "spanId": span["spanId"],
            "body": {
                "input": {"messages": [{"role": "user", "content": input}]},
                "output": {"messages": outputs.map(|content| json!({"role": "assistant", "content": content}))},
            },
        })
    };
    let plain = [REQUEST.into(), "Earlier words".into(), ANSWER.into()];
    let of_strands = [
        json!({"content": blocks(REQUEST)}),
        json!({"message": blocks(ANSWER), "finish_reason": "end_turn"}),
        json!({"content": blocks("Earlier words")}),
    ];
    for [input, outputs @ ..] in [plain, of_strands] {
        let logs = [1, 3].map(|at| log(&spans[at], input.clone(), outputs.clone()));
        check(&[lines(&logs), lines(&spans)], TRACE);
    }
}

#[test]
fn a_message_that_is_damaged_or_missing_is_named() {
    let project = Project::new();
    let whole = spans()[1].to_string();
    let events = [event(&whole), event("Started the server"), event(&whole[..whole.len() - 9])];
    project.write("events.json", format!("{:#}", json!({"events": events})));
    let stderr = project.run(&["import", "events.json"]).exits(1).stderr;
    assert_has(&stderr, "line 15: its message is a record that is cut short");
    assert_has(&stderr, "1 piece of other output, the first on line 9");

    project.write(
        "rows.json",
        json!({"results": [[{"field": "spanId", "value": "1"}, {"field": "@ptr", "value": "a"}]]})
            .to_string(),
    );
    assert_has(&project.error(&["import", "rows.json"]), "a row without @message");
}
