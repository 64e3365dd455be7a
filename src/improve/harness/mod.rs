//! The user's harness, read once: its files, what may be edited, its tasks and its gate.

mod gate;
mod scan;
mod secrets;
mod snapshot;
mod tasks;

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chrono::NaiveDate;
use globset::{GlobBuilder, GlobSet};
use sha2::{Digest, Sha256};
use tracing::warn;

pub use self::{gate::*, scan::*, secrets::*, snapshot::*, tasks::*};
use crate::config::{self, Config};

const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;

pub struct Harness {
    /// Absolute, and free of links.
    pub root: PathBuf,
    pub config: Config,
    pub baseline: Snapshot,
    /// Paths from `root` that are linked into the agent's copy.
    pub links: Vec<PathBuf>,
    pub timeout: Duration,
    pub secrets: Secrets,
    editable: GlobSet,
    /// Paths from `root` that are never editable, with all below them.
    protected: Vec<PathBuf>,
}

/// What a harness is tested on.
pub struct Exam {
    pub visible: TaskSet,
    pub gate: Gate,
    visible_file: Vec<u8>,
}

impl Exam {
    pub fn read(root: &Path, config: &Config, today: NaiveDate) -> Result<Self> {
        let named = |path: &Option<PathBuf>, key: &str, example: &str| match path {
            Some(path) => Ok(locate(root, path)),
            None => bail!("{} has no `{key}`; add a line such as {key} = {example:?}", config::FILE_NAME),
        };
        let tasks = named(&config.tasks, "tasks", "tasks.jsonl")?;
        let gate = Gate::read(&named(&config.gate, "gate", "gate/gate.toml")?)?;
        if let Some(ends) = gate.rule.ends.filter(|ends| today > *ends) {
            let owner = gate.rule.owner.as_deref().unwrap_or("its owner");
            bail!(
                "the gate ended on {ends}; ask {owner} to review its tasks and move `ends` in {}",
                gate.path.display()
            );
        }
        let visible = TaskSet::read(&tasks, gate.rule.check.is_some())?;
        let exam = Self { visible_file: std::fs::read(&tasks)?, visible, gate };
        exam.check_apart()?;
        Ok(exam)
    }

    /// The first file of the gate or the tasks that is no longer what it was.
    pub fn changed_file(&self) -> Option<&Path> {
        let gate = self.gate.files.iter().map(|(path, content)| (path, content));
        let mut files = gate.chain([(&self.visible.path, &self.visible_file)]);
        files
            .find(|(path, was)| !std::fs::read(path).is_ok_and(|is| is == **was))
            .map(|(path, _)| path.as_path())
    }

    /// How many held-out tasks have their input in `text`. An input that is short, or part of a visible task,
    /// could be there by chance and does not count.
    pub fn held_out_in(&self, text: &str) -> usize {
        const MIN_LENGTH: usize = 8;
        let is_quoted = |task: &&Task| {
            let input = task.input.trim();
            let escaped = serde_json::Value::from(input).to_string();
            input.len() >= MIN_LENGTH
                && (text.contains(input) || text.contains(&escaped[1..escaped.len() - 1]))
                && !self
                    .visible
                    .tasks
                    .iter()
                    .any(|seen| seen.input.contains(input) || seen.line.contains(input))
        };
        self.gate.holdout.tasks.iter().filter(is_quoted).count()
    }

    fn check_apart(&self) -> Result<()> {
        let ids: HashMap<&str, &Task> = self.visible.tasks.iter().map(|task| (&*task.id, task)).collect();
        let inputs: HashMap<String, &Task> =
            self.visible.tasks.iter().map(|task| (task.essence(), task)).collect();
        for hidden in &self.gate.holdout.tasks {
            let shared = match (ids.get(&*hidden.id), inputs.get(&hidden.essence())) {
                (Some(_), _) => format!("the id {:?}", hidden.id),
                (_, Some(seen)) => format!("the input of {:?} and {:?}", seen.id, hidden.id),
                _ => continue,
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

impl Harness {
    /// The harness's folder and its settings. Without `folder`, it is the one that holds the settings.
    pub fn find(folder: Option<&Path>, settings: Option<&Path>) -> Result<(PathBuf, Config)> {
        let beside = settings.and_then(Path::parent).filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.or(beside).unwrap_or(Path::new("."));
        let root = folder.canonicalize().ok().filter(|root| root.is_dir());
        let root =
            root.with_context(|| format!("{} is not a folder; name the harness's", folder.display()))?;
        let config = Config::load(settings, Some(folder))?;
        ensure!(
            config.path.is_some(),
            "{} has no {}; write one with `tracemend init`",
            root.display(),
            config::FILE_NAME
        );
        Ok((root, config))
    }

    pub fn read(root: PathBuf, config: Config, exam: Option<&Exam>) -> Result<Self> {
        ensure!(!config.editable.is_empty(), "`editable` is empty; list the files that an editor may change");
        let editable = patterns(&config.editable)?;
        let gate = exam.map(|exam| &exam.gate);
        let inside = |path: &Path| path.strip_prefix(&root).ok().map(Path::to_owned);
        let mut hidden: Vec<PathBuf> =
            gate.iter().flat_map(|gate| &gate.files).filter_map(|(path, _)| inside(path)).collect();
        if let Some(path) = hidden.iter().find(|path| editable.is_match(path)) {
            bail!("`editable` matches {}, which is part of the gate; narrow the pattern", path.display());
        }
        hidden.extend(gate.and_then(|gate| inside(gate.folder())).filter(|folder| folder.ends_with("gate")));

        let mut links = links(&root, &config.link)?;
        let mut scan = Scan::of(&root, &[&hidden[..], &links[..]].concat(), gate)?;
        links.append(&mut scan.linked);
        for link in &links {
            let target = locate(&root, link);
            if let Some((path, _)) =
                gate.iter().flat_map(|gate| &gate.files).find(|f| f.0.starts_with(&target))
            {
                bail!(
                    "linking {} would show the agent {}; move the gate out of it",
                    link.display(),
                    path.display()
                );
            }
        }
        for path in &scan.withheld {
            warn!("{} holds the gate or held-out tasks, so no copy gets it", path.display());
        }
        let settings = config.path.iter().map(|path| locate(Path::new("."), path));
        let given =
            settings.chain(exam.map(|exam| exam.visible.path.clone())).filter_map(|path| inside(&path));
        let protected =
            [hidden, links.clone(), scan.borrowed, scan.withheld].into_iter().flatten().chain(given);
        let seconds = config.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
        Ok(Self {
            timeout: Duration::try_from_secs_f64(seconds)
                .ok()
                .filter(|timeout| !timeout.is_zero())
                .with_context(|| format!("timeout_seconds is {seconds}; give a number above 0"))?,
            protected: protected.collect(),
            secrets: Secrets::gather(&root, &links, &config.privacy)?,
            baseline: scan.snapshot,
            editable,
            links,
            config,
            root,
        })
    }

    pub fn may_edit(&self, path: &Path) -> bool {
        self.editable.is_match(path)
            && !path.ends_with(config::FILE_NAME)
            && !is_env_file(path)
            && !self.protected.iter().any(|protected| path.starts_with(protected))
    }

    pub fn name(&self) -> String {
        let folder = || self.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.config.agent.clone().unwrap_or_else(folder)
    }
}

/// `*` stays within a folder and `**` does not. A pattern that names a folder covers all below it.
fn patterns(editable: &[String]) -> Result<GlobSet> {
    let mut set = GlobSet::builder();
    for written in editable {
        let path = relative(written.as_ref()).context("cannot use `editable`")?;
        let is_literal = !written.contains(['*', '?', '[', '{']);
        for pattern in [Some(path.clone()), is_literal.then(|| path.join("**"))].into_iter().flatten() {
            let glob = GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build();
            set.add(glob.context("cannot use `editable`")?);
        }
    }
    Ok(set.build()?)
}

fn links(root: &Path, written: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut links = Vec::new();
    for link in written {
        let link = relative(link).context("cannot use `link`")?;
        ensure!(
            !link.as_os_str().is_empty(),
            "`link` names the harness's own folder; list what is inside it"
        );
        if root.join(&link).exists() {
            links.push(link);
        } else {
            warn!("`link` names {}, which does not exist", link.display());
        }
    }
    links.sort();
    links.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(links)
}

/// A path from the settings, as a snapshot spells it.
pub fn relative(written: &Path) -> Result<PathBuf> {
    let path = PathBuf::from(written.to_string_lossy().replace('\\', "/"));
    let parts = path.components().filter(|part| *part != Component::CurDir);
    ensure!(
        parts.clone().all(|part| matches!(part, Component::Normal(_))),
        "{} leaves the harness's folder; give a path from that folder, without `..`",
        written.display()
    );
    Ok(parts.collect())
}

/// Where a path from the settings leads, past any links.
fn locate(folder: &Path, written: &Path) -> PathBuf {
    let path = folder.join(written.to_string_lossy().replace('\\', "/"));
    path.canonicalize().unwrap_or(path)
}

/// SHA-256, in hex.
pub fn digest(content: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(content))
}
