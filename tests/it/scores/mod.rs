//! Scores on their way in.

mod bucket;
mod command;
mod crashes;
mod langfuse;
mod route;

use serde_json::{Value, json};

use crate::support::traces::Trace;
use crate::support::{Output, Project, Reply, Serving, assert_has};

const ROUTE: &str = "/api/v1/scores";

/// The runs `ticket-1` and `ticket-2`, of the conversation `chat`.
fn two_runs() -> Project {
    let run = |number| {
        let trace = Trace::new(number, "v1").root("harness.run.id", format!("ticket-{number}"));
        trace.root("gen_ai.conversation.id", "chat").chat().spans()
    };
    Project::with(&[run(1), run(2)].concat())
}

/// For each run, the scores that it shows.
#[track_caller]
fn shown(project: &Project) -> Value {
    project.runs().iter().map(|run| run["scores"].clone()).collect()
}

/// As `curl -d` does it, which calls every body a form.
#[track_caller]
fn post(serving: &Serving, scores: &Value) -> Reply {
    serving.post(ROUTE, &[("content-type", "application/x-www-form-urlencoded")], scores.to_string())
}

/// A score of `ticket-1` under a name of its own.
fn numbered(number: usize) -> Value {
    json!({"run_id": "ticket-1", "name": format!("check-{number}"), "value": number})
}

/// Every byte of the store's files.
fn on_disk(project: &Project) -> String {
    let entries = ignore::WalkBuilder::new(project.path(".tracemend")).standard_filters(false).build();
    let files = entries.filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
    String::from_utf8_lossy(&files.flatten().collect::<Vec<u8>>()).into_owned()
}
