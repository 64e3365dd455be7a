//! The JSON of every command, on fixed runs, against the snapshots in `golden/answers/`.
//!
//! After a change that is meant, run `UPDATE_EXPECT=1 cargo test golden` and read the diff.
//! `released.rs` holds the answers on the sample traces, those of `propose` and `verify`, and an export's column types.

mod runs;

use std::fs::File;

use expect_test::expect_file;
use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::{Value, json};

use self::runs::{SETTINGS, spans};
use crate::support::traces::Trace;
use crate::support::{Project, repository};

/// Fields whose value is left out: long explanations, and digests under the store's own random key.
const LEFT_OUT: &[&str] = &["description", "suggested_edit", "help", "changes"];

/// The findings of an export check its `summary`. The digests depend on the store's key.
const COLUMNS_LEFT_OUT: &[&str] = &["summary", "arguments_digest", "result_digest"];

const MIDDAY_TO_MIDDAY: &str = "--since 2026-12-03T11:30 --until 2026-12-16T13:15";

fn project() -> Project {
    let project = Project::new();
    project.write("tracemend.toml", SETTINGS);
    project.import(&spans());
    project
}

/// The same, less the runs of the first day and a half.
fn pruned_project() -> Project {
    let project = project();
    check(&project, "prune", "prune --before 2026-12-01T12:00");
    project
}

#[track_caller]
fn check(project: &Project, name: &str, command: &str) {
    check_json(name, &project.json(&command.split(' ').collect::<Vec<_>>()));
}

#[track_caller]
fn check_json(name: &str, answer: &Value) {
    let text = laid_out(&steady(answer), 0) + "\n";
    expect_file![repository(&format!("tests/it/golden/answers/{name}.json"))].assert_eq(&text);
}

/// Without what may differ between two right answers. The order of a sum can change its last digits.
fn steady(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            let nine_digits = format!("{:.8e}", number.as_f64().unwrap());
            json!(nine_digits.parse::<f64>().unwrap())
        }
        Value::Array(items) => items.iter().map(steady).collect(),
        Value::Object(fields) => {
            let mut kept = fields.clone();
            for (key, value) in &mut kept {
                *value = if LEFT_OUT.contains(&key.as_str()) { json!("…") } else { steady(value) };
            }
            Value::Object(kept)
        }
        other => other.clone(),
    }
}

/// JSON with each short value on one line, which keeps the files short and their diffs readable.
fn laid_out(value: &Value, depth: usize) -> String {
    let one_line = value.to_string();
    let holds_objects = one_line.rfind('{').is_some_and(|at| at > 0);
    if one_line.len() <= 240 || !holds_objects {
        return one_line;
    }
    let indent = " ".repeat(depth + 1);
    let mut lines = Vec::new();
    let (open, close) = match value {
        Value::Array(items) => {
            lines.extend(items.iter().map(|item| format!("{indent}{}", laid_out(item, depth + 1))));
            ('[', ']')
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                lines.push(format!("{indent}{}: {}", json!(key), laid_out(value, depth + 1)));
            }
            ('{', '}')
        }
        _ => return one_line,
    };
    format!("{open}\n{}\n{}{close}", lines.join(",\n"), " ".repeat(depth))
}

#[test]
fn runs_and_one_run() {
    let project = project();
    check(&project, "runs-newest", "runs --limit 25");
    check(&project, "runs-of-hours", "runs --since 2026-12-08T09:30 --until 2026-12-09T10:30");
    check(&project, "runs-failed", "runs --failed --agent helpdesk --harness-version v2 --limit 10");
    check(&project, "runs-of-a-task", "runs --task t3");
    check(&project, "runs-of-a-rule", "runs --finding refund-without-lookup --limit 5");
    check(&project, "show", &format!("show {}", Trace::id(0)));
    check(&project, "explain", "explain refund-without-lookup");
}

#[test]
fn findings() {
    let project = project();
    check(&project, "findings", "findings --min-runs 1");
    check(&project, "findings-of-hours", &format!("findings {MIDDAY_TO_MIDDAY}"));
    check(&project, "findings-of-a-version", "findings --agent helpdesk --harness-version v2");
    check(&project, "finding", "findings tool-error --agent billing");
}

#[test]
fn comparisons() {
    let project = project();
    check(&project, "compare-paired", "compare v1 v2 --agent helpdesk");
    check(&project, "compare-paired-of-hours", &format!("compare v2 v3 --agent helpdesk {MIDDAY_TO_MIDDAY}"));
    check(&project, "compare-worse", "compare v2 v1 --agent helpdesk");
    check(&project, "compare-unpaired", "compare v1 v3 --agent billing");
}

#[test]
fn reports() {
    let project = project();
    check(&project, "report-week", "report --week 2026-W51");
    check(&project, "report-of-hours", "report --since 2026-12-08T11:30 --until 2026-12-12T13:15");
    check(&project, "report-of-a-version", "report --week 2026-W50 --agent helpdesk --harness-version v2");
}

#[test]
fn metrics_and_doctor() {
    let project = project();
    check(&project, "metrics", "metrics");
    check(&project, "metrics-of-hours", &format!("metrics --agent billing {MIDDAY_TO_MIDDAY}"));
    check(&project, "doctor", "doctor");
    check(&project, "doctor-of-hours", &format!("doctor --agent billing {MIDDAY_TO_MIDDAY}"));
}

#[test]
fn pruned_days_still_count() {
    let project = pruned_project();
    check(&project, "pruned-findings", "findings --agent helpdesk");
    check(&project, "pruned-report", "report --since 2026-11-30T10:00 --until 2026-12-03T11:30");
    check(&project, "pruned-metrics", "metrics --harness-version v1");
    check_json("pruned-versions", &project.serve(&[]).get("/api/v1/versions", &[]).json());
}

#[test]
fn the_fields_that_only_the_api_has() {
    let project = project();
    let serving = project.serve(&[]);
    for (name, path) in [
        ("api-findings", "findings?limit=1".to_owned()),
        ("api-runs", "runs?limit=2&offset=3&agent=billing".to_owned()),
        ("api-run", format!("runs/{}?first_step=1&max_steps=2&max_chars=8", Trace::id(0))),
        ("api-doctor", "doctor?agent=helpdesk&harness_version=v3".to_owned()),
    ] {
        check_json(name, &serving.get(&format!("/api/v1/{path}"), &[]).json());
    }
}

#[test]
fn an_export_and_its_rows() {
    let project = project();
    check(&project, "export", "export --out all");
    check(&project, "findings", "findings --min-runs 1 --store all");

    project.ok(&["export", "--out", "few", "--until", "2026-11-30T11:00"]);
    let mut tables = serde_json::Map::new();
    for table in ["runs", "steps", "hits"] {
        let path = project.path(format!("few/{table}/part-00000-of-00001.parquet"));
        let file = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
        let mut rows = Vec::new();
        for row in file.get_row_iter(None).unwrap() {
            let row = row.unwrap();
            let columns =
                row.get_column_iter().filter(|(name, _)| !COLUMNS_LEFT_OUT.contains(&name.as_str()));
            rows.push(columns.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "));
        }
        rows.sort();
        tables.insert(table.into(), rows.into_iter().map(|row| json!({ "row": row })).collect());
    }
    check_json("export-rows", &Value::Object(tables));
}
