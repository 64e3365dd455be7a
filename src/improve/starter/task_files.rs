//! The four files that seeded tasks join: visible or held out, and run or set apart.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::conversations::Effects;
use super::templates::{STARTER_GATE, STARTER_HOLDOUT, STARTER_TASKS, write_with_folders};
use crate::config::{self, Config};
use crate::improve::harness::{GateRule, SET_APART_EXTENSION, Task, TaskSet};

/// One new task in this many is visible, and the others are held out: the gate needs more than the editor does.
const ONE_VISIBLE_IN: usize = 4;

pub struct TaskFiles {
    run: FilePair,
    /// No setting names these, so `improve` does not run them.
    set_apart: FilePair,
}

struct FilePair {
    visible: TaskFile,
    held_out: TaskFile,
}

struct TaskFile {
    path: PathBuf,
    existing: Vec<Task>,
    new_lines: Vec<String>,
}

impl TaskFiles {
    pub fn read(folder: &Path, config: &Config) -> Result<Self> {
        let visible = folder.join(config.tasks.as_deref().unwrap_or(STARTER_TASKS.path.as_ref()));
        let gate = folder.join(config.gate.as_deref().unwrap_or(STARTER_GATE.path.as_ref()));
        let holdout = if gate.exists() {
            config::read_toml::<GateRule>(&gate)?.holdout
        } else {
            "holdout.jsonl".into()
        };
        let held_out = gate.with_file_name(holdout);
        let set_apart = FilePair {
            visible: TaskFile::read(visible.with_extension(SET_APART_EXTENSION), "")?,
            held_out: TaskFile::read(held_out.with_extension(SET_APART_EXTENSION), "")?,
        };
        let run = FilePair {
            visible: TaskFile::read(visible, STARTER_TASKS.content)?,
            held_out: TaskFile::read(held_out, STARTER_HOLDOUT.content)?,
        };
        Ok(Self { run, set_apart })
    }

    fn all(&self) -> [&TaskFile; 4] {
        [&self.run.visible, &self.run.held_out, &self.set_apart.visible, &self.set_apart.held_out]
    }

    pub fn existing(&self) -> impl Iterator<Item = &Task> {
        self.all().into_iter().flat_map(|file| &file.existing)
    }

    /// A task that is set apart names the tools that it was set apart for.
    pub fn add(&mut self, task: Task, effects: &Effects) -> Result<()> {
        if effects.may_write() {
            let mut line: Value = serde_json::from_str(&task.line)?;
            line["may_write"] = json!(Vec::from_iter(effects.writing_tools.union(&effects.unknown_tools)));
            self.set_apart.add(line.to_string());
        } else {
            self.run.add(task.line);
        }
        Ok(())
    }

    pub fn advice_on_moving(&self) -> String {
        let [visible, held_out, visible_apart, held_out_apart] = self.all().map(|file| file.path.display());
        format!(
            "`improve` does not run the tasks that are set apart. Once their tools can do no harm, move the lines of \
             {visible_apart} to {visible}, and any of {held_out_apart} to {held_out}."
        )
    }

    /// Gives each file that grew, with the number of tasks added to it.
    pub fn write(&self) -> Result<Vec<(PathBuf, usize)>> {
        let mut grown = Vec::new();
        for file in self.all().into_iter().filter(|file| !file.new_lines.is_empty()) {
            let lines = file.existing.iter().map(|task| &task.line).chain(&file.new_lines);
            write_with_folders(&file.path, &lines.map(|line| format!("{line}\n")).collect::<String>())?;
            grown.push((file.path.clone(), file.new_lines.len()));
        }
        Ok(grown)
    }
}

impl FilePair {
    fn add(&mut self, line: String) {
        let added = self.visible.new_lines.len() + self.held_out.new_lines.len();
        let file = if added.is_multiple_of(ONE_VISIBLE_IN) { &mut self.visible } else { &mut self.held_out };
        file.new_lines.push(line);
    }
}

impl TaskFile {
    /// A file that holds only the starter's `example` counts as empty.
    fn read(path: PathBuf, example: &str) -> Result<Self> {
        let text = if path.exists() { crate::text::read_file(&path)? } else { String::new() };
        let is_empty = text.trim().is_empty() || text.trim() == example.trim();
        let existing = if is_empty { Vec::new() } else { TaskSet::read(&path, true)?.tasks };
        Ok(Self { path, existing, new_lines: Vec::new() })
    }
}
