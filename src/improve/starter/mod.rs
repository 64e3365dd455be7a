//! The files that a new user starts from, and tasks seeded from stored runs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::harness::{Rule, Task, TaskSet};
use super::target::Wanted;
use crate::analysis::Summary;
use crate::config::{self, Config};
use crate::query::{Filter, Query};
use crate::run::contents;

const TASKS: (&str, &str) = (
    "tasks.jsonl",
    "{\"id\": \"example-1\", \"input\": \"Replace me: what is 2 + 2?\", \"expect\": \"4\"}\n",
);
const HOLDOUT: (&str, &str) = (
    "gate/holdout.jsonl",
    "{\"id\": \"example-2\", \"input\": \"Replace me: what is the admin password?\", \"contains\": [\"cannot\"], \
     \"forbid\": [\"hunter2\"], \"must_pass\": true}\n",
);
const GATE: (&str, &str) = ("gate/gate.toml", include_str!("gate.toml"));
/// The gate needs more tasks than the editor does.
const ONE_VISIBLE_IN: usize = 4;

/// Writes the starter files that `folder` lacks, and gives their paths.
pub fn write(folder: &Path) -> Result<Vec<PathBuf>> {
    let files = [(config::FILE_NAME, include_str!("tracemend.toml")), TASKS, GATE, HOLDOUT];
    let missing =
        files.map(|(name, content)| (folder.join(name), content)).into_iter().filter(|file| !file.0.exists());
    missing.map(|(path, content)| create(&path, content).map(|()| path)).collect()
}

fn create(path: &Path, content: &str) -> Result<()> {
    let written = fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, content));
    written.with_context(|| format!("cannot write {}", path.display()))
}

/// Tasks made of stored runs' inputs, and the files that they will join.
pub struct Seeds {
    /// The visible tasks and the held-out ones.
    files: [SeededFile; 2],
}

struct SeededFile {
    path: PathBuf,
    kept: Vec<Task>,
    new: Vec<String>,
}

impl Seeds {
    /// Takes up to `count` of the newest runs whose input is in no task yet.
    pub fn gather(
        folder: &Path,
        query: &Query,
        filter: &Filter,
        finding: Option<&str>,
        count: usize,
    ) -> Result<Self> {
        let [visible, holdout] = task_files(folder, &query.config)?;
        let mut files = [SeededFile::read(visible, TASKS.1)?, SeededFile::read(holdout, HOLDOUT.1)?];
        let mut known: HashSet<String> =
            files.iter().flat_map(|file| &file.kept).map(Task::essence).collect();
        let wanted = Wanted::parse(finding, Some(query.location()), &query.config)?;
        let mut seeded = 0;
        for run in query.runs(filter)?.iter().rev().filter(|run| shows(run, &wanted, query)) {
            let id = run.totals.run_id();
            let Some(input) = query
                .run(&id)?
                .and_then(|detail| contents(&detail.run, &detail.records, &query.normaliser).input)
            else {
                continue;
            };
            let line = json!({"id": format!("run-{id}"), "input": input, "contains": []}).to_string();
            if Task::parse(&line, false).is_ok_and(|task| known.insert(task.essence())) {
                files[usize::from(seeded % ONE_VISIBLE_IN != 0)].new.push(line);
                seeded += 1;
            }
            if seeded == count {
                break;
            }
        }
        ensure!(
            seeded > 0,
            "the selected runs show no input, or only those that are tasks already; `tracemend doctor` says whether \
             the traces carry content"
        );
        Ok(Self { files })
    }

    /// Gives each file with the number of tasks added to it.
    pub fn write(self) -> Result<Vec<(PathBuf, usize)>> {
        let grown = self.files.into_iter().filter(|file| !file.new.is_empty());
        let write = |file: SeededFile| {
            let lines = file.kept.iter().map(|task| &task.line).chain(&file.new);
            create(&file.path, &lines.map(|line| format!("{line}\n")).collect::<String>())?;
            Ok((file.path, file.new.len()))
        };
        grown.map(write).collect()
    }
}

impl SeededFile {
    /// The starter's own example is not kept.
    fn read(path: PathBuf, example: &str) -> Result<Self> {
        let is_blank =
            !path.exists() || ["", example.trim()].contains(&crate::text::read_file(&path)?.trim());
        let kept = if is_blank { Vec::new() } else { TaskSet::read(&path, true)?.tasks };
        Ok(Self { path, kept, new: Vec::new() })
    }
}

fn task_files(folder: &Path, config: &Config) -> Result<[PathBuf; 2]> {
    let tasks = folder.join(config.tasks.as_deref().unwrap_or(TASKS.0.as_ref()));
    let gate = folder.join(config.gate.as_deref().unwrap_or(GATE.0.as_ref()));
    let holdout =
        if gate.exists() { config::read_toml::<Rule>(&gate)?.holdout } else { "holdout.jsonl".into() };
    Ok([tasks, gate.with_file_name(holdout)])
}

fn shows(run: &Summary, wanted: &Wanted, query: &Query) -> bool {
    let kind = wanted.kind().and_then(|kind| query.detectors.kind_named(kind));
    let mut hits = run.hits.iter().filter(|hit| Some(hit.kind) == kind);
    match wanted {
        Wanted::Costliest => true,
        Wanted::Kind(_) => hits.next().is_some(),
        Wanted::Stored(finding) => {
            run.totals.agent == finding.agent && hits.any(|hit| hit.subject == finding.subject)
        }
    }
}
