//! Langfuse's downloads, API pages and exports.

use serde_json::{Value, json};

use super::refund::{self, ANSWER, ERROR, REQUEST, arguments, at, check, lines};
use crate::delete::files_holding;
use crate::support::{Project, assert_has};

const TRACE: &str = "ticket-7";

fn trace() -> Value {
    json!({
        "id": TRACE, "timestamp": at(0), "name": "support", "userId": "u7", "sessionId": "c9", "release": "v7",
        "input": REQUEST, "output": ANSWER, "metadata": {"tier": "gold"}, "tags": ["shop"], "bookmarked": false,
    })
}

/// None of them shows the request or the answer.
fn observations() -> Vec<Value> {
    let observation = |id: &str, kind: &str, name: &str, start, end| {
        let is_model = kind == "GENERATION";
        let usage = json!({"input": 60, "input_cached_tokens": 40, "output": 15, "output_reasoning": 5, "total": 120});
        json!({
            "id": id, "traceId": TRACE, "type": kind, "name": name, "startTime": at(start), "endTime": at(end),
            "parentObservationId": (id != "root").then_some("root"), "model": is_model.then_some("m"),
            "level": if kind == "TOOL" { "ERROR" } else { "DEFAULT" }, "statusMessage": (kind == "TOOL").then_some(ERROR),
            "input": (kind == "TOOL").then(arguments), "output": null, "metadata": {},
            "usageDetails": if is_model { usage } else { json!({}) }, "totalCost": if is_model { 0.25 } else { 0.0 },
        })
    };
    vec![
        observation("root", "SPAN", "handle", 0, 7),
        observation("first", "GENERATION", "plan", 1, 2),
        observation("call", "TOOL", "refund", 3, 4),
        observation("last", "GENERATION", "reply", 5, 6),
    ]
}

fn scores() -> Vec<Value> {
    let score = |name: &str, data_type: &str, value: Value, label: Option<&str>, source: &str| {
        json!({
            "id": name, "traceId": TRACE, "sessionId": null, "name": name, "dataType": data_type, "value": value,
            "stringValue": label, "source": source, "comment": "too slow", "timestamp": at(9),
        })
    };
    let mut scores = vec![
        score("solved", "BOOLEAN", json!(0), Some("False"), "ANNOTATION"),
        score("relevance", "NUMERIC", json!(0.5), None, "EVAL"),
        score("stars", "CATEGORICAL", json!(3), Some("1"), "API"),
    ];
    scores[2]["traceId"].take();
    scores[2]["sessionId"] = "c9".into();
    scores
}

fn download() -> String {
    let mut trace = trace();
    trace["scores"] = scores().into();
    trace["observations"] = observations().into();
    format!("{:#}", json!({"trace": trace, "observations": observations()}))
}

/// As the export to blob storage has them: in snake_case, with content as text, and empty text for null.
fn exported(records: &[Value]) -> Vec<Value> {
    let field = |(key, value): (&String, &Value)| {
        let key = key.replace("model", "providedModelName");
        let letters = key.chars().map(|it| if it.is_uppercase() { format!("_{it}") } else { it.into() });
        let value = match value {
            Value::Null => "".into(),
            Value::Object(_) if key == "input" => value.to_string().into(),
            Value::String(time) if time.ends_with('Z') => time.replace('T', " ").replace('Z', "").into(),
            other => other.clone(),
        };
        (letters.collect::<String>().to_lowercase(), value)
    };
    records
        .iter()
        .map(|record| Value::Object(record.as_object().unwrap().iter().map(field).collect()))
        .collect()
}

fn csv(records: &[Value]) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(records[0].as_object().unwrap().keys()).unwrap();
    for record in records {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        writer.write_record(record.as_object().unwrap().values().map(text)).unwrap();
    }
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

#[test]
fn each_download_and_export_gives_the_run_and_its_scores() {
    let tables = [vec![trace()], observations(), scores()];
    let each = |write: &dyn Fn(&[Value]) -> String| tables.iter().map(|table| write(table)).collect();
    let mut of_api = trace();
    of_api["observations"] = observations().into();
    of_api["scores"] = scores().into();
    let pages =
        |table: &[Value]| lines(&[json!({"data": table, "meta": {}}), json!({"data": [], "meta": {}})]);
    for files in [
        vec![download()],
        vec![of_api.to_string()],
        each(&pages),
        each(&|table| json!(table).to_string()),
        each(&|table| lines(&exported(table))),
        each(&|table| csv(&exported(table))),
    ] {
        let project = check(&files, TRACE);
        assert_eq!(project.runs()[0]["scores"], json!({"relevance": 0.5, "solved": false, "stars": "1"}));
        assert_has(&project.ok(&["show", TRACE]), "solved = false (human): too slow");
        assert_eq!(
            project.json(&["runs", "--where", "input:refund output:sorry"])["runs"][0]["run_id"],
            TRACE
        );

        // The same records in another form are repeats.
        project.write("download.json", download());
        let summary = project.ok(&["import", "download.json"]);
        assert_has(&summary, "Spans: 0 new, 5 repeated, 0 refused\nScores: 0 new, 3 repeated");
    }
    refund::check_without_content(&download(), TRACE);
}

#[test]
fn observations_that_carry_their_traces_fields_need_no_trace() {
    let mut observations = observations();
    for field in ["userId", "sessionId", "input", "output"] {
        observations[0][field] = trace()[field].clone();
    }
    observations[0]["traceName"] = "support".into();
    observations[0]["metadata"] = json!({"tier": "gold", "resourceAttributes.service.version": "v7"});
    let subject = json!({"kind": "observation", "id": "call", "traceId": TRACE});
    let score = json!({"id": "s", "name": "safe", "dataType": "BOOLEAN", "value": true, "subject": subject});
    let project = check(&[json!({"observations": observations, "scores": [score]}).to_string()], TRACE);
    assert_eq!(project.runs()[0]["scores"], json!({"safe": true}));
}

#[test]
fn files_may_come_in_separate_imports_and_a_score_goes_before_its_column() {
    let project = Project::new();
    let mut trace = trace();
    trace["tone"] = json!(["curt"]);
    trace["solved"] = json!(["True"]);
    project.write("scores.jsonl", lines(&scores()));
    project.write("traces.jsonl", lines(&[trace]));
    project.write("observations.jsonl", lines(&observations()));
    project.ok(&["import", "scores.jsonl"]);
    assert_has(&project.run(&["import", "traces.jsonl"]).exits(0).stderr, "alone they make no run");
    project.ok(&["import", "observations.jsonl"]);
    let run = &project.runs()[0];
    assert_eq!(run["scores"], json!({"relevance": 0.5, "solved": false, "stars": "1", "tone": "curt"}));
    assert_eq!(run["user_id"], "u7");
}

#[test]
fn zeros_are_unknown_and_older_sums_count() {
    let mut observations = observations();
    let project = Project::new();
    for (trace, usage) in [("a", json!({"input": 0, "output": 0})), ("b", json!({"input": 7, "output": 3}))] {
        let model = &mut observations[1];
        (model["traceId"], model["usageDetails"], model["usage"]) = (trace.into(), json!({}), usage);
        model["totalCost"] = 0.into();
        project.write(&format!("saved/{trace}.json"), model.to_string());
    }
    project.ok(&["import", "saved"]);
    let mut figures: Vec<_> =
        project.runs().iter().map(|run| format!("{} {}", run["input_tokens"], run["cost"])).collect();
    figures.sort();
    assert_eq!(figures, ["7 null", "null null"]);
}

#[test]
fn an_older_csv_with_json_strings_for_cells_is_read() {
    let project = Project::new();
    let row = r#""a","t","TOOL","find","2026-12-21T09:00:00Z","{\"q\":\"x\"}","""one, two""""#;
    project.write("old.csv", format!("id,traceId,type,name,startTime,input,output\n{row}\n"));
    project.ok(&["import", "old.csv"]);
    let shown = project.ok(&["show", "t"]);
    assert_has(&shown, r#"in  {"q":"x"}"#);
    assert_has(&shown, "out one, two");
}

#[test]
fn each_bad_record_is_named_and_costs_only_itself() {
    let project = Project::new();
    let mut records = [observations(), scores()].concat();
    records[1]["startTime"] = "soon".into();
    records[2]["traceId"].take();
    records[4]["traceId"].take();
    records[5]["name"] = "".into();
    project.write("page.json", json!({"data": records}).to_string());
    let output = project.run(&["import", "page.json"]).exits(1);
    for warning in [
        r#"line 1, observation "first": its startTime is not a time"#,
        r#"observation "call": it has no traceId"#,
        r#"score "solved": it names no trace and no session"#,
        r#"score "relevance": name is missing"#,
    ] {
        assert_has(&output.stderr, warning);
    }
    assert_has(&output.stdout, "2 new, 0 repeated, 0 refused\nScores: 1 new, 0 repeated\nLeft out: 4 parts");

    let rows = csv(&exported(&observations())) + "\nfifth,ticket-7\n";
    for rows in [rows.replace('\n', "\r\n"), rows] {
        project.write("cut.csv", rows);
        assert_has(&project.run(&["import", "cut.csv"]).exits(1).stderr, "line 7: the row has 2 cells");
    }
}

#[test]
fn a_spreadsheets_fractions_are_read_and_its_rounded_ids_refused() {
    let project = Project::new();
    project.write("download.json", download());
    let rows =
        "sep=;\nID;Trace ID;Name;Value;Data Type\na;ticket-7;fit;0,75;NUMERIC\nb;1,2E+31;fit;1;NUMERIC\n";
    project.write("scores.csv", rows);
    let stderr = project.run(&["import", "scores.csv", "download.json"]).exits(1).stderr;
    assert_has(&stderr, r#"line 4: a spreadsheet has rounded its "Trace ID""#);
    assert_eq!(project.runs()[0]["scores"]["fit"], 0.75);
}

fn import_each(project: &Project, files: &[&[Value]]) {
    for records in files {
        project.write("export.jsonl", lines(records));
        project.ok(&["import", "export.jsonl"]);
    }
}

fn with(mut records: Vec<Value>, field: &str, value: Value) -> Vec<Value> {
    records.iter_mut().for_each(|record| record[field] = value.clone());
    records
}

#[test]
fn of_two_exports_the_fuller_counts_and_an_older_one_undoes_no_edit() {
    let edited = with(with(scores()[1..2].to_vec(), "value", json!(1)), "updatedAt", json!(at(9)));
    let original = with(scores()[1..2].to_vec(), "updatedAt", json!(at(8)));
    let (bare_trace, bare_steps) =
        (with(vec![trace()], "userId", Value::Null), with(observations(), "input", Value::Null));
    let project = Project::new();
    import_each(&project, &[&[trace()], &observations(), &edited, &bare_trace, &bare_steps, &original]);
    let shown = project.json(&["show", TRACE]);
    assert_eq!([&shown["user_id"], &shown["scores"]["relevance"]], [&json!("u7"), &json!(1)]);
    assert_has(&shown["steps"][1]["arguments"].to_string(), "A-1001");
    assert!(!project.ok(&["doctor"]).contains("clashing-ids"));

    let in_version = |version: &str| with(observations(), "version", json!(version));
    import_each(&project, &[&in_version("v1"), &in_version("v2")]);
    assert_has(&project.ok(&["doctor"]), "clashing-ids");
}

#[test]
fn a_trace_that_was_exported_in_the_middle_of_a_step_is_partial() {
    let mut steps = with(observations()[1..].to_vec(), "parentObservationId", Value::Null);
    steps[2]["endTime"].take();
    let project = Project::new();
    import_each(&project, &[&steps]);
    let run = &project.runs()[0];
    assert_eq!([&run["state"], &run["findings"]], [&json!("partial"), &json!(["tool-error"])]);
}

#[test]
fn a_cell_may_hold_a_dict_as_python_prints_it() {
    let project = Project::new();
    project.write(
        "export.csv",
        csv(&with(observations()[1..2].to_vec(), "usageDetails", json!("{'input': 7, 'output': 2}"))),
    );
    project.ok(&["import", "export.csv"]);
    assert_eq!(project.runs()[0]["input_tokens"], 7);
}

#[test]
fn a_user_whose_traces_make_no_run_can_be_deleted() {
    let project = Project::new();
    import_each(&project, &[&[trace()], &scores()[..2]]);
    assert_has(&project.ok(&["delete", "--where", "user:u8", "--yes"]), "nothing was deleted");
    assert_has(
        &project.ok(&["delete", "--where", "user:u7", "--yes"]),
        "Deleted 2 scores and 1 related trace",
    );
    assert_eq!(files_holding(&project, REQUEST), [""; 0]);
}
