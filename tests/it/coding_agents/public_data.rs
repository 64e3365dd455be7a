//! Recordings of the real programs, against what their scripted model counted.

use serde_json::{Value, json};

use super::has_finding;
use crate::dialects::sketch::steps;
use crate::support::{Project, shared};

const AGENTS: [&str; 3] = ["claude-code", "codex", "gemini-cli"];
const TOKENS: [&str; 5] =
    ["input_tokens", "cached_input_tokens", "cache_write_tokens", "output_tokens", "reasoning_tokens"];

#[test]
#[ignore = "needs ../shared"]
fn every_recording_gives_its_true_figures_with_content_and_without() {
    for settings in ["", "[privacy]\ncontent = 'none'"] {
        let mut checked = 0;
        for recording in AGENTS.iter().flat_map(|agent| ["events", "full"].map(|it| format!("{agent}-{it}")))
        {
            checked += check(&recording, "", settings, &[]);
        }
        assert_eq!(checked, 580, "docs/coding-agents.md gives this figure");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn events_alone_and_spans_alone_give_what_they_show() {
    let claudes_events_lack = ["reasoning_tokens", "llm_http_errors"];
    check("claude-code-full", "logs", "", &claudes_events_lack);
    check("claude-code-full", "traces", "", &[]);
    check("codex-full", "logs", "", &["llm_http_errors"]);
    check("codex-full", "traces", "", &["tool_errors", "empty_searches", "call-loop"]);
    check("gemini-cli-full", "logs", "", &[]);
    check("gemini-cli-full", "traces", "", &TOKENS[1..]);
}

/// Imports the files whose names start so, and gives the number of figures that it compared.
fn check(recording: &str, files: &str, settings: &str, also_hidden: &[&str]) -> usize {
    let folder = shared(&format!("data/coding-agents/{recording}"));
    let truth: Value =
        serde_json::from_slice(&std::fs::read(format!("{folder}/truth.json")).unwrap()).unwrap();
    let sessions = truth["runs"].as_array().unwrap();
    let names = sessions.iter().flat_map(|session| session["files"].as_array().unwrap());
    let names = names.map(|name| name.as_str().unwrap()).filter(|name| name.starts_with(files));
    let paths: Vec<String> = names.map(|name| format!("{folder}/{name}")).collect();
    let project = Project::new();
    project.write("tracemend.toml", settings);
    project.ok(&[vec!["import"], paths.iter().map(String::as_str).collect()].concat());

    let all_runs = project.runs();
    assert_eq!(all_runs.len() as u64, sessions.iter().map(|it| it["prompts"].as_u64().unwrap()).sum::<u64>());
    let (mut faults, mut checked) = (Vec::new(), 0);
    for session in sessions {
        let runs: Vec<_> =
            all_runs.iter().filter(|run| run["conversation_id"] == session["session_id"]).collect();
        assert_eq!(runs.len(), session["prompts"], "{recording} {files} {}", session["scenario"]);
        let is_hidden = |figure: &str| {
            also_hidden.contains(&figure)
                || session["unobservable"].as_array().unwrap().contains(&json!(figure))
        };
        for (run, turn) in runs.into_iter().zip(session["turns"].as_array().unwrap()) {
            let expected = if session["prompts"] == 1 { session } else { turn };
            let mut figures = figures_of(&project, run, expected);
            figures.push((
                "run_raised",
                has_finding(run, "run-failed").into(),
                session["run_raised"].clone(),
            ));
            if truth["content_captured"] == true {
                let loops = session["scenario"] == "same_call_loop";
                figures.push(("call-loop", has_finding(run, "call-loop").into(), loops.into()));
            }
            for (figure, got, want) in figures.into_iter().filter(|(figure, ..)| !is_hidden(figure)) {
                checked += 1;
                if got != want {
                    faults.push(format!("{}: {figure} is {got}, not {want}", session["scenario"]));
                }
            }
            assert_eq!(run["harness_version"], "v1");
        }
    }
    assert!(faults.is_empty(), "{recording} {files} {settings}: {faults:#?}");
    checked
}

/// Each figure's name, its value, and its true value. Side calls count, so they are added to the truth.
fn figures_of(project: &Project, run: &Value, truth: &Value) -> Vec<(&'static str, Value, Value)> {
    let steps = steps(project, run);
    let count = |kind: &str, status: &str| {
        steps.iter().filter(|it| it["kind"] == kind && it["status"] == status).count()
    };
    let with_side_calls =
        |figure: &str| json!(truth[figure].as_u64().unwrap() + truth["side"][figure].as_u64().unwrap_or(0));
    let failed_calls = count("model", "error");
    let mut figures = vec![
        (
            "llm_calls",
            json!(run["llm_calls"].as_u64().unwrap() - failed_calls as u64),
            with_side_calls("llm_calls"),
        ),
        ("llm_http_errors", failed_calls.into(), truth["llm_http_errors"].clone()),
        ("tool_calls", run["tool_calls"].clone(), truth["tool_calls"].clone()),
        ("tool_errors", run["tool_errors"].clone(), truth["tool_errors"].clone()),
        ("empty_searches", count("tool", "empty").into(), truth["empty_searches"].clone()),
    ];
    for figure in TOKENS {
        figures.push((figure, run[figure].clone(), with_side_calls(figure)));
    }
    figures
}
