use serde_json::{Value, json};

use super::{HOSTILE, address, hostile_spans, sample};
use crate::support::traces::Trace;
use crate::support::{Project, Serving, assert_has};

#[track_caller]
pub fn get(serving: &Serving, path: &str) -> Value {
    let reply = serving.get(&format!("/api/v1/{path}"), &[]);
    assert_eq!(
        (reply.status, reply.header("content-type")),
        (200, Some("application/json")),
        "{}",
        reply.text()
    );
    reply.json()
}

#[test]
fn it_answers_as_the_commands_do() {
    let project = sample();
    let serving = project.serve(&[]);
    let finding = project.json(&["findings"])["findings"][0].take();
    let (id, run) = (finding["id"].as_str().unwrap(), finding["examples"][0].as_str().unwrap());
    for (path, command) in [
        ("findings", "findings"),
        ("findings?harness_version=v2&min_runs=1&agent=", "findings --harness-version v2 --min-runs 1"),
        (&format!("findings/{id}"), &format!("findings {id}")),
        (&format!("runs/{run}"), &format!("show {run}")),
        ("compare?baseline=v1&candidate=v2", "compare v1 v2"),
        ("report?week=2026-W52", "report --week 2026-W52"),
    ] {
        assert_eq!(get(&serving, path), project.json(&Vec::from_iter(command.split(' '))), "{path}");
    }
    for (path, command) in [
        ("runs", "runs"),
        ("runs?finding=call-loop&limit=2", "runs --finding call-loop --limit 2"),
        ("runs?failed=true&since=2026-12-22", "runs --failed --since 2026-12-22"),
    ] {
        let runs = get(&serving, path)["runs"].take();
        assert_ne!(runs, json!([]));
        assert_eq!(runs, project.json(&Vec::from_iter(command.split(' ')))["runs"], "{path}");
    }
    assert_eq!(get(&serving, &format!("runs?finding={id}"))["total"], finding["runs"]);
    let doctor = get(&serving, "doctor");
    assert_eq!((&doctor["agents"], &doctor["damage"]), (&project.json(&["doctor"])["agents"], &Value::Null));
    let versions = get(&serving, "versions")["versions"].take();
    assert_eq!([&versions[0]["harness_version"], &versions[1]["harness_version"]], ["v1", "v2"]);
}

#[test]
fn pages_of_runs_add_up_to_all_runs() {
    let project = sample();
    let serving = project.serve(&[]);
    let (mut offset, mut runs) = (json!(0), Vec::new());
    while !offset.is_null() {
        let mut page = get(&serving, &format!("runs?limit=30&offset={offset}"));
        runs.splice(..0, page["runs"].as_array().unwrap().clone());
        offset = page["next_offset"].take();
    }
    assert_eq!(runs, project.runs());
    assert_eq!(get(&serving, "runs?offset=4000000000")["runs"], json!([]));
}

#[test]
fn a_run_can_be_read_in_part() {
    let trace =
        (0..5).fold(Trace::new(0, "v1"), |trace, n| trace.turn("read", &format!("page {n}"), "éééééééééé"));
    let project = Project::with(&trace.spans());
    let serving = project.serve(&[]);
    let run = get(&serving, &format!("runs/{}?first_step=3&max_steps=2&max_chars=7", Trace::id(0)));
    assert_eq!([&run["first_step"], &run["total_steps"], &run["tree"][0]["step"]], [3, 10, 3]);
    assert_eq!([&run["steps"][0]["arguments"], &run["steps"][0]["result"]], ["page 1", "éééééé…"]);
    assert_eq!(run["steps"].as_array().unwrap().len(), 2);
    assert_eq!(get(&serving, &format!("runs/{}?first_step=99", Trace::id(0)))["steps"], json!([]));
}

#[test]
fn a_bad_question_gets_its_status_and_its_cause() {
    let project =
        Project::with(&[Trace::new(0, "v1").chat().spans(), Trace::new(1, "v1").chat().spans()].concat());
    let serving = project.serve(&[]);
    for (path, status, cause) in [
        ("findings?version=v1", 400, "unknown field `version`, expected one of `agent`, `harness_version`"),
        ("findings?agent=a&agent=b", 400, "duplicate field `agent`"),
        ("findings?min_runs=-1", 400, "min_runs"),
        ("findings?since=lately", 400, "since: \"lately\" is not a time"),
        ("findings?since=1d&until=2d", 400, "is not before"),
        ("findings?agent=nobody", 404, "the store has helpdesk"),
        ("findings/ffff", 404, "no finding"),
        ("runs?limit=10001", 400, "from 1 to 10000"),
        ("runs?finding=loops", 404, "call-loop"),
        ("runs?harness_version=v9", 404, "give one of v1"),
        ("runs/nothing", 404, "there is no run"),
        ("runs/0000", 400, "give more of the id"),
        ("runs/%FF", 400, "UTF-8"),
        ("compare?baseline=v1", 400, "candidate"),
        ("compare?baseline=v1&candidate=v9", 404, "give one of v"),
        ("report?week=2026-W60", 400, "no week 60"),
        ("report?week=2026-W52&since=7d", 400, "either"),
        ("report?since=2100-01-01", 400, "give an earlier `since`"),
        ("stats?by=toool", 400, "did you mean tool?"),
        ("stats?by=day,day", 400, "given twice"),
        ("compare?baseline=a&candidate=b&by=input", 400, "free text"),
        ("metrics", 404, "/api/v1/findings"),
    ] {
        let reply = serving.get(&format!("/api/v1/{path}"), &[]);
        assert_eq!((reply.status, &reply.json()["schema"]), (status, &json!(1)), "{path}: {}", reply.text());
        assert_has(reply.json()["error"].as_str().unwrap(), cause);
    }
    let reply = serving.post("/api/v1/runs", &[], "");
    assert_eq!(reply.status, 405);
    assert_has(reply.json()["error"].as_str().unwrap(), "read-only");
}

#[test]
fn it_sees_spans_as_soon_as_they_are_acknowledged_whatever_their_names() {
    let project = Project::new();
    let serving = project.serve(&[]);
    let empty = get(&serving, "runs");
    assert_eq!(json!([empty["runs"], empty["total"], empty["next_offset"]]), json!([[], 0, null]));
    assert_eq!(get(&serving, "findings")["findings"], json!([]));
    serving.send(&hostile_spans());
    assert_eq!(
        get(&serving, &address("runs", &[("harness_version", &format!("{HOSTILE} new"))]))["total"],
        2
    );
    let id = format!("{HOSTILE} 3");
    let escaped: String = id.bytes().map(|byte| format!("%{byte:02X}")).collect();
    assert_eq!(get(&serving, &format!("runs/{escaped}"))["run_id"], id);
}

#[test]
fn every_surface_needs_the_reading_token() {
    let project = sample();
    let serving = project.serve(&["--read-token", "sesame"]);
    for path in ["/", "/runs", "/style.css", "/api/v1/runs", "/api/v1/query.proto"] {
        assert_eq!(serving.get(path, &[]).status, 401, "{path}");
        assert_eq!(serving.get(path, &[("authorization", "Bearer sesame")]).status, 200, "{path}");
    }
    let grpc = [("content-type", "application/grpc")];
    let reply = serving.post("/tracemend.query.v1.Query/ListRuns", &grpc, vec![0; 5]);
    assert_eq!(reply.header("grpc-status"), Some("16"));
}
