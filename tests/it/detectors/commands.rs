//! `runs`, `show`, `explain` and `completions`.

use serde_json::{Value, json};

use super::{has, samples, searching};
use crate::support::traces::Trace;
use crate::support::{Project, assert_has, repository};

fn tasks(project: &Project, args: &[&str]) -> Vec<String> {
    let runs = project.json(&[&["runs"], args].concat())["runs"].take();
    let mut tasks: Vec<String> =
        runs.as_array().unwrap().iter().map(|run| run["task_id"].as_str().unwrap().into()).collect();
    tasks.sort();
    tasks
}

#[test]
fn a_run_is_listed_with_its_totals_and_each_kind_once() {
    let trace = Trace::new(0, "v1")
        .turn("a", "1", "Error: down")
        .turn("b", "2", "Error: down")
        .turn("c", "3", "fine");
    let project = Project::with(&trace.chat().task("t1", true).spans());
    let run = json!({
        "run_id": Trace::id(0), "trace_ids": [Trace::id(0)], "conversation_id": null, "agent": "helpdesk",
        "harness_version": "v1", "task_id": "t1", "passed": true, "state": "complete",
        "started_at": "2026-12-21T00:00:00.000Z", "spans": 8, "llm_calls": 4, "tool_calls": 3, "tool_errors": 2,
        "input_tokens": 400, "output_tokens": 40, "duration_ms": 7000.0,
        "cached_input_tokens": null, "cache_write_tokens": null, "reasoning_tokens": null,
        "findings": ["tool-error", "unrecovered-error"],
        "user_id": null, "cost": null, "attributes": {}, "scores": {},
    });
    let costs = json!({"currency": "USD", "prices_date": "2026-10-30", "unpriced_models": ["small-model"]});
    assert_eq!(project.json(&["runs"]), json!({"schema": 1, "runs": [run], "costs": costs}));
}

#[test]
fn the_sample_traces_show_what_their_readme_says() {
    let project = samples();
    let runs = project.runs();
    let count = |kind, version: &str| {
        runs.iter().filter(|run| run["harness_version"] == version && has(run, kind)).count()
    };
    for (kind, before, after) in [
        ("repeated-empty-retrieval", 11, 0),
        ("call-loop", 3, 0),
        ("stopped-midway", 3, 0),
        ("tool-error", 3, 3),
        ("tool-timeout", 3, 3),
        ("gave-up", 3, 3),
        ("truncated-output", 0, 2),
        ("task-failed", 18, 6),
    ] {
        assert_eq!((count(kind, "v1"), count(kind, "v2")), (before, after), "{kind}");
    }
    let healthy = |run: &&Value| {
        ["policy", "order"].iter().any(|case| run["task_id"].as_str().unwrap().starts_with(case))
    };
    assert_eq!(runs.iter().filter(healthy).filter(|run| run["findings"] == json!([])).count(), 38);
}

#[test]
fn runs_filters_by_finding_task_and_failure() {
    let project = samples();
    assert_eq!(tasks(&project, &["--finding", "call-loop"]), ["waiting-1", "waiting-2", "waiting-3"]);
    assert_eq!(tasks(&project, &["--task", "order-2"]), ["order-2", "order-2"]);
    let failed = tasks(&project, &["--failed", "--harness-version", "v2"]);
    assert_eq!(failed, ["chat-boots-2", "slow-1", "slow-2", "slow-3", "summary-1", "summary-2"]);
    assert_has(&project.ok(&["runs", "--task", "none"]), "No run matches");
    assert_has(&project.error(&["runs", "--finding", "loop"]), "call-loop");
}

#[test]
fn a_limit_keeps_the_newest_runs_and_the_table_says_so() {
    let project = samples();
    assert_eq!(project.json(&["runs", "--limit", "2"])["runs"], json!(project.runs()[114..]));
    assert_has(&project.ok(&["runs"]), "The newest 30 of 116 runs");
}

#[test]
fn an_id_from_the_table_opens_its_run() {
    for project in [samples(), Project::with(&[searching(1, "v1", 1), searching(2, "v1", 1)].concat())] {
        let table = project.ok(&["runs", "--limit", "1"]);
        let id = table.lines().nth(1).unwrap().split(' ').next().unwrap();
        assert_eq!(project.json(&["show", id])["run_id"], project.runs().last().unwrap()["run_id"]);
    }
}

#[test]
fn show_gives_each_step_with_its_arguments_result_and_findings() {
    let trace =
        Trace::new(0, "v1").turn("search", r#"{"q":"leave"}"#, "[]").turn("search", r#"{"q":"rest"}"#, "[]");
    let project = Project::with(&trace.turn("get", "7", "").failing("no ticket 7").chat().spans());
    let run = project.json(&["show", &Trace::id(0)]);
    let (search, get) = (&run["steps"][3], &run["steps"][5]);
    assert_eq!((&search["name"], &search["turn"]), (&json!("search"), &json!(1)));
    assert_eq!((&search["arguments"], &search["result"]), (&json!(r#"{"q":"rest"}"#), &json!("[]")));
    assert_eq!(search["findings"], json!(["repeated-empty-retrieval"]));
    assert_eq!(
        (&get["status"], &get["error"], &get["result"]),
        (&json!("error"), &json!("no ticket 7"), &Value::Null)
    );
    assert_eq!(run["hits"][0]["steps"], json!([1, 3]));
    let text = project.ok(&["show", &Trace::id(0)]);
    for part in ["├─ ", r#"{"q":"rest"}"#, "repeated-empty-retrieval", "no ticket 7"] {
        assert_has(&text, part);
    }
    assert_has(&project.error(&["show", "abc123"]), "tracemend runs");
}

#[test]
fn text_from_traces_cannot_steer_the_terminal() {
    let evil = "a\u{1b}[2J\u{7}\rb";
    let trace = Trace::new(0, evil).turn(evil, evil, evil).turn(evil, "", "").failing(evil).task(evil, false);
    let project = Project::with(&trace.root("gen_ai.agent.name", evil).spans());
    for args in [&["runs"][..], &["show", &Trace::id(0)], &["show", &Trace::id(0), "--full"]] {
        let text =
            String::from_utf8(project.command(args).env("CLICOLOR_FORCE", "1").output().unwrap().stdout)
                .unwrap();
        assert_has(&text, r"a\u{1b}[2J");
        assert!(!text.contains("\u{1b}[2J") && !text.contains(['\u{7}', '\r']), "{text:?}");
    }
}

#[test]
fn every_kind_is_explained_without_a_store_and_is_in_the_docs() {
    let (project, docs) = (Project::new(), std::fs::read_to_string(repository("docs/detectors.md")).unwrap());
    let kinds = project.json(&["explain"])["kinds"].take();
    assert_eq!(kinds.as_array().unwrap().len(), 23);
    for kind in kinds.as_array().unwrap() {
        assert_has(
            &docs,
            &format!("| `{}` | {} |", kind["kind"].as_str().unwrap(), kind["class"].as_str().unwrap()),
        );
    }
    let text = project.ok(&["explain", "Call_Loop"]);
    for part in ["What it finds", "Why it matters", "When it is wrong", "min_turns = 3"] {
        assert_has(&text, part);
    }
    assert_has(&project.error(&["explain", "loops"]), "the kinds are repeated-empty-retrieval");
}

#[test]
fn completions_name_commands_and_options() {
    for shell in ["bash", "zsh", "fish"] {
        let script = Project::new().ok(&["completions", shell]);
        assert_has(&script, "findings");
        assert_has(&script, "harness-version");
    }
}
