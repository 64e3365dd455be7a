//! `tracemend init --seed`: tasks made of the inputs of stored runs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::templates::{STARTER_GATE, STARTER_HOLDOUT, STARTER_TASKS, write_with_folders};
use crate::config::{self, Config};
use crate::detect::Detectors;
use crate::improve::edit::FindingSelector;
use crate::improve::harness::{GateRule, Task, TaskSet};
use crate::improve::traces::TraceReader;
use crate::query::Filter;
use crate::tables::Summary;

/// One new task in this many is visible, and the others are held out: the gate needs more than the editor does.
const ONE_VISIBLE_IN: usize = 4;

/// New tasks, and the files that they will join.
pub struct SeededTasks {
    visible: SeededFile,
    held_out: SeededFile,
}

struct SeededFile {
    path: PathBuf,
    existing: Vec<Task>,
    new_lines: Vec<String>,
}

impl SeededTasks {
    /// Takes up to `count` of the newest runs whose input is in no task yet.
    pub fn gather(
        folder: &Path,
        store: &str,
        config: Config,
        filter: &Filter,
        finding: Option<&str>,
        count: usize,
    ) -> Result<Self> {
        let traces = TraceReader::open(store, config.clone())?;
        let visible_path = folder.join(config.tasks.as_deref().unwrap_or(STARTER_TASKS.path.as_ref()));
        let held_out_path = held_out_path(folder, &config)?;
        let mut visible = SeededFile::read(visible_path, STARTER_TASKS.content)?;
        let mut held_out = SeededFile::read(held_out_path, STARTER_HOLDOUT.content)?;
        let mut known_inputs: HashSet<String> =
            visible.existing.iter().chain(&held_out.existing).map(Task::normalised_input).collect();

        let selector = FindingSelector::parse(finding, Some(store), &config)?;
        let runs = traces.runs(filter)?;
        let mut seeded = 0;
        for run in runs.iter().rev().filter(|run| shows(run, &selector, traces.detectors())) {
            let Some(task) = task_from(run, &traces)? else { continue };
            if !known_inputs.insert(task.normalised_input()) {
                continue;
            }
            if seeded % ONE_VISIBLE_IN == 0 {
                visible.new_lines.push(task.line);
            } else {
                held_out.new_lines.push(task.line);
            }
            seeded += 1;
            if seeded == count {
                break;
            }
        }
        ensure!(
            seeded > 0,
            "the selected runs show no input, or only those that are tasks already; `tracemend doctor` says whether \
             the traces carry content"
        );
        Ok(Self { visible, held_out })
    }

    /// Gives each file that grew, with the number of tasks added to it.
    pub fn write(self) -> Result<Vec<(PathBuf, usize)>> {
        let mut grown = Vec::new();
        for file in [self.visible, self.held_out] {
            if file.new_lines.is_empty() {
                continue;
            }
            let lines = file.existing.iter().map(|task| &task.line).chain(&file.new_lines);
            let content: String = lines.map(|line| format!("{line}\n")).collect();
            write_with_folders(&file.path, &content)?;
            grown.push((file.path, file.new_lines.len()));
        }
        Ok(grown)
    }
}

impl SeededFile {
    /// A file that holds only the starter's `example` counts as empty.
    fn read(path: PathBuf, example: &str) -> Result<Self> {
        let text = if path.exists() { crate::text::read_file(&path)? } else { String::new() };
        let is_empty = text.trim().is_empty() || text.trim() == example.trim();
        let existing = if is_empty { Vec::new() } else { TaskSet::read(&path, true)?.tasks };
        Ok(Self { path, existing, new_lines: Vec::new() })
    }
}

fn held_out_path(folder: &Path, config: &Config) -> Result<PathBuf> {
    let gate = folder.join(config.gate.as_deref().unwrap_or(STARTER_GATE.path.as_ref()));
    let holdout =
        if gate.exists() { config::read_toml::<GateRule>(&gate)?.holdout } else { "holdout.jsonl".into() };
    Ok(gate.with_file_name(holdout))
}

/// `None` when the traces do not show the run's input.
fn task_from(run: &Summary, traces: &TraceReader) -> Result<Option<Task>> {
    let id = run.totals.run_id();
    let Some((_, contents)) = traces.run_with_contents(&id)? else { return Ok(None) };
    let Some(input) = contents.input else { return Ok(None) };
    let line = json!({"id": format!("run-{id}"), "input": input, "contains": []}).to_string();
    Ok(Task::parse(&line, false).ok())
}

/// Whether the run shows the finding that was named. When none was, every run will do.
fn shows(run: &Summary, selector: &FindingSelector, detectors: &Detectors) -> bool {
    let kind = selector.kind().and_then(|kind| detectors.kind_named(kind));
    let mut hits = run.hits.iter().filter(|hit| Some(hit.kind) == kind);
    match selector {
        FindingSelector::Costliest => true,
        FindingSelector::Kind(_) => hits.next().is_some(),
        FindingSelector::ById(finding) => {
            run.totals.agent == finding.agent && hits.any(|hit| hit.subject == finding.subject)
        }
    }
}
