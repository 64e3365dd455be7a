//! The inputs and answers that the evidence shows. The store cannot give them, since an agent need not trace them.

use anyhow::Result;

use super::decision::held_out_runs;
use super::record::{EvidenceRecord, TaskTexts};
use crate::detect::Detectors;
use crate::improve::exec::ExecutionResult;
use crate::improve::gate::{RunsById, changed_tasks};
use crate::improve::harness::{Secrets, TaskSet};
use crate::service::wording::clip;

/// Of an input the start is kept, and of an answer the end, which is all that the runner keeps of a long one.
const MAX_TEXT_CHARS: usize = 2000;

/// The texts of the held-out tasks that changed, without secrets.
pub fn quote_tasks(
    record: &EvidenceRecord,
    stored: &RunsById,
    tasks: &TaskSet,
    results: &[ExecutionResult],
    secrets: &Secrets,
) -> Result<TaskTexts> {
    let config = record.setup.config()?;
    let detectors = Detectors::new(&config)?;
    let mut texts = TaskTexts::default();
    let Some(runs) = held_out_runs(record, stored, &detectors, config.compare)? else { return Ok(texts) };
    for changed in changed_tasks(&runs) {
        if let Some(task) = tasks.tasks.iter().find(|task| task.id == changed.id) {
            texts.inputs.insert(changed.id, clip(&secrets.hide(&task.text()), MAX_TEXT_CHARS).into_owned());
        }
        for run_id in [changed.baseline.example.run_id, changed.candidate.example.run_id] {
            if let Some(result) = results.iter().find(|result| result.execution.run_id == run_id) {
                texts.answers.insert(run_id, end_of(&result.output));
            }
        }
    }
    Ok(texts)
}

fn end_of(text: &str) -> String {
    match text.chars().count().checked_sub(MAX_TEXT_CHARS) {
        None | Some(0) => text.into(),
        Some(excess) => std::iter::once('…').chain(text.chars().skip(excess + 1)).collect(),
    }
}
