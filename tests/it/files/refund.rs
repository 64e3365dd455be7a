//! One run that each tool's files tell in their own way: a model asks for a refund, the tool fails, the model answers.

use serde_json::{Value, json};

use crate::support::{Project, assert_has};

pub const REQUEST: &str = "Refund order A-1001";
pub const ANSWER: &str = "Sorry, that did not work.";
pub const ERROR: &str = "the payment was declined";
/// It is in the tool's arguments.
pub const SECRET: &str = "AKIAQ3EGRXM7TPLW5ZNB";

pub fn at(second: u64) -> String {
    format!("2026-12-21T09:00:0{second}.000000Z")
}

pub fn arguments() -> Value {
    json!({"order": "A-1001", "key": SECRET})
}

pub fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

/// Imports the files into a new store, twice, and checks the run. `id` is what the other tool calls it.
#[track_caller]
pub fn check(files: &[String], id: &str) -> Project {
    let project = Project::new();
    let names: Vec<_> = (0..files.len()).map(|number| format!("file-{number}")).collect();
    for (name, content) in names.iter().zip(files) {
        project.write(name, content);
    }
    let mut import: Vec<&str> = ["import"].into_iter().chain(names.iter().map(String::as_str)).collect();
    assert_has(&project.ok(&import), " 0 repeated, 0 refused");
    import[1..].reverse();
    let again = project.ok(&import);
    assert!(again.lines().skip(1).all(|line| line.contains(": 0 new, ")), "{again}");

    let [run] = &project.runs()[..] else { panic!("{:#?}", project.runs()) };
    let expected = json!({
        "run_id": id, "state": "complete", "agent": "support", "harness_version": "v7", "user_id": "u7",
        "conversation_id": "c9", "llm_calls": 2, "tool_calls": 1, "tool_errors": 1, "input_tokens": 200,
        "cached_input_tokens": 80, "output_tokens": 40, "reasoning_tokens": 10, "cost": 0.5, "duration_ms": 7000.0,
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&run[field], value, "{field} of {run:#}");
    }
    assert_eq!(run["attributes"]["tier"], "gold");
    let shown = project.ok(&["show", id]);
    for text in [&format!("asked    {REQUEST}"), &format!("answered {ANSWER}"), r#"{"order":"A-1001""#, ERROR]
    {
        assert_has(&shown, text);
    }
    assert!(!shown.contains(SECRET), "{shown}");
    project
}

/// Imports the file under `--content none`, and checks that the figures stay and the words go.
#[track_caller]
pub fn check_without_content(file: &str, id: &str) {
    let project = Project::new();
    project.write("file", file);
    project.ok(&["import", "file", "--content", "none"]);
    let run = &project.runs()[0];
    assert_eq!(
        [&run["tool_errors"], &run["input_tokens"], &run["harness_version"]],
        [&json!(1), &json!(200), &json!("v7")]
    );
    let shown = project.json(&["show", id]).to_string();
    for text in ["A-1001", ANSWER, ERROR, "gold", "too slow"] {
        assert!(!shown.contains(text), "{text} in {shown}");
    }
}

/// The run by the GenAI conventions: each span's number, name, first and last second, and attributes. The first is
/// the others' parent, and the third failed.
pub fn spans() -> [(u64, &'static str, u64, u64, Value); 4] {
    let words =
        |role, text| json!([{"role": role, "parts": [{"type": "text", "content": text}]}]).to_string();
    let chat = |reply| {
        json!({
            "gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "gen_ai.usage.cost": 0.25,
            "gen_ai.usage.input_tokens": 100, "gen_ai.usage.cache_read.input_tokens": 40,
            "gen_ai.usage.output_tokens": 20, "gen_ai.usage.reasoning.output_tokens": 5,
            "gen_ai.input.messages": words("user", REQUEST), "gen_ai.output.messages": words("assistant", reply),
        })
    };
    let agent = json!({
        "gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support", "session.id": "c9", "user.id": "u7",
        "tier": "gold",
    });
    let tool = json!({
        "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund",
        "gen_ai.tool.call.arguments": arguments().to_string(),
    });
    [
        (1, "invoke_agent", 0, 7, agent),
        (2, "chat", 1, 2, chat("One moment.")),
        (3, "execute_tool", 3, 4, tool),
        (4, "chat", 5, 6, chat(ANSWER)),
    ]
}
