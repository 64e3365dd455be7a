//! The visible tasks and the gate, which must share no task.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use chrono::NaiveDate;
use memchr::memmem;
use tracing::warn;

use super::encode::as_in_json;
use super::gate_file::{Gate, WatchedFile};
use super::paths::locate;
use super::task_set::TaskSet;
use super::tasks::Task;
use crate::config::{self, Config};

/// A text that holds this many held-out inputs was written by someone who saw them. One or two can be coincidence.
pub const QUOTES_BEYOND_CHANCE: usize = 3;

/// What a harness is tested on.
pub struct TestSuite {
    pub visible: TaskSet,
    pub gate: Gate,
    visible_file: WatchedFile,
}

impl TestSuite {
    pub fn read(root: &Path, config: &Config) -> Result<Self> {
        let gate = Gate::read(&named_path(root, config.gate.as_deref(), "gate", "gate/gate.toml")?)?;
        gate.holdout.check_against(config)?;
        let visible = Self::read_visible(root, config, gate.rule.check.is_some())?;
        let suite = Self { visible_file: WatchedFile::read(&visible.path)?, visible, gate };
        suite.check_no_task_is_shared()?;
        suite.warn_of_unread_keys();
        Ok(suite)
    }

    pub fn read_visible(root: &Path, config: &Config, has_check: bool) -> Result<TaskSet> {
        let visible =
            TaskSet::read(&named_path(root, config.tasks.as_deref(), "tasks", "tasks.jsonl")?, has_check)?;
        visible.check_against(config)?;
        Ok(visible)
    }

    pub fn check_gate_has_not_ended(&self, today: NaiveDate) -> Result<()> {
        let Gate { rule, rule_file, .. } = &self.gate;
        if let Some(ends) = rule.ends.filter(|ends| today > *ends) {
            let owner = rule.owner.as_deref().unwrap_or("its owner");
            bail!(
                "the gate ended on {ends}; ask {owner} to review its tasks and move `ends` in {}",
                rule_file.path.display()
            );
        }
        Ok(())
    }

    /// The first file of the gate or the tasks that is no longer what it was.
    pub fn changed_file(&self) -> Option<&Path> {
        let mut files = self.gate.files().chain([&self.visible_file]);
        files.find(|file| file.has_changed()).map(|file| file.path.as_path())
    }

    /// How many held-out tasks have their input in `text`.
    pub fn held_out_in(&self, text: &str) -> usize {
        self.inputs_of(&self.gate.holdout.tasks).count(text.as_bytes())
    }

    /// The inputs of these held-out tasks, to look for in a text.
    ///
    /// An input that is short, or part of a visible task, could be anywhere by chance and is left out.
    pub fn inputs_of<'a>(&self, tasks: impl IntoIterator<Item = &'a Task>) -> HeldOutInputs {
        const MIN_LENGTH: usize = 8;
        let visible: String =
            self.visible.tasks.iter().map(|task| format!("{}\n{}", task.text(), task.line)).collect();
        let inputs: BTreeSet<&str> = tasks.into_iter().filter_map(longest_message).collect();
        let is_distinctive = |input: &&str| {
            input.len() >= MIN_LENGTH && memmem::find(visible.as_bytes(), input.as_bytes()).is_none()
        };
        let spellings =
            inputs.into_iter().filter(is_distinctive).map(|input| [input.to_owned(), as_in_json(input)]);
        HeldOutInputs(spellings.collect())
    }

    fn warn_of_unread_keys(&self) {
        let tasks = self.visible.tasks.iter().chain(&self.gate.holdout.tasks);
        let lookalikes: BTreeSet<_> = tasks.flat_map(|task| &task.lookalike_keys).collect();
        for (key, known) in lookalikes {
            if !self.gate.check_mentions(key) {
                warn!(
                    "some tasks have the key {key:?}, which the gate's `check` does not mention; did you mean {known:?}?"
                );
            }
        }
    }

    fn check_no_task_is_shared(&self) -> Result<()> {
        let ids: HashSet<&str> = self.visible.tasks.iter().map(|task| task.id.as_str()).collect();
        let inputs: HashMap<String, &Task> =
            self.visible.tasks.iter().map(|task| (task.normalised_input(), task)).collect();
        for hidden in &self.gate.holdout.tasks {
            let shared = if ids.contains(hidden.id.as_str()) {
                format!("the id {:?}", hidden.id)
            } else if let Some(seen) = inputs.get(&hidden.normalised_input()) {
                format!("the input of {:?} and {:?}", seen.id, hidden.id)
            } else {
                continue;
            };
            bail!(
                "a task is in both the visible and the held-out set: {shared} is in {} and in {}; keep it in one",
                self.visible.path.display(),
                self.gate.holdout.path.display()
            );
        }
        Ok(())
    }
}

/// Where the setting `key` leads.
fn named_path(root: &Path, written: Option<&Path>, key: &str, example: &str) -> Result<PathBuf> {
    match written {
        Some(path) => Ok(locate(root, path)),
        None => bail!("{} has no `{key}`; add a line such as {key} = {example:?}", config::FILE_NAME),
    }
}

/// It stands for a conversation, whose other messages may be as common as "Yes, please".
fn longest_message(task: &Task) -> Option<&str> {
    task.messages.iter().map(|message| message.trim()).max_by_key(|message| message.len())
}

/// Inputs of held-out tasks, each as plain text and as JSON would escape it.
pub struct HeldOutInputs(Vec<[String; 2]>);

impl HeldOutInputs {
    /// How many of the inputs occur in `text`.
    pub fn count(&self, text: &[u8]) -> usize {
        let is_quoted = |spelling: &String| memmem::find(text, spelling.as_bytes()).is_some();
        self.0.iter().filter(|spellings| spellings.iter().any(is_quoted)).count()
    }
}
