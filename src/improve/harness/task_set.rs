//! A file of tasks.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::encode::digest;
use super::tasks::{EXAMPLE, Task};
use crate::config::{AgentService, Config, Content};
use crate::detect::Detectors;
use crate::query::{Field, Query, Term, Test};
use crate::tables::check_kinds;
use crate::text::Name;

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

    /// A warning for each tool that a `where` names and no run called, if one with nearly that name was called. A guard
    /// such as `-tool:refnud` would hold of every run.
    pub fn misspelt_tools(&self, called: &BTreeSet<Name>) -> Vec<String> {
        let mut first_tasks = BTreeMap::new();
        for task in &self.tasks {
            for term in task.conduct.iter().flat_map(Query::terms) {
                if let Term::Field(Field::Tool, Test::Equals { text, .. }) = term {
                    first_tasks.entry(text.as_str()).or_insert(&task.id);
                }
            }
        }
        first_tasks.retain(|name, _| called.iter().all(|tool| tool.as_str() != *name));
        let warning = |(name, task): (&str, &String)| {
            let meant = called.iter().find(|tool| is_slip_for(name, tool))?;
            Some(format!(
                "The `where` of task {task} names the tool {name}, which no run called. Did you mean {meant}?"
            ))
        };
        first_tasks.into_iter().filter_map(warning).collect()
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

/// True of `refnud`, `Refund` and `get_order,refund` for `refund`.
fn is_slip_for(written: &str, tool: &str) -> bool {
    let distance = |name: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &tool.to_lowercase());
    written.split(',').any(|name| distance(name) <= 1)
}
