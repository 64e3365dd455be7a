use serde_json::{Value, json};

use super::{Session, statuses};
use crate::dialects::sketch::{assert_fields, only_run};

fn response(role: &str, parts: &[Value]) -> Value {
    let chunks: Value =
        parts.iter().map(|part| json!({"candidates": [{"content": {"parts": [part]}}]})).collect();
    json!({"model": "m", "role": role, "duration_ms": 90, "input_token_count": 100, "output_token_count": 10,
        "thoughts_token_count": 5, "finish_reasons": ["stop"], "response_text": chunks.to_string()})
}

fn prompted() -> Session {
    Session::new("gemini-cli", "gemini_cli", json!({"session.id": "s1", "prompt_id": "s1"}))
        .event("user_prompt", json!({"prompt": "Build it"}))
        .event("api_response", response("utility_router", &[json!({"text": "simple"})]))
}

fn shell_event(decision: &str, success: bool) -> Value {
    json!({"function_name": "run_shell_command", "function_args": r#"{"command": "make"}"#, "decision": decision,
        "success": success, "duration_ms": 20})
}

#[test]
fn a_commands_exit_code_is_read_from_the_next_request_and_a_streamed_answer_is_whole() {
    let call = json!({"functionCall": {"id": "run_shell_command__c1", "name": "run_shell_command", "args": {"command": "make"}}});
    let output = "Output: make: no rule\nExit Code: 2\nProcess Group PGID: 7";
    let history = json!([
        {"role": "model", "parts": [call]},
        {"role": "user", "parts": [{"functionResponse": {"id": "c1", "name": "run_shell_command", "response": {"output": output}}}]},
    ]);
    let project = prompted()
        .event("api_response", response("main", &[call]))
        .event("tool_call", shell_event("accept", true))
        .event("api_request", json!({"model": "m", "request_text": history.to_string()}))
        .event("api_response", response("main", &[json!({"text": "There is "}), json!({"text": "no rule."})]))
        .project();
    let run = only_run(&project);
    assert_fields(&run, &json!({"llm_calls": 3, "output_tokens": 45, "tool_calls": 1, "tool_errors": 1}));
    assert_eq!(project.json(&["show", run["run_id"].as_str().unwrap()])["answer"], "There is no rule.");
}

#[test]
fn a_command_whose_result_is_hidden_is_not_known_to_have_worked() {
    let project = prompted().event("tool_call", shell_event("accept", true)).project();
    assert_fields(&only_run(&project), &json!({"tool_calls": 1, "tool_errors": null}));
    let detectors = project.json(&["doctor"])["agents"][0]["detectors"].clone();
    let tool_error = detectors.as_array().unwrap().iter().find(|detector| detector["kind"] == "tool-error");
    assert_eq!(tool_error.unwrap()["eligible_runs"], 0);
}

#[test]
fn a_rejected_call_is_no_failure() {
    let project = prompted().event("tool_call", shell_event("reject", false)).project();
    assert_eq!(statuses(&project, &only_run(&project)), json!(["rejected"]));
}

#[test]
fn a_model_call_that_esc_ends_has_not_failed() {
    let aborted = json!({"model": "m", "role": "main", "error": "AbortError: This operation was aborted"});
    assert_fields(&only_run(&prompted().event("api_error", aborted).project()), &json!({"findings": []}));
}
