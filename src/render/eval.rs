//! What `eval` prints.

use super::layout::{self, Block, Line, Look, Table};
use super::number::{count, counted};
use crate::improve::eval::Evaluation;
use crate::service::wording::clip;

/// `--format json` has them all.
const MOST_FAILURES: usize = 20;

pub fn text(evaluation: &Evaluation) -> String {
    let Evaluation { harness_version, tasks, passed, trials, failures } = evaluation;
    let mut blocks = Vec::new();
    if !failures.is_empty() {
        let rows = failures.iter().take(MOST_FAILURES).map(|failure| {
            let why = failure.error.as_ref().or(failure.failure_reason.as_ref());
            let why = why.map_or("wrong answer".into(), |why| first_and_last_line(why));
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
    layout::text(&blocks)
}

/// The first line says how the agent ended, and the last line of a traceback says why.
fn first_and_last_line(error: &str) -> String {
    let mut lines = error.lines();
    let first = clip(lines.next().unwrap_or_default(), 200);
    match lines.next_back() {
        Some(last) => format!("{first}: {}", clip(last.trim(), 200)),
        None => first.into_owned(),
    }
}
