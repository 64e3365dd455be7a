//! Bad input is named, and costs only itself.

use super::*;
use crate::support::encodings::gzip;
use crate::support::{Project, assert_has, traces};

#[test]
fn a_bad_line_is_named_and_the_others_are_kept() {
    let project = Project::new();
    let cut = &line(9)[..200];
    let lines = [
        "starting export",
        &line(0),
        cut,
        "",
        &line(1),
        r#"{"level": "info"}"#,
        "[INFO] done",
        &line(2),
        cut,
    ];
    project.write("traces.jsonl", lines.join("\n"));
    for path in ["traces.jsonl", "."] {
        let output = project.run(&["import", path]).exits(1);
        let named: Vec<_> = output
            .stderr
            .lines()
            .filter_map(|line| line.split_once("traces.jsonl, line ")?.1.split(':').next())
            .collect();
        assert_eq!(named, ["1", "3", "6", "7", "9"], "{}", output.stderr);
        assert_has(&output.stdout, "5 parts that could not be read");
    }
    assert_eq!(project.runs().len(), 3);
}

#[test]
fn refused_spans_are_counted_with_the_first_reason() {
    let project = Project::new();
    let bad_id = line(1).replacen(&Trace::id(1), "010203", 1);
    project.write("traces", format!("{}\n{bad_id}\n", line(0)));
    let output = project.run(&["import", "traces"]).exits(1);
    assert_has(&output.stdout, "9 new, 0 repeated, 1 refused");
    assert_has(&output.stderr, "line 2");
    assert_has(&output.stderr, "trace id");
}

#[test]
fn a_file_that_is_cut_short_gives_what_it_has_and_says_so() {
    let lines: String = (0..50).map(|number| line(number) + "\n").collect();
    let messages: Vec<u8> = (0..50).flat_map(|number| traces::protobuf(&run(number))).collect();
    let list = format!("[{}", lines.replace('\n', ","));
    for (whole, cut) in [(gzip(lines.as_bytes()), 300), (messages, 300), (list.into(), 0)] {
        let project = Project::new();
        project.write("cut", &whole[..whole.len() - cut]);
        assert_has(&project.run(&["import", "cut"]).exits(1).stderr, "cut short");
        assert!(project.runs().len() > 25);
    }
}

#[test]
fn an_input_without_spans_is_an_error_with_its_cause() {
    let project = Project::new();
    let cases: [(&[u8], &str); 10] = [
        (b"PAR1\x15\0", "export it as JSON Lines"),
        (b"", "it is empty"),
        (b" \r\n", "it is empty"),
        (br#"{"resourceSpans": []}"#, "empty requests"),
        (br#"{"resourceMetrics": [{}]}"#, "only metrics"),
        (br#"{"runs": [1, 2]}"#, "JSON of another kind"),
        (b"name,start\nchat,12\n", "not a trace file"),
        (b"PK\x03\x04\0\0", "unpack it first"),
        (b"{\n \"resourceSpans\": [\n  {]\n}", "line 3"),
        (b"\x1f\x8b\x08\0", "readable and whole"),
    ];
    for (bytes, cause) in cases {
        project.write("input", bytes);
        let error = project.error(&["import", "input"]);
        assert_has(&error, "no spans were imported from input");
        assert_has(&error, cause);
    }
    project.write("notes/todo.txt", "nothing here");
    assert_has(&project.error(&["import", "notes"]), "no spans were found in the folder notes");
}

#[test]
fn json_of_another_kind_is_refused_as_that() {
    let project = Project::new();
    for json in [
        r#"{"spans": [{"name": "x", "start": 1}]}"#,
        r#"{"data": [{"spans": [{"span_id": "1", "operation_name": "x"}]}], "result": 5}"#,
        r#"{"data": "text", "trace": [1], "post": [{"title": "Hello"}]}"#,
        r#"[{"id": 1, "timestamp": "2026-12-21", "observations": [{"rain": 2}]}]"#,
        r#"{"data": [{"field": "title", "value": "Hello"}]}"#,
        r#"{"run_id": "ticket-7", "name": "thumbs", "value": 0}"#,
    ] {
        project.write("input.json", json);
        let error = project.error(&["import", "input.json"]);
        assert_has(&error, "line 1: it is JSON of another kind; tracemend reads OTLP");
        assert_has(&error, "Langfuse, LangSmith and CloudWatch");
    }
}

#[test]
fn a_wrong_path_imports_nothing_and_a_useless_file_spares_the_others() {
    let project = Project::new();
    project.write("good", line(0));
    project.write("empty", "");
    assert_has(&project.error(&["import", "good", "missing"]), "cannot read missing");
    assert!(!project.path(".tracemend").exists());
    assert_has(&project.run(&["import", "empty", "good"]).exits(2).stdout, "5 new");
    assert_eq!(project.runs().len(), 1);
}

#[test]
fn a_folder_fails_for_what_may_hold_traces_and_not_for_other_files() {
    let others: [(&str, &[u8], i32); 6] = [
        (".late.json", &line(1).into_bytes(), 1),
        ("notes.txt", b"from Monday", 0),
        ("settings.json", br#"{"level": "info"}"#, 0),
        ("cut.json", &line(1).into_bytes()[..200], 1),
        ("cut.gz", &gzip(line(1).as_bytes())[..30], 1),
        ("more.zip", b"PK\x03\x04\0\0", 1),
    ];
    for (name, content, status) in others {
        let project = Project::new();
        project.write("saved/good.json", line(0));
        project.write(&format!("saved/{name}"), content);
        assert_has(&project.run(&["import", "saved"]).exits(status).stderr, name);
        assert_eq!(project.runs().len(), 1);
    }
    let project = Project::new();
    project.write("saved/good.json", line(0));
    std::os::unix::fs::symlink("unmounted", project.path("saved/more")).unwrap();
    assert_has(&project.run(&["import", "saved"]).exits(1).stderr, "keep the originals");
}
