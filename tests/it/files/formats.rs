//! Each format gives the same runs as plain protobuf.

use std::fs::File;

use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use prost::Message;
use serde_json::{Value, json};

use super::*;
use crate::support::encodings::{evaluation, gzip, zstd};
use crate::support::{Output, Project, assert_has, traces};

fn framed(messages: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    messages
        .into_iter()
        .flat_map(|message| [(message.len() as u32).to_be_bytes().into(), message].concat())
        .collect()
}

fn jaeger(number: u64) -> Value {
    let tags = |attributes: &[KeyValue]| -> Vec<Value> {
        let tag = |attribute: &KeyValue| match attribute.value.clone().unwrap().value.unwrap() {
            Any::IntValue(number) => json!({"key": attribute.key, "type": "int64", "value": number}),
            Any::StringValue(text) => json!({"key": attribute.key, "type": "string", "value": text}),
            other => panic!("no tag for {other:?}"),
        };
        attributes.iter().map(tag).collect()
    };
    let short = |id: &[u8]| hex::encode(id).trim_start_matches('0').to_owned();
    let spell = |Span { span, .. }: &Span| {
        let mut tags = tags(&span.attributes);
        if let Some(status) = &span.status {
            tags.push(json!({"key": "error", "type": "bool", "value": true}));
            tags.push(json!({"key": "otel.status_description", "type": "string", "value": status.message}));
        }
        let parent = json!([{"refType": "CHILD_OF", "traceID": short(&span.trace_id), "spanID": short(&span.parent_span_id)}]);
        json!({
            "traceID": short(&span.trace_id), "spanID": short(&span.span_id), "operationName": span.name,
            "references": if span.parent_span_id.is_empty() { Value::Null } else { parent },
            "startTime": span.start_time_unix_nano / 1000,
            "duration": (span.end_time_unix_nano - span.start_time_unix_nano) / 1000,
            "tags": tags, "logs": [], "processID": "p1",
        })
    };
    let spans = run(number);
    let process = json!({"serviceName": "helpdesk", "tags": tags(&spans[0].resource[1..])});
    json!({"spans": spans.iter().map(spell).collect::<Value>(), "processes": {"p1": process}})
}

#[test]
fn every_format_holds_the_very_same_spans() {
    let project = Project::with(&[run(0), run(1)].concat());
    let (both, lines) = (encodings::json(&[run(0), run(1)].concat()), format!("{}\n{}\n", line(0), line(1)));
    let messages = [0, 1].map(|number| traces::protobuf(&run(number)));
    let utf16 =
        format!("\u{feff}{both:#}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let old_tempo = both
        .to_string()
        .replace("resourceSpans", "batches")
        .replace("scopeSpans", "instrumentationLibrarySpans");
    let formats: [(&str, Vec<u8>); 14] = [
        ("JSON", format!("{both:#}").into()),
        ("JSON Lines in gzip", gzip(lines.as_bytes())),
        ("JSON Lines from Windows", format!("\u{feff}{}", lines.replace('\n', "\r\n\r\n")).into()),
        ("UTF-16", utf16),
        ("a list of requests", format!("[{},\n{}]", line(0), line(1)).into()),
        ("protobuf in zstd", zstd(&messages.concat())),
        ("file exporter, proto", framed(messages.clone())),
        ("file exporter, proto in zstd", framed(messages.iter().map(|message| zstd(message)))),
        ("file exporter, JSON in zstd", framed(lines.lines().map(|line| zstd(line.as_bytes())))),
        ("file exporter, native compression", zstd(&framed(messages))),
        ("Tempo v1", old_tempo.into()),
        ("Tempo v2", json!({"trace": both, "metrics": {"inspectedBytes": "1"}}).to_string().into()),
        ("Jaeger", json!({"data": [jaeger(0), jaeger(1)], "errors": null}).to_string().into()),
        ("Jaeger, trace by trace", format!("{:#}\n{:#}", jaeger(0), jaeger(1)).into()),
    ];
    let before = project.runs();
    for (format, bytes) in formats {
        project.write("saved.txt", bytes);
        let output = project.run(&["import", "saved.txt"]).exits(0);
        assert!(
            output.stdout.contains("0 new, 10 repeated, 0 refused") && output.stderr.is_empty(),
            "{format}: {output:?}"
        );
    }
    assert_eq!(project.runs(), before);
}

#[test]
fn standard_input_may_be_compressed() {
    let project = Project::new();
    let input = File::open(project.write("in", gzip(line(0).as_bytes()))).unwrap();
    assert_has(&Output::of(project.command(&["import", "-"]).stdin(input)).exits(0).stdout, "5 new");
}

#[test]
fn a_file_of_log_records_adds_to_stored_runs() {
    let project = Project::with(&run(0));
    project.write("later", evaluation(0, "fail").encode_to_vec());
    assert_has(&project.ok(&["import", "later"]), "Log records: 1 new, 0 repeated");
    assert_has(&project.ok(&["import", "later"]), "Log records: 0 new, 1 repeated");
    assert_eq!(project.runs()[0]["passed"], false);
}

#[test]
fn a_folder_gives_its_trace_files_and_a_note_on_the_others() {
    let project = Project::new();
    project.write("saved/monday/a", traces::protobuf(&run(0)));
    project.write("saved/b.jsonl", format!("{}\n{{\"resourceMetrics\":[]}}\n", line(1)));
    project.write("saved/README.md", format!("A request looks like this:\n{}\n", line(2)));
    project.write("saved/truth.json", r#"{"spans": 10, "data": [{"spans": [{"name": "x"}]}]}"#);
    project.write("saved/logo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    for summary in ["10 new, 0 repeated", "0 new, 10 repeated"] {
        let output = project.run(&["import", "saved", "--store", "saved/store"]).exits(0);
        assert_has(&output.stdout, summary);
        let skipped = ["README.md", "logo.png", "truth.json"]
            .map(|name| format!("skipped saved/{name}: it holds no traces or logs\n"));
        assert_eq!(output.stderr, skipped.concat());
    }
}
