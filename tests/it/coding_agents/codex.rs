use serde_json::{Value, json};

use super::{Session, has_finding, statuses};
use crate::delete::files_holding;
use crate::dialects::sketch::{assert_fields, only_run, steps};

pub(super) fn session(front_end: &'static str) -> Session {
    Session::new(front_end, "codex", json!({"conversation.id": "c1", "model": "m", "originator": front_end}))
}

impl Session {
    pub(super) fn prompt(self, words: &str) -> Self {
        self.event("user_prompt", json!({"prompt": words}))
    }

    pub(super) fn reply(self) -> Self {
        let tokens = json!({"event.kind": "response.completed", "input_token_count": "100", "output_token_count": "10"});
        self.event("sse_event", json!({"event.kind": "response.completed", "duration_ms": "1"}))
            .event("sse_event", tokens)
    }

    pub(super) fn command(self, id: &str, command: &str, exit_code: u32, output: &str) -> Self {
        let header = format!("Chunk ID: {0}f\nWall time: 0.{0} seconds", self.now_ms);
        let output = format!("{header}\nProcess exited with code {exit_code}\nOutput:\n{output}");
        let arguments = json!({"cmd": command}).to_string();
        self.event("tool_result", result("exec_command", id, 20, &arguments, &output))
    }
}

fn result(tool: &str, id: &str, duration_ms: u64, arguments: &str, output: &str) -> Value {
    json!({"tool_name": tool, "call_id": id, "success": "true", "duration_ms": duration_ms.to_string(),
        "arguments": arguments, "output": output})
}

fn asked() -> Session {
    session("codex_cli_rs").prompt("Fix the build").reply()
}

#[test]
fn the_exit_code_decides_and_a_search_that_finds_nothing_is_empty() {
    let project = asked()
        .command("1", "cargo test", 101, "running 2 tests\ntest a ... FAILED")
        .command("2", "rg retry src", 1, "")
        .command("3", "grep retry missing.txt", 2, "grep: missing.txt: No such file or directory")
        .command("4", "cat build.log", 0, "Error: an old one")
        .command("5", "test -f x", 1, "")
        .command("6", "mkdir x", 0, "")
        .reply()
        .project();
    assert_eq!(
        statuses(&project, &only_run(&project)),
        json!(["error", "empty", "error", "ok", "error", "ok"])
    );
}

#[test]
fn a_loop_is_found_although_each_result_has_a_new_wall_time() {
    let looping =
        (0..4).fold(asked(), |so_far, id| so_far.command(&id.to_string(), "cat x", 0, "same").reply());
    assert!(has_finding(&only_run(&looping.project()), "call-loop"));
}

#[test]
fn a_script_counts_only_if_it_calls_no_tool() {
    let script = |id, duration_ms| result("exec", id, duration_ms, "text(1)", "Script completed");
    let session = asked()
        .command("exec-1", "ls", 0, "a")
        .command("exec-2", "pwd", 0, "/")
        .event("tool_result", script("call_1", 250))
        .reply()
        .event("tool_result", script("call_2", 10))
        .reply();
    assert_fields(&only_run(&session.project()), &json!({"llm_calls": 3, "tool_calls": 3}));
}

#[test]
fn a_rejected_command_is_logged_as_failed_and_is_not() {
    let failed = json!({"tool_name": "shell", "call_id": "1", "success": "false", "output": "not run"});
    let project = asked()
        .event(
            "tool_decision",
            json!({"tool_name": "shell", "call_id": "1", "decision": "denied", "source": "User"}),
        )
        .event("tool_result", failed)
        .reply()
        .project();
    let run = only_run(&project);
    assert_fields(&run, &json!({"tool_calls": 1, "tool_errors": 0, "findings": []}));
    assert_eq!(statuses(&project, &run), json!(["rejected"]));
}

#[test]
fn only_requests_for_a_reply_are_model_calls() {
    let failed =
        |endpoint| json!({"endpoint": endpoint, "http.response.status_code": 500, "duration_ms": "9"});
    let session = session("codex_cli_rs")
        .prompt("Hello")
        .event("api_request", failed("/models"))
        .event("api_request", failed("/responses"))
        .reply();
    let run = only_run(&session.project());
    assert_fields(&run, &json!({"llm_calls": 2, "input_tokens": 100}));
    assert!(has_finding(&run, "model-error") && !has_finding(&run, "run-failed"));
}

#[test]
fn ending_on_a_tool_call_is_a_failure_only_where_nobody_could_interrupt() {
    let has_failed = |front_end| {
        let session = session(front_end).prompt("List it").reply().command("1", "ls", 0, "a");
        has_finding(&only_run(&session.project()), "run-failed")
    };
    assert_eq!([has_failed("codex_exec"), has_failed("codex_cli_rs")], [true, false]);
}

#[test]
fn a_subagents_session_is_part_of_the_prompt_that_started_it_and_goes_with_it() {
    let spawn = json!({"kind": "spawn", "sender_thread_id": "c1", "receiver_thread_id": "c2", "content": "zebrafinch"});
    let ids = |id: &str| json!({"conversation.id": id, "model": "m"});
    let mut session = Session { common: json!({}), ..asked() }.event("agent_communication", spawn);
    session = Session { common: ids("c1"), ..session }
        .event("tool_result", result("spawn_agent", "1", 150, "{}", "kid"));
    session = Session { common: ids("c2"), ..session }.reply().command("2", "ls", 0, "a").reply();
    let project = Session { common: ids("c1"), ..session }.reply().project();
    assert_fields(&only_run(&project), &json!({"conversation_id": "c1", "llm_calls": 4, "tool_calls": 2}));

    project.ok(&["delete", "--where", "conversation:c1", "--yes"]);
    assert_eq!(files_holding(&project, "zebrafinch"), [""; 0]);
}

#[test]
fn the_session_that_writes_a_title_is_an_agent_of_its_own() {
    let start = json!({"approval_policy": "never", "sandbox_policy": "read-only"});
    let agent = |front_end| {
        let project = session(front_end)
            .event("conversation_starts", start.clone())
            .prompt("Title it")
            .reply()
            .project();
        only_run(&project)["agent"].clone()
    };
    assert_eq!([agent("codex-tui"), agent("codex_exec")], ["codex-tui-title", "codex_exec"]);
}

#[test]
fn an_mcp_tools_result_is_read_without_its_wall_time() {
    let mut empty = result("search", "1", 5, "{}", "Wall time: 0.01 seconds\nOutput:\n[]");
    empty["mcp_server"] = "jira".into();
    let project = asked().event("tool_result", empty).reply().project();
    assert_fields(
        &steps(&project, &only_run(&project))[1],
        &json!({"name": "mcp__jira__search", "status": "empty"}),
    );
}
