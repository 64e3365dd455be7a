//! A file of tasks.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::encode::digest;
use super::tasks::{EXAMPLE, Task};
use crate::config::{AgentService, Config, Content};
use crate::detect::Detectors;
use crate::tables::check_kinds;

#[derive(Debug, Clone)]
pub struct TaskSet {
    pub path: PathBuf,
    pub tasks: Vec<Task>,
}

impl TaskSet {
    /// `has_check` says that the gate has a `check` command, which may read fields of its own.
    pub fn read(path: &Path, has_check: bool) -> Result<Self> {
        let text = crate::text::read_file(path)?;
        let mut tasks = Vec::new();
        let mut first_lines = HashMap::new();
        for (number, line) in (1..).zip(text.lines()) {
            // Files that were joined with `cat` have a byte-order mark at each seam.
            let line = line.trim_start_matches('\u{feff}').trim();
            if line.is_empty() {
                continue;
            }
            let place = || format!("{}, line {number}", path.display());
            let task = Task::parse(line, has_check).with_context(place)?;
            if let Some(first) = first_lines.insert(task.id.clone(), number) {
                bail!("{}: the id {:?} is already on line {first}; give each task its own", place(), task.id);
            }
            tasks.push(task);
        }
        ensure!(!tasks.is_empty(), "{} holds no task; add lines such as {EXAMPLE}", path.display());
        Ok(Self { path: path.into(), tasks })
    }

    /// Refuses tasks that these settings could not run, or could never grade.
    pub fn check_against(&self, config: &Config) -> Result<()> {
        let detectors = Detectors::new(config)?;
        for task in &self.tasks {
            check_task(task, config, &detectors)
                .with_context(|| format!("{}, task {:?}", self.path.display(), task.id))?;
        }
        Ok(())
    }

    /// A digest that is the same for the same tasks, in any order and however the file was saved.
    pub fn digest(&self) -> String {
        let mut lines: Vec<&str> = self.tasks.iter().map(|task| task.line.as_str()).collect();
        lines.sort_unstable();
        digest(lines.join("\n"))
    }
}

fn check_task(task: &Task, config: &Config, detectors: &Detectors) -> Result<()> {
    ensure!(
        task.messages.len() == 1 || config.service.as_ref().is_none_or(AgentService::can_converse),
        "it has \"turns\", but no request would tell the service which conversation it is in; put {{conversation}} \
             or {{messages}} in `body` under [service], or set `cookies = true` there"
    );
    let Some(query) = &task.conduct else { return Ok(()) };
    ensure!(
        !query.has_text() || config.privacy.content != Content::None,
        "its \"where\" looks for text, and under content = \"none\" the traces keep none"
    );
    Ok(check_kinds(query, detectors)?)
}
