//! Finds the user's harness and reads it: its files, its links, and which files may be edited.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use globset::{GlobBuilder, GlobSet};
use tracing::warn;

use super::files::HarnessFiles;
use super::gate_file::Gate;
use super::paths::{is_env_file, locate, relative};
use super::scan::FolderScan;
use super::secrets::Secrets;
use super::suite::TestSuite;
use crate::config::{self, Config};

const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;

pub struct Harness {
    /// Absolute, and free of links.
    pub root: PathBuf,
    pub config: Config,
    pub baseline: HarnessFiles,
    /// Paths from `root` that are linked into the agent's copy.
    pub links: Vec<PathBuf>,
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
        let found = match folder {
            _ if settings.is_some() => None,
            // A named harness does not take the settings of another that lies around it.
            Some(folder) => {
                [folder, here].map(|it| it.join(config::FILE_NAME)).into_iter().find(|it| it.exists())
            }
            None => config::find(&[here])?,
        };
        let settings = settings.or(found.as_deref());
        let beside = settings.and_then(Path::parent).filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.or(beside).unwrap_or(here);
        let root = folder.canonicalize().ok().filter(|root| root.is_dir());
        let root =
            root.with_context(|| format!("{} is not a folder; name the harness's", folder.display()))?;
        let config = Config::load(settings)?.for_executions();
        ensure!(
            config.path.is_some(),
            "{} has no {}; write one with `tracemend init`",
            root.display(),
            config::FILE_NAME
        );
        Ok((root, config))
    }

    pub fn read(root: PathBuf, config: Config, suite: Option<&TestSuite>) -> Result<Self> {
        ensure!(!config.editable.is_empty(), "`editable` is empty; list the files that an editor may change");
        let editable = patterns(&config.editable)?;
        let gate = suite.map(|suite| &suite.gate);
        let inside = |path: &Path| path.strip_prefix(&root).ok().map(Path::to_owned);
        let hidden =
            gate.map(|gate| gate_paths(&root, &config, gate, &editable)).transpose()?.unwrap_or_default();
        let shows_gate = |link: &PathBuf| gate.is_some_and(|gate| gate.lies_under(&locate(&root, link)));
        let mut links = links(&root, &config.link)?;
        if let Some(link) = links.iter().find(|link| shows_gate(link)) {
            bail!("linking {} would show the agent the gate; move the gate out of it", link.display());
        }
        let scan = FolderScan::of(&root, &[&hidden[..], &links[..]].concat(), gate)?;
        links.extend(scan.linked.into_iter().filter(|link| !shows_gate(link)));
        for path in &scan.withheld {
            warn!("{} holds the gate or held-out tasks, so no copy gets it", path.display());
        }
        let settings = config.path.iter().map(|path| locate(Path::new("."), path));
        let given =
            settings.chain(suite.map(|suite| suite.visible.path.clone())).filter_map(|path| inside(&path));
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

/// The paths from `root` that belong to the gate. A folder named `gate` does so whole.
fn gate_paths(root: &Path, config: &Config, gate: &Gate, editable: &GlobSet) -> Result<Vec<PathBuf>> {
    let as_written = config.gate.as_deref().and_then(|path| relative(path).ok());
    let inside = gate.files.iter().filter_map(|(path, _)| path.strip_prefix(root).ok());
    let mut paths: Vec<PathBuf> = inside.map(Path::to_owned).chain(as_written).collect();
    if let Some(path) = paths.iter().find(|path| editable.is_match(path)) {
        bail!("`editable` matches {}, which is part of the gate; narrow the pattern", path.display());
    }
    let folder = gate.folder().strip_prefix(root).ok().filter(|folder| folder.ends_with("gate"));
    paths.extend(folder.map(Path::to_owned));
    Ok(paths)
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
