//! What reaches the disk.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;

use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::common::v1::{
    AnyValue, ArrayValue, InstrumentationScope, KeyValue, KeyValueList,
};
use opentelemetry_proto::tonic::trace::v1::span::{Event, Link};
use parquet::file::reader::{FileReader, SerializedFileReader};
use prost::Message;

use super::*;
use crate::support::traces::attribute;
use crate::support::{assert_has, encodings};

fn store_entries(project: &Project) -> Vec<ignore::DirEntry> {
    ignore::WalkBuilder::new(project.path(".tracemend"))
        .standard_filters(false)
        .build()
        .map(Result::unwrap)
        .collect()
}

/// Every byte of the store, with Parquet pages decompressed.
fn on_disk(project: &Project) -> String {
    let mut all = Vec::new();
    for entry in store_entries(project).iter().filter(|entry| entry.path().is_file()) {
        let bytes = bytes::Bytes::from(std::fs::read(entry.path()).unwrap());
        all.extend(&bytes);
        let Ok(file) = SerializedFileReader::new(bytes) else { continue };
        for group in (0..file.num_row_groups()).map(|index| file.get_row_group(index).unwrap()) {
            let pages =
                (0..group.num_columns()).flat_map(|column| group.get_column_page_reader(column).unwrap());
            pages.for_each(|page| all.extend(page.unwrap().buffer()));
        }
    }
    String::from_utf8_lossy(&all).into_owned()
}

/// Puts `text` in every place where a span or a log record can hold any.
fn send_everywhere(serving: &Serving, text: &str, in_resource: &str) {
    let any = |value| AnyValue { value: Some(value) };
    let holding =
        |key: &str, value| KeyValue { key: key.into(), value: Some(any(value)), ..Default::default() };
    let list = Value::KvlistValue(KeyValueList { values: vec![attribute("inner", text)] });
    let attributes = vec![
        attribute("home.made", text),
        attribute("error.type", text),
        attribute(text, 1),
        holding("nested", Value::ArrayValue(ArrayValue { values: vec![any(list)] })),
        holding("raw", Value::BytesValue([b"\xff", text.as_bytes()].concat())),
    ];
    let arguments = serde_json::json!({"query": text}).to_string();
    let trace = Trace::new(0, "v1").resource("note", in_resource).turn("search", &arguments, text);
    let mut request =
        traces::request(&trace.turn("lookup", "{}", "").failing(text).step(text, attributes.clone()).spans());
    let group = &mut request.resource_spans[0].scope_spans[0];
    group.scope = Some(InstrumentationScope { name: in_resource.into(), ..Default::default() });
    let span = &mut group.spans[0];
    span.trace_state = text.into();
    span.events = vec![Event { name: text.into(), attributes: attributes.clone(), ..Default::default() }];
    span.links =
        vec![Link { trace_state: text.into(), attributes: attributes.clone(), ..Default::default() }];
    assert_eq!(serving.post("/v1/traces", &[PROTOBUF], request.encode_to_vec()).status, 200);

    let mut logs = encodings::evaluation(0, "pass");
    let log = &mut logs.resource_logs[0].scope_logs[0].log_records[0];
    log.attributes.extend(attributes);
    (log.body, log.severity_text) = (Some(any(Value::StringValue(text.into()))), text.into());
    assert_eq!(serving.post("/v1/logs", &[PROTOBUF], logs.encode_to_vec()).status, 200);
}

#[test]
fn no_secret_reaches_the_log_or_a_segment() {
    let project = Project::new();
    project.write("tracemend.toml", "[privacy]\nmask = ['EMP-\\d+']\nmask_keys = ['patient.name']\n");
    let serving = project.serve(&[]);
    let text = ["harmless words, sk", "-Canary1Canary1Canary1, EMP-7654321 and password=canary2"].concat();
    send_everywhere(&serving, &text, &text);
    let named = Trace::new(1, "v1")
        .root("http.request.header.authorization", "canary3")
        .root("patient.name", "Canary Four");
    serving.send(&named.chat().spans());
    let in_the_log = on_disk(&project);
    serving.stop();
    for stored in [in_the_log, on_disk(&project)] {
        assert!(stored.contains("harmless words, [masked:"));
        assert!(!stored.to_lowercase().contains("canary") && !stored.contains("7654321"));
    }
    assert!(
        project.runs().iter().all(|run| run["input_tokens"].as_u64() >= Some(100)),
        "counts are no secrets"
    );
}

#[test]
fn calls_that_differ_only_in_a_secret_are_no_loop() {
    let tries = |number, passwords: [&str; 3]| {
        let attempt = |trace: Trace, password: &&str| {
            trace.turn("login", &format!(r#"{{"password": "{password}"}}"#), "try again")
        };
        passwords.iter().fold(Trace::new(number, "v1"), attempt).spans()
    };
    let project = Project::with(&[tries(0, ["a", "a", "a"]), tries(1, ["a", "b", "c"])].concat());
    let loops = |run: &serde_json::Value| run["findings"].to_string().contains("call-loop");
    let looping: Vec<_> = project.runs().into_iter().filter(loops).map(|run| run["run_id"].clone()).collect();
    assert_eq!(looping, [Trace::id(0)]);
}

#[test]
fn content_none_leaves_no_content() {
    let project = Project::new();
    let serving = project.serve(&["--content", "none"]);
    send_everywhere(&serving, "Error: the canary is unwell", "about the sender");
    let in_the_log = on_disk(&project);
    serving.stop();
    for stored in [in_the_log, on_disk(&project)] {
        assert!(stored.contains("about the sender") && stored.contains("execute_tool search"));
        assert!(!stored.contains("canary") && !stored.contains("unwell"));
    }
}

#[test]
fn content_none_keeps_no_query_that_names_a_span() {
    let project = Project::new();
    let serving = project.serve(&["--content", "none"]);
    let retrieval = vec![traces::attribute("gen_ai.operation.name", "retrieval")];
    serving.send(&Trace::new(1, "v1").step("retrieval is the canary unwell", retrieval).spans());
    assert!(!on_disk(&project).contains("canary"));
    assert_eq!(project.runs()[0]["tool_calls"], 1);
}

#[test]
fn detectors_find_the_same_without_content() {
    let empty = Trace::new(0, "v1").turn("search", "1", "[]").turn("search", "2", "No results found.").chat();
    let looping =
        (0..3).fold(Trace::new(1, "v1"), |trace, _| trace.turn("read", "{}", "the same page")).chat();
    let failing = Trace::new(2, "v1")
        .turn("pay", "{}", "Error: card declined")
        .turn("fetch", "{}", "")
        .failing("timed out");
    let body = traces::protobuf(&[empty.spans(), looping.spans(), failing.spans()].concat());
    let [full, by_flag, by_file] =
        [(&[][..], ""), (&["--content", "none"], ""), (&[], "privacy.content = 'none'")].map(
            |(flags, settings)| {
                let project = Project::new();
                project.write("tracemend.toml", settings);
                project.write("spans", &body);
                project.ok(&[&["import", "spans"], flags].concat());
                (project.runs(), on_disk(&project).contains("the same page"))
            },
        );
    assert_eq!((full.1, by_flag.1, by_file.1), (true, false, false));
    assert_eq!((&by_flag.0, &by_file.0), (&full.0, &full.0));
    let kinds: BTreeSet<_> = full
        .0
        .iter()
        .flat_map(|run| run["findings"].as_array().unwrap())
        .filter_map(|kind| kind.as_str())
        .collect();
    assert!(
        kinds.is_superset(&["repeated-empty-retrieval", "call-loop", "tool-error", "tool-timeout"].into()),
        "{kinds:?}"
    );
}

#[test]
fn a_bad_pattern_stops_the_start() {
    let project = Project::new();
    for (pattern, cause) in [("(open", "not a valid regular expression"), ("x*", "matches empty text")] {
        project.write("tracemend.toml", format!("privacy.mask = ['{pattern}']"));
        assert_has(&project.error(&["serve", "--grpc", "0", "--http", "0"]), cause);
    }
}

#[test]
fn the_stores_files_are_private() {
    let project = Project::with(&run(0));
    let serving = project.serve(&[]);
    serving.send(&run(1));
    for entry in store_entries(&project) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", entry.path().display());
    }
}
