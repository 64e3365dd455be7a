//! What `eval` prints.

use std::sync::LazyLock;

use regex::Regex;

use super::layout::{self, Block, Line, Look, Table};
use super::number::{count, counted};
use crate::improve::eval::Evaluation;
use crate::improve::gate::listed;
use crate::service::wording::clip;

/// `--format json` has them all.
const MOST_FAILURES: usize = 20;

/// As in `ValueError: no order`.
static NAMES_AN_ERROR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[\w.]*(Error|Exception)\b.*:").expect("a valid pattern"));

pub fn text(evaluation: &Evaluation) -> String {
    let Evaluation { harness_version, tasks, passed, trials, failures } = evaluation;
    let mut blocks = Vec::new();
    if !failures.is_empty() {
        let rows = failures.iter().take(MOST_FAILURES).map(|failure| {
            let why = failure.error.as_ref().or(failure.failure_reason.as_ref());
            let why = why.map_or("wrong answer".into(), |why| failure_and_cause(why));
            vec![Line::of(&failure.task_id, Look::Name), Line::of(&failure.run_id, Look::Name), why.into()]
        });
        blocks.push(Block::Table(Table::new(&["task", "run", "what went wrong"], rows)));
    }
    if failures.len() > MOST_FAILURES {
        let rest = failures.len() - MOST_FAILURES;
        blocks.push(Block::Paragraph(
            format!("… and {} more; --format json lists them all.", count(rest)).into(),
        ));
    }
    let in_every_trial = if *trials > 1 { format!(" in all {trials} trials") } else { String::new() };
    let result = format!(" passed {} of {}{in_every_trial}.", count(*passed), counted(*tasks, "task"));
    blocks.push(Block::Paragraph(Line::from("Version ").with(harness_version, Look::Name).plain(result)));
    let must_pass = evaluation.failed_must_pass_tasks();
    if !must_pass.is_empty() {
        blocks.push(Block::Warnings(vec![format!("It fails must_pass tasks: {}.", listed(must_pass))]));
    }
    layout::text(&blocks)
}

/// The first line says how the agent ended. The cause is the last line that names an error, or else the last line.
fn failure_and_cause(error: &str) -> String {
    let mut lines = error.lines();
    let first = clip(lines.next().unwrap_or_default(), 200);
    match lines.clone().rfind(|line| NAMES_AN_ERROR.is_match(line)).or(lines.next_back()) {
        Some(cause) => format!("{first}: {}", clip(cause.trim(), 200)),
        None => first.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_found_among_the_lines_of_a_log() {
        for (log, cause) in [
            (
                "Traceback:\n  raise ValueError(x)\nValueError: no order\n\"POST /chat\" 500\n<h1>Server Error</h1>",
                "ValueError: no order",
            ),
            ("TypeError: x is null\n    at onError (a.js:1)\n\nNode.js v24.1.0", "TypeError: x is null"),
            (
                "INFO: \"POST /chat\" 422\n{\"detail\": \"user_id is missing\"}",
                "{\"detail\": \"user_id is missing\"}",
            ),
        ] {
            assert_eq!(failure_and_cause(&format!("failed\n{log}")), format!("failed: {cause}"));
        }
    }
}
