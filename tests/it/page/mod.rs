//! The page, the APIs, MCP, and what all commands have in common.

mod api;
mod browser;
mod chromium;
mod commands;
mod grpc;
mod html;
mod many_names;
pub mod mcp;
mod place;
mod public_data;
mod queries;
mod reading;
mod review;
mod search;
mod versions;
mod views;

use serde_json::{Value, json};
use url::form_urlencoded;

use crate::support::traces::{Span, Trace, attribute};
use crate::support::{Project, repository};

/// Markup, and every character that means something in an address.
const HOSTILE: &str = r#""><script>document.title='owned'</script><img src=x id=owned> é&a=1#b?/../%2F+'"#;

/// The answer to the query `passed:false toool:x`.
const QUERY_ERROR: &str =
    "there is no field \"toool\"; did you mean tool?\n  passed:false toool:x\n               ^^^^^";

/// Two versions of the agent `support`, on the same tasks, in the week 2026-W52.
fn sample() -> Project {
    let project = Project::new();
    project.ok(&["import", &repository("sample-traces")]);
    project
}

/// Two tasks under two versions, with [`HOSTILE`] in every name and text. Only the older version loops and fails.
fn hostile_spans() -> Vec<Span> {
    let run = |number: u64| {
        let (is_old, named) = (number < 2, |what: &str| format!("{HOSTILE} {what}"));
        let mut trace = Trace::new(number, &named(if is_old { "old" } else { "new" }))
            .root("gen_ai.agent.name", named("agent"))
            .root("harness.run.id", named(&number.to_string()))
            .root("gen_ai.conversation.id", named("conversation"))
            .root("user.id", named("user"))
            .root(&named("key"), named("value"))
            .task(&named(["a", "b"][number as usize % 2]), !is_old)
            .step(HOSTILE, Vec::new());
        for _ in 0..if is_old { 4 } else { 1 } {
            trace = trace.turn(&named("tool"), HOSTILE, HOSTILE);
        }
        trace.turn("pay", "{}", "").failing(HOSTILE).chat().spans()
    };
    (0..4).flat_map(run).collect()
}

fn address(path: &str, parameters: &[(&str, &str)]) -> String {
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish())
}

/// Adds a model call that was given these messages.
fn model_call(trace: Trace, input: Value, reply: &str) -> Trace {
    let reply = json!([{"role": "assistant", "parts": [{"type": "text", "content": reply}]}]);
    let call = vec![
        attribute("gen_ai.operation.name", "chat"),
        attribute("gen_ai.input.messages", input),
        attribute("gen_ai.output.messages", reply),
    ];
    trace.step("chat", call)
}

/// Adds a model call that was told only the user's new words.
fn saying(trace: Trace, user: &str, reply: &str) -> Trace {
    model_call(trace, json!([{"role": "user", "content": user}]), reply)
}
