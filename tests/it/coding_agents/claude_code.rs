use serde_json::{Value, json};

use super::{Session, has_finding, statuses};
use crate::dialects::sketch::{Sketch, assert_fields, only_run, steps};
use crate::support::assert_has;

fn prompted() -> Session {
    Session::new("claude-code", "claude_code", json!({"session.id": "s1", "prompt.id": "p1"}))
        .event("user_prompt", json!({"prompt": "Fix the build"}))
}

fn request(id: &str) -> Value {
    json!({"model": "m", "request_id": id, "input_tokens": 10, "cache_read_tokens": 90, "output_tokens": 5,
        "cost_usd": 0.25, "duration_ms": 50, "query_source": "repl_main_thread"})
}

fn spans() -> Sketch {
    Sketch::new().scope("com.anthropic.claude_code.tracing", "1.0.0").span(
        1,
        0,
        0..900,
        "claude_code.interaction",
        json!({"session.id": "s1", "user_prompt": "Fix the build"}),
    )
}

#[test]
fn events_alone_make_a_run_with_the_reported_cost_and_without_the_programs_version() {
    let project = prompted()
        .event("api_request", request("r1"))
        .event("assistant_response", json!({"request_id": "r1", "response": "Done."}))
        .event(
            "api_request",
            request("r2")
                .as_object()
                .unwrap()
                .clone()
                .into_iter()
                .chain([("query_source".into(), json!("title"))])
                .collect(),
        )
        .event("assistant_response", json!({"request_id": "r2", "response": "I cannot help with a title."}))
        .project();
    let run = only_run(&project);
    let figures = json!({"llm_calls": 2, "input_tokens": 200, "cached_input_tokens": 180, "cost": 0.5, "duration_ms": 100.0,
        "conversation_id": "s1", "harness_version": "unversioned"});
    assert_fields(&run, &figures);
    assert!(!has_finding(&run, "gave-up"), "a side call's reply is no answer");
    let shown = project.json(&["show", run["run_id"].as_str().unwrap()]);
    assert_fields(&shown, &json!({"input": "Fix the build", "answer": "Done."}));
    assert_has(&project.ok(&["doctor"]), "-- CLAUDE.md .claude) claude");
}

#[test]
fn a_call_that_the_user_rejects_is_no_failure_but_one_that_a_setting_denies_is() {
    let decision =
        |id, source| json!({"tool_name": "Edit", "tool_use_id": id, "decision": "reject", "source": source});
    let project = prompted()
        .event("api_request", request("r1"))
        .event("tool_decision", decision("t1", "user_reject"))
        .event("tool_decision", decision("t2", "config"))
        .project();
    let run = only_run(&project);
    assert_fields(&run, &json!({"tool_calls": 2, "tool_errors": 1}));
    assert_eq!(statuses(&project, &run), json!(["rejected", "denied"]));
}

#[test]
fn an_mcp_tool_has_its_own_name() {
    let parameters = json!({"mcp_server_name": "docs", "mcp_tool_name": "find"}).to_string();
    let result = json!({"tool_name": "mcp_tool", "tool_parameters": parameters, "success": "true"});
    let project = prompted().event("api_request", request("r1")).event("tool_result", result).project();
    assert_eq!(steps(&project, &only_run(&project))[1]["name"], "mcp__docs__find");
}

#[test]
fn every_try_of_a_call_that_failed_for_good_counts() {
    let error = json!({"model": "m", "error": "overloaded", "attempt": 3, "duration_ms": 80});
    let run = only_run(&prompted().event("api_error", error).project());
    assert_fields(&run, &json!({"llm_calls": 3, "findings": ["run-failed", "model-error"]}));
}

#[test]
fn a_file_that_starts_like_an_error_was_read_and_a_failure_is_found_on_the_inner_span() {
    let tool = |id| json!({"tool_name": "Read", "tool_use_id": id});
    let project = spans()
        .span(2, 1, 10..20, "claude_code.llm_request", request("r1"))
        .span(3, 1, 30..40, "claude_code.tool", tool("t1"))
        .event("tool.output", json!({"content": "Error: the first line of a log"}))
        .span(4, 1, 50..60, "claude_code.tool", tool("t2"))
        .span(
            5,
            4,
            51..59,
            "claude_code.tool.execution",
            json!({"success": false, "error": "File does not exist."}),
        )
        .project();
    let run = only_run(&project);
    assert_eq!(statuses(&project, &run), json!(["ok", "error"]));
    assert_eq!(steps(&project, &run)[2]["error"], "File does not exist.");
}

#[test]
fn a_subagent_works_under_its_tool_call() {
    let project = spans()
        .span(2, 1, 10..20, "claude_code.llm_request", request("r1"))
        .span(3, 1, 30..400, "claude_code.tool", json!({"tool_name": "Agent", "tool_use_id": "t1"}))
        .span(4, 3, 31..399, "claude_code.tool.execution", json!({"tool_use_id": "t1", "success": true}))
        .span(5, 4, 40..50, "claude_code.llm_request", request("r2"))
        .project();
    let shown = project.json(&["show", only_run(&project)["run_id"].as_str().unwrap()]);
    let depths: Vec<_> = shown["tree"].as_array().unwrap().iter().map(|span| span["depth"].clone()).collect();
    assert_eq!(depths, [0, 1, 1, 2]);
}

#[test]
fn prompts_in_a_callers_trace_are_runs_unless_the_caller_is_an_agent() {
    let with_prompts = |caller: Sketch| {
        caller
            .scope("com.anthropic.claude_code.tracing", "1.0.0")
            .resource(json!({"service.name": "claude-code"}))
            .span(2, 1, 10..100, "claude_code.interaction", json!({"session.id": "s1"}))
            .span(3, 2, 20..30, "claude_code.llm_request", request("r1"))
            .span(4, 1, 110..200, "claude_code.interaction", json!({"session.id": "s1"}))
            .span(5, 4, 120..130, "claude_code.llm_request", request("r2"))
    };
    let runs = with_prompts(Sketch::new().span(1, 0, 0..900, "ci job", json!({}))).project().runs();
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["llm_calls"])), [1, 1]);
    with_prompts(Sketch::new().agent(1, 0, 0..900, "lead")).gives(json!({"agent": "lead", "llm_calls": 2}));
}

#[test]
fn a_reply_that_stops_for_a_tool_which_never_runs_is_a_failed_call() {
    let for_a_tool = json!({"stop_reason": "tool_use"});
    spans()
        .span(2, 1, 10..20, "claude_code.llm_request", request("r1"))
        .with(for_a_tool.clone())
        .span(3, 1, 30..40, "claude_code.llm_request", request("r2"))
        .with(for_a_tool)
        .span(4, 1, 50..60, "claude_code.tool", json!({"tool_name": "Edit"}))
        .span(5, 1, 70..80, "claude_code.llm_request", request("r3"))
        .gives(json!({"tool_calls": 2, "tool_errors": 1}));
}

#[test]
fn a_command_that_esc_kills_has_not_failed() {
    spans()
        .span(2, 1, 10..20, "claude_code.llm_request", request("r1"))
        .span(3, 1, 30..950, "claude_code.tool", json!({"tool_name": "Bash"}))
        .span(
            4,
            3,
            31..949,
            "claude_code.tool.execution",
            json!({"success": false, "error": "Shell command failed"}),
        )
        .gives(json!({"tool_errors": 0, "findings": []}));
}

#[test]
fn subagents_that_each_read_the_same_file_are_no_loop() {
    let with_subagent = |sketch: Sketch, id: u64| {
        sketch
            .span(id, 1, 30..400, "claude_code.tool", json!({"tool_name": "Agent", "tool_use_id": id}))
            .span(id + 1, id, 40 + id..50 + id, "claude_code.llm_request", request(&id.to_string()))
            .span(
                id + 2,
                id,
                60 + id..70 + id,
                "claude_code.tool",
                json!({"tool_name": "Read", "file_path": "a.py"}),
            )
            .event("tool.output", json!({"content": "x = 1"}))
    };
    let asked = spans().span(2, 1, 10..20, "claude_code.llm_request", request("r1"));
    [10, 20, 30, 40].into_iter().fold(asked, with_subagent).gives(json!({"tool_calls": 8, "findings": []}));
}
