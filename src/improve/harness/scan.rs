//! Reads the user's folder into a snapshot, without what no copy may hold.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use ignore::{IncrementalIgnore, WalkBuilder};

use super::files::{FileEntry, HarnessFiles};
use super::gate_file::Gate;
use super::git;
use super::paths::{is_env_file, walk};

pub const MAX_FILES: usize = 50_000;
pub const MAX_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct FolderScan {
    pub snapshot: HarnessFiles,
    /// `.env` files, virtual environments and links to outside folders: the agent needs them, and no editor gets them.
    pub linked: Vec<PathBuf>,
    /// Links to outside files. The copy holds their content, so that nothing is written through them.
    pub borrowed: Vec<PathBuf>,
    /// Other files that hold the gate or held-out tasks.
    pub withheld: Vec<PathBuf>,
}

/// Git's view of which paths do not belong to the harness.
pub struct GitIgnore {
    rules: IncrementalIgnore,
    /// The files that git tracks, whatever its rules say, and the folders above them.
    tracked: HashSet<PathBuf>,
}

impl GitIgnore {
    pub fn under(root: &Path) -> Self {
        let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let mut rules = WalkBuilder::new(root);
        rules
            .hidden(false)
            .ignore(false)
            .parents(in_repository)
            .require_git(in_repository)
            .git_global(in_repository);
        let tracked = if in_repository { git::tracked(root) } else { HashSet::new() };
        Self {
            rules: rules.build_matchers().remove(0),
            tracked: tracked.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect(),
        }
    }

    pub fn covers(&mut self, path: &Path, is_folder: bool) -> bool {
        path.ends_with(".git")
            || path.ends_with("__pycache__")
            || !self.tracked.contains(path) && self.rules.matched(path, is_folder).is_ignore()
    }
}

impl FolderScan {
    /// `skipped` are paths from `root` that stay out, with all below them.
    pub fn of(root: &Path, skipped: &[PathBuf], gate: Option<&Gate>) -> Result<Self> {
        let mut scan = Self::default();
        let mut ignored = GitIgnore::under(root);
        let mut sizes = Vec::new();
        walk(root, |path, metadata| {
            let full = root.join(path);
            let skip =
                skipped.iter().any(|skipped| skipped == path) || ignored.covers(path, metadata.is_dir());
            if skip || !metadata.is_file() && holds_traces(&full) {
                return Ok(false);
            }
            if is_env_file(path) || full.join("pyvenv.cfg").exists() {
                scan.linked.push(path.into());
                return Ok(false);
            }
            if metadata.is_dir() {
                scan.snapshot.entries.insert(path.into(), FileEntry::Folder);
            } else if metadata.is_file() {
                sizes.push((path.to_owned(), metadata.len()));
            } else if let Some(target) = fs::canonicalize(&full).ok().filter(|_| metadata.is_symlink()) {
                sizes.extend(scan.add_link(root, path, &target));
            }
            Ok(true)
        })?;
        check_size(&sizes)?;
        let held_out: HashSet<&[u8]> =
            gate.iter().flat_map(|gate| &gate.holdout.tasks).map(|task| task.line.as_bytes()).collect();
        for (path, _) in sizes {
            let entry = FileEntry::read_file(&root.join(&path))?;
            let FileEntry::File { content, .. } = &entry else { continue };
            let is_gate =
                gate.is_some_and(|gate| gate.files[..2].iter().any(|(_, file)| **file == **content));
            if is_gate
                || content.split(|byte| *byte == b'\n').any(|line| held_out.contains(line.trim_ascii()))
            {
                scan.withheld.push(path);
            } else {
                scan.snapshot.entries.insert(path, entry);
            }
        }
        Ok(scan)
    }

    /// No link in a copy may lead back to the user's files. Gives the size of a file that is still to be read.
    fn add_link(&mut self, root: &Path, path: &Path, target: &Path) -> Option<(PathBuf, u64)> {
        if let Ok(inside) = target.strip_prefix(root) {
            let up: PathBuf = path.components().skip(1).map(|_| "..").collect();
            self.snapshot.entries.insert(path.into(), FileEntry::Link(Path::new(".").join(up).join(inside)));
        } else if target.is_file() {
            self.borrowed.push(path.into());
            return Some((path.into(), fs::metadata(target).ok()?.len()));
        } else {
            self.linked.push(path.into());
        }
        None
    }
}

/// A store, or an evidence folder: either may hold held-out tasks.
fn holds_traces(folder: &Path) -> bool {
    let holds = |name: &str| folder.join(name).exists();
    holds("tracemend-store.json") || holds("decision.json") && holds("change.patch")
}

fn check_size(files: &[(PathBuf, u64)]) -> Result<()> {
    let bytes: u64 = files.iter().map(|(_, size)| size).sum();
    if files.len() <= MAX_FILES && bytes <= MAX_BYTES {
        return Ok(());
    }
    let mut weights = BTreeMap::new();
    for (path, size) in files {
        *weights.entry(path.iter().next()).or_insert(0) += if bytes > MAX_BYTES { *size } else { 1 };
    }
    let largest = weights.into_iter().max_by_key(|(_, weight)| *weight).and_then(|(name, _)| name);
    bail!(
        "the harness is too large to copy: {} files and {}, where the limits are {MAX_FILES} and {}; add {:?} to \
         `link` if the agent needs it, or else to .gitignore",
        files.len(),
        bytesize::ByteSize(bytes),
        bytesize::ByteSize(MAX_BYTES),
        largest.unwrap_or_default()
    )
}
