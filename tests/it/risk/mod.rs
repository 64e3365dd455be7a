//! `runs --sort risk`.

mod command;
mod fronts;
mod public_data;

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::traces::{Span, Trace, attribute};

const RUNS: u64 = 120;
/// The runs from this number on have no outcome.
const GRADED: u64 = 80;

/// About half of the runs, in no simple order.
fn goes_wrong(number: u64) -> bool {
    number * number % 11 < 4
}

/// A run of sound calls, and its own task.
fn run(number: u64, tool: &str, reply: &str) -> Trace {
    let messages = json!([{"role": "assistant", "parts": [{"type": "text", "content": reply}]}]);
    let last_call =
        vec![attribute("gen_ai.operation.name", "chat"), attribute("gen_ai.output.messages", messages)];
    Trace::new(number, "v1")
        .root("harness.task.id", format!("t{number}"))
        .turn("get_order", &format!(r#"{{"id": {number}}}"#), r#"{"state": "sent"}"#)
        .turn(tool, "{}", r#"{"days": 30}"#)
        .step("chat", last_call)
}

fn with_outcomes(make: impl Fn(u64) -> Trace) -> Vec<Span> {
    let graded = |number| match number {
        ..GRADED => make(number).root("harness.task.passed", !goes_wrong(number)),
        _ => make(number),
    };
    (0..RUNS).flat_map(|number| graded(number).spans()).collect()
}

/// Those that go wrong call `tool`.
fn told_by_tool(number: u64, tool: &str) -> Trace {
    run(number, if goes_wrong(number) { tool } else { "get_policy" }, "You have 30 days.")
}

fn by_risk(project: &Project, options: &[&str]) -> Value {
    project.json(&[&["runs", "--sort", "risk"], options].concat())
}

fn runs_in(list: &Value) -> &[Value] {
    list["runs"].as_array().unwrap()
}

fn number_of(run: &Value) -> u64 {
    u64::from_str_radix(run["run_id"].as_str().unwrap(), 16).unwrap() - 1
}

/// Every run has a risk, and those that go wrong come first.
#[track_caller]
fn assert_ranked(list: &Value) {
    let runs = runs_in(list);
    let risks: Vec<f64> = runs.iter().map(|run| run["risk"].as_f64().unwrap()).collect();
    assert!(risks.is_sorted_by(|a, b| a >= b) && risks[0] <= 1.0 && risks[risks.len() - 1] >= 0.0);
    assert!(runs.is_sorted_by_key(|run| !goes_wrong(number_of(run))), "{list:#}");
}

#[track_caller]
fn assert_no_risk(list: &Value, status: &str) {
    assert_eq!(list["risk_models"][0]["status"], status, "{}", list["risk_models"]);
    let is_null = |run: &Value, field| run.get(field) == Some(&Value::Null);
    assert!(runs_in(list).iter().all(|run| is_null(run, "risk") && is_null(run, "risk_reasons")));
}
