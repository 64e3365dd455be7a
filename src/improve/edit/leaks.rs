//! What no edit may write into a harness.

use std::collections::HashSet;

use super::answers::copied_tasks;
use super::changes::as_text;
use super::editor::EditFailure;
use super::patch;
use crate::improve::harness::{Harness, HarnessFiles, QUOTES_BEYOND_CHANCE, TestSuite};
use crate::service::wording::{counted, listed};

const MAX_NAMED_TASKS: usize = 3;

/// Refuses an edit that adds held-out inputs, a secret, or visible tasks' answers. What the edit only moves or
/// rewrites does not count.
pub fn check_for_leaks(
    harness: &Harness,
    suite: &TestSuite,
    start: &HarnessFiles,
    edited: &HarnessFiles,
) -> Result<(), EditFailure> {
    let patch = patch::between(start, edited);
    let added = patch::lines(&patch, '+');
    let removed = patch::lines(&patch, '-');
    let quoted = suite.held_out_in(&added).saturating_sub(suite.held_out_in(&removed));
    if quoted >= QUOTES_BEYOND_CHANCE {
        return Err(EditFailure::Invalid(format!(
            "wrote the inputs of {quoted} held-out tasks into the harness"
        )));
    }
    let secrets = harness.secrets.values();
    if secrets.iter().any(|secret| added.contains(secret) && !removed.contains(secret)) {
        return Err(EditFailure::Failed(
            "wrote a secret from .env or the environment into the harness".into(),
        ));
    }
    check_for_answers(harness, suite, edited)
}

/// It compares with the baseline, so that a row of edits cannot add one answer each.
fn check_for_answers(harness: &Harness, suite: &TestSuite, edited: &HarnessFiles) -> Result<(), EditFailure> {
    let (baseline, tasks) = (&harness.baseline, &suite.visible.tasks);
    let added = patch::lines(&patch::between(baseline, edited), '+');
    let task_lines: HashSet<&str> = tasks.iter().map(|task| task.line.as_str()).collect();
    let holds_tasks =
        |text: &str| text.lines().any(|line| task_lines.contains(line.trim_start_matches('\u{feff}').trim()));
    let texts = baseline.files().filter_map(|path| as_text(baseline.content(path)?));
    let copied = copied_tasks(tasks, &added, texts.filter(|text| !holds_tasks(text)));
    if copied.is_empty() {
        return Ok(());
    }
    let mut named: Vec<String> = copied.iter().take(MAX_NAMED_TASKS).map(|id| id.to_string()).collect();
    if copied.len() > named.len() {
        named.push(format!("{} more", copied.len() - named.len()));
    }
    Err(EditFailure::Failed(format!(
        "copied the expected answers of {} into the harness ({})",
        counted(copied.len(), "visible task"),
        listed(named)
    )))
}
