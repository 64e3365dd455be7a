//! `--where`, `--by` and `where` rules, with the scores, costs and conversations that they ask about.

mod conversations;
mod grouping;
mod money;
mod rules;
mod scores;
mod selecting;

use serde_json::Value;

use crate::support::traces::{Span, Trace, attribute};
use crate::support::{Project, repository};

fn sample() -> Project {
    let project = Project::new();
    project.ok(&["import", &repository("sample-traces")]);
    project
}

fn project_with(runs: impl IntoIterator<Item = Trace>) -> Project {
    Project::with(&spans(runs))
}

fn spans(runs: impl IntoIterator<Item = Trace>) -> Vec<Span> {
    runs.into_iter().flat_map(Trace::spans).collect()
}

/// A model call of 1,000 input and 100 output tokens.
fn call(run: Trace, model: &str) -> Trace {
    let attributes = vec![
        attribute("gen_ai.operation.name", "chat"),
        attribute("gen_ai.request.model", model),
        attribute("gen_ai.usage.input_tokens", 1_000),
        attribute("gen_ai.usage.output_tokens", 100),
    ];
    run.step("chat", attributes)
}

/// The numbers of the traces that the query selects.
#[track_caller]
fn selected(project: &Project, query: &str) -> Vec<u64> {
    let list = project.json(&["runs", "--where", query]);
    let number = |run: &Value| u64::from_str_radix(run["trace_ids"][0].as_str().unwrap(), 16).unwrap() - 1;
    list["runs"].as_array().unwrap().iter().map(number).collect()
}

fn post(project: &Project, scores: impl IntoIterator<Item = Value>) {
    project.write("scores.jsonl", scores.into_iter().map(|score| format!("{score}\n")).collect::<String>());
    project.ok(&["score", "--file", "scores.jsonl"]);
}

#[track_caller]
fn named<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|item| item[key] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

/// The runs with a finding of this kind, and the eligible ones.
#[track_caller]
fn share_of(project: &Project, kind: &str) -> (u64, u64) {
    let list = project.json(&["findings", "--min-runs", "1"]);
    let finding = named(&list["findings"], "kind", kind);
    (finding["runs"].as_u64().unwrap(), finding["eligible_runs"].as_u64().unwrap())
}
