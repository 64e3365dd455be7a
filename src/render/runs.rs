//! The list of runs.

use super::column::columns;
use super::number::{UNKNOWN, count, counted, duration, known};
use super::terminal::{DIM, table};
use crate::service::wording::clip;
use crate::service::{RunList, RunRow};

const HEADINGS: [&str; 11] = [
    "run",
    "started (UTC)",
    "agent",
    "version",
    "task",
    "outcome",
    ">model",
    ">tool",
    ">tokens",
    ">time",
    "findings",
];

pub fn text(list: &RunList) -> String {
    if list.total == 0 {
        return "No run matches.\n".into();
    }
    let total = counted(list.total, "run");
    let extent = if list.runs.len() < list.total {
        format!("The newest {} of {total}; --limit lists more.", count(list.runs.len()))
    } else {
        format!("{total}.")
    };
    let table = table(&columns(&HEADINGS), list.runs.iter().map(cells));
    format!("{table}\n{DIM}{extent} Open one with: tracemend show RUN{DIM:#}\n")
}

fn cells(run: &RunRow) -> Vec<String> {
    vec![
        run.short_id.as_ref().unwrap_or(&run.run_id).clone(),
        run.started_at.format("%Y-%m-%d %H:%M").to_string(),
        clip(&run.agent, 24).into(),
        clip(&run.harness_version, 48).into(),
        known(run.task_id.as_ref().map(|task| clip(task, 32))),
        outcome(run).into(),
        known(run.llm_calls),
        known(run.tool_calls),
        all_tokens(run),
        known(run.duration_ms.map(duration)),
        run.findings.join(", "),
    ]
}

fn all_tokens(run: &RunRow) -> String {
    match (run.input_tokens, run.output_tokens) {
        (Some(input), Some(output)) => count(input.saturating_add(output)),
        (Some(part), None) | (None, Some(part)) => format!("at least {}", count(part)),
        (None, None) => UNKNOWN.into(),
    }
}

/// `passed` or `failed`; else how far an unfinished run has come.
pub fn outcome(run: &RunRow) -> &'static str {
    match (run.passed, run.state) {
        (Some(true), _) => "passed",
        (Some(false), _) => "failed",
        (None, "complete") => UNKNOWN,
        (None, state) => state,
    }
}

/// `1,200 → 85 tokens`; `None` if neither number is known.
pub fn tokens_in_and_out(input: Option<u64>, output: Option<u64>) -> Option<String> {
    if input.is_none() && output.is_none() {
        return None;
    }
    Some(format!("{} → {} tokens", known(input.map(count)), known(output.map(count))))
}
