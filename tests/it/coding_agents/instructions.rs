//! The walk-through of docs/coding-agents.md, on made-up sessions.

use serde_json::json;

use super::Session;
use crate::support::{Project, assert_has, snippet};

const HOUR_MS: u64 = 3_600_000;

impl Session {
    fn model_call(self, input_tokens: u64) -> Self {
        let cost_usd = input_tokens as f64 * 2e-6;
        let call = json!({"model": "claude-sonnet-4-5", "input_tokens": input_tokens, "output_tokens": 150,
            "cost_usd": cost_usd, "duration_ms": 3_000});
        self.after_ms(3_000).event("api_request", call)
    }

    fn bash(self, command: &str, error: Option<&str>) -> Self {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}, "duration_ms": 2_000,
            "success": error.is_none(), "error": error});
        self.after_ms(2_000).event("tool_result", call)
    }
}

/// Before the instructions name the test command, most sessions try the wrong one first.
fn session(number: u64, version: &'static str, tries_npm: bool) -> Session {
    let ids = json!({"session.id": format!("session-{number}"), "prompt.id": format!("prompt-{number}")});
    let mut session =
        Session { harness_version: Some(version), ..Session::new("claude-code", "claude_code", ids) }
            .after_ms(number * HOUR_MS)
            .event("user_prompt", json!({"prompt": format!("Fix issue {number}")}));
    let tokens = 20_000 + number % 7 * 1_000;
    for file in 0..=number % 3 {
        session = session.model_call(tokens).bash(&format!("cat src/{file}.ts"), None);
    }
    if tries_npm {
        session = session.model_call(tokens).bash("npm test", Some("Shell command failed"));
    }
    session.model_call(tokens).bash("pnpm test", None).model_call(tokens)
}

#[test]
fn the_docs_show_what_compare_says_of_a_better_instructions_file() {
    let project = Project::new();
    let before = (0..60).map(|number| session(number, "4c1f9a2", number % 10 < 7));
    let after = (60..120).map(|number| session(number, "e07b3d5", number % 20 == 0));
    project.write("events.pb", before.chain(after).flat_map(|session| session.encoded()).collect::<Vec<_>>());
    project.ok(&["import", "events.pb"]);
    for command in ["findings --harness-version 4c1f9a2", "compare 4c1f9a2 e07b3d5"] {
        let printed = project.ok(&Vec::from_iter(command.split(' ')));
        let shown = snippet("docs/coding-agents.md", &format!("$ tracemend {command}"));
        for line in shown.lines().skip(1).filter(|line| *line != "…") {
            assert_has(&printed, line);
        }
    }
}
