//! Finds the user's harness and reads it: its files, its links, and which files may be edited.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use globset::{GlobBuilder, GlobSet};
use tracing::warn;

use super::env_file::env_files_in;
use super::files::HarnessFiles;
use super::gate_file::Gate;
use super::paths::{is_env_file, locate, relative};
use super::scan::FolderScan;
use super::secrets::Secrets;
use super::suite::TestSuite;
use crate::config::{self, Config};

const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;

/// The usual reason why an agent that runs in its folder fails here.
pub const COPY_HINT: &str =
    "It runs in a copy without git-ignored files, so list under `link` any that it needs.";

pub struct Harness {
    /// Absolute, and free of links.
    pub root: PathBuf,
    pub config: Config,
    pub baseline: HarnessFiles,
    /// Paths from `root` that are linked into the agent's copy.
    pub links: Vec<PathBuf>,
    /// The `.env` files among and below `links`.
    pub linked_env_files: Vec<PathBuf>,
    pub timeout: Duration,
    pub secrets: Secrets,
    editable: GlobSet,
    /// Paths from `root` that are never editable, with all below them.
    protected: Vec<PathBuf>,
}

impl Harness {
    /// The harness's folder and its settings. Without `folder`, it is the one that holds the settings.
    pub fn find(folder: Option<&Path>, settings: Option<&Path>) -> Result<(PathBuf, Config)> {
        let here = Path::new(".");
        let settings = match (settings, folder) {
            (Some(named), _) => Some(named.to_owned()),
            // The folders above a named harness are not searched: their settings belong to another harness.
            (None, Some(folder)) => {
                let places = [folder.join(config::FILE_NAME), here.join(config::FILE_NAME)];
                places.into_iter().find(|path| path.exists())
            }
            (None, None) => config::find(&[here])?,
        };
        let settings = settings.as_deref();
        let settings_folder = settings.and_then(Path::parent).filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.or(settings_folder).unwrap_or(here);
        let root = match folder.canonicalize() {
            Ok(root) if root.is_dir() => root,
            _ => bail!("{} is not a folder; name the harness's", folder.display()),
        };
        let config = Config::load(settings)?.for_executions();
        ensure!(
            config.path.is_some(),
            "{} has no {}; write one with `tracemend init`",
            root.display(),
            config::FILE_NAME
        );
        Ok((root, config))
    }

    /// `suite` is `None` where there is no gate to hide, or nothing runs.
    pub fn read(root: PathBuf, config: Config, suite: Option<&TestSuite>) -> Result<Self> {
        let editable = patterns(&config.editable)?;
        let gate = suite.map(|suite| &suite.gate);
        let gate_paths = match gate {
            Some(gate) => gate_paths(&root, &config, gate, &editable)?,
            None => Vec::new(),
        };
        let shows_gate = |link: &PathBuf| gate.is_some_and(|gate| gate.lies_under(&locate(&root, link)));
        let mut links = links(&root, &config.link)?;
        if let Some(link) = links.iter().find(|link| shows_gate(link)) {
            bail!("linking {} would show the agent the gate; move the gate out of it", link.display());
        }
        let scan = FolderScan::of(&root, &[gate_paths.as_slice(), links.as_slice()].concat(), gate)?;
        links.extend(scan.linked.into_iter().filter(|link| !shows_gate(link)));
        for path in &scan.withheld {
            warn!("{} holds the gate or held-out tasks, so no copy gets it", path.display());
        }

        let mut protected = gate_paths;
        protected.extend(links.iter().cloned());
        protected.extend(scan.copied_through_links);
        protected.extend(scan.withheld);
        let settings_file = config.path.as_ref().map(|path| locate(Path::new("."), path));
        let tasks_file = suite.map(|suite| &suite.visible.path);
        for file in settings_file.iter().chain(tasks_file) {
            if let Ok(inside) = file.strip_prefix(&root) {
                protected.push(inside.to_owned());
            }
        }
        let linked_env_files = env_files_in(&root, &links);
        Ok(Self {
            timeout: timeout(&config)?,
            protected,
            secrets: Secrets::gather(&root, &linked_env_files, &config.privacy)?,
            linked_env_files,
            baseline: scan.files,
            editable,
            links,
            config,
            root,
        })
    }

    pub fn check_editable(&self) -> Result<()> {
        ensure!(
            !self.config.editable.is_empty(),
            "`editable` is empty; list the files that an editor may change"
        );
        Ok(())
    }

    pub fn may_edit(&self, path: &Path) -> bool {
        self.editable.is_match(path)
            && !path.ends_with(config::FILE_NAME)
            && !is_env_file(path)
            && !self.protected.iter().any(|protected| path.starts_with(protected))
    }

    /// The `agent` of the settings, or else the folder's name.
    pub fn name(&self) -> String {
        let folder = || self.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        self.config.agent.clone().unwrap_or_else(folder)
    }
}

fn timeout(config: &Config) -> Result<Duration> {
    let seconds = config.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    match Duration::try_from_secs_f64(seconds) {
        Ok(timeout) if !timeout.is_zero() => Ok(timeout),
        _ => bail!("timeout_seconds is {seconds}; give a number above 0"),
    }
}

/// The paths from `root` that belong to the gate. If the gate file lies in a folder named `gate`, all of that does.
fn gate_paths(root: &Path, config: &Config, gate: &Gate, editable: &GlobSet) -> Result<Vec<PathBuf>> {
    let as_written = config.gate.as_deref().and_then(|path| relative(path).ok());
    let inside = gate.files().filter_map(|file| file.path.strip_prefix(root).ok());
    let mut paths: Vec<PathBuf> = inside.map(Path::to_owned).chain(as_written).collect();
    if let Some(path) = paths.iter().find(|path| editable.is_match(path)) {
        bail!("`editable` matches {}, which is part of the gate; narrow the pattern", path.display());
    }
    let folder = gate.folder().strip_prefix(root).ok().filter(|folder| folder.ends_with("gate"));
    paths.extend(folder.map(Path::to_owned));
    paths.extend(gate.set_apart_file().strip_prefix(root).ok().map(Path::to_owned));
    Ok(paths)
}

/// `*` stays within a folder and `**` does not. A pattern that names a folder covers all below it.
fn patterns(editable: &[String]) -> Result<GlobSet> {
    let mut set = GlobSet::builder();
    for written in editable {
        let path = relative(written.as_ref()).context("cannot use `editable`")?;
        let mut patterns = vec![path.clone()];
        let is_literal = !written.contains(['*', '?', '[', '{']);
        if is_literal {
            patterns.push(path.join("**"));
        }
        for pattern in patterns {
            let glob = GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build();
            set.add(glob.context("cannot use `editable`")?);
        }
    }
    Ok(set.build()?)
}

/// The entries of `link` that exist, without those that lie inside another.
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
