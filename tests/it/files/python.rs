//! What the Python SDK's console and file exporters write.

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use super::refund::{self, ANSWER, ERROR, at, check, lines};
use crate::support::{Project, assert_has};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

fn spans() -> Vec<Value> {
    let id = |number: u64| format!("0x{number:016x}");
    let span = |(number, name, start, end, attributes)| {
        json!({
            "name": name,
            "context": {"trace_id": format!("0x{TRACE}"), "span_id": id(number), "trace_state": "[]"},
            "kind": "SpanKind.INTERNAL", "parent_id": (number > 1).then(|| id(1)),
            "start_time": at(start), "end_time": at(end),
            "status": if number == 3 { json!({"status_code": "ERROR", "description": ERROR}) } else { json!({"status_code": "UNSET"}) },
            "attributes": attributes, "events": [], "links": [],
            "resource": {"attributes": {"service.version": "v7"}, "schema_url": ""},
        })
    };
    refund::spans().map(span).into()
}

fn printed(record: &Value) -> String {
    let mut text = Vec::new();
    record
        .serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(b"    ")))
        .unwrap();
    String::from_utf8(text).unwrap() + "\n"
}

/// Each span after something that a program may print.
fn console() -> String {
    let others =
        ["[INFO] ready\n{\"level\": \"info\"}\n", "{'a': 1,\n 'b': \"x\n{\n", "Thinking...", "[1, 2]\n"];
    others.iter().zip(spans()).map(|(other, span)| format!("{other}{}", printed(&span))).collect()
}

#[test]
fn each_layout_gives_the_run() {
    let indented: Vec<_> = spans().iter().map(printed).collect();
    let in_compose = console()
        .lines()
        .enumerate()
        .map(|(number, line)| format!("app-1 | 09:00:{:02} {line}\ndb-1  | ready\n", number % 60))
        .collect();
    for file in [
        indented.concat(),
        format!("[{}]", indented.join(",")),
        json!(spans()).to_string(),
        lines(&spans()),
        console(),
        console().replace('\n', "\r\n"),
        in_compose,
    ] {
        check(&[file], TRACE);
    }
    refund::check_without_content(&console(), TRACE);
}

#[test]
fn a_log_record_gives_its_span_the_reply() {
    let mut spans = spans();
    spans[3]["attributes"]["gen_ai.output.messages"].take();
    let log = json!({
        "body": {"finish_reason": "stop", "message": {"role": "assistant", "content": ANSWER}},
        "severity_number": 9, "severity_text": null, "attributes": null, "dropped_attributes": 0,
        "timestamp": null, "observed_timestamp": at(6), "trace_id": format!("0x{TRACE}"),
        "span_id": "0x0000000000000004", "trace_flags": 1, "resource": {"attributes": {}, "schema_url": ""},
        "event_name": "gen_ai.choice",
    });
    check(&[format!("Hello{}{}", printed(&log), lines(&spans))], TRACE);
}

#[test]
fn other_output_gets_a_note_and_a_damaged_span_a_warning() {
    let project = Project::new();
    project.write("logs/agent.log", console());
    assert_has(&project.run(&["import", "logs"]).exits(0).stderr, "of other output, the first on line 1");

    let [first, second, ..] = &spans().iter().map(printed).collect::<Vec<_>>()[..] else { unreachable!() };
    let cut_at = first.find("    \"kind\"").unwrap();
    for (damaged, warning) in [
        (&first[..cut_at], "not valid JSON"),
        (&first[cut_at..], "a record that is cut short"),
        (&first.replace(&at(0), "noon"), "line 1, span \"0x0000000000000001\": its start_time is not a time"),
        (&first.replace(TRACE, "4bf9"), "its trace id is not 32 hex digits"),
        (&first.replace("\"name\"", "\"title\""), "line 1: a span that lacks some of its fields"),
    ] {
        project.write("damaged.log", format!("{damaged}{second}"));
        let output = project.run(&["import", "damaged.log"]).exits(1);
        assert_has(&output.stderr, warning);
        assert_has(&output.stdout, "0 new, 1 repeated");
    }
}

#[test]
fn a_framework_is_known_without_its_scope() {
    let mut spans = spans();
    spans[1]["name"] = "OpenAI._prepare_chat_with_tools".into();
    spans[1]["attributes"] = json!({"openinference.span.kind": "LLM"});
    let project = Project::new();
    project.write("spans.json", lines(&spans));
    project.ok(&["import", "spans.json"]);
    assert_eq!(project.runs()[0]["llm_calls"], 1);
}
