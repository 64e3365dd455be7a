//! Reads the user's folder into memory, without what no copy may hold.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::files::{FileEntry, HarnessFiles};
use super::gate_file::Gate;
use super::gitignore::GitIgnore;
use super::paths::{is_env_file, walk};

pub const MAX_FILES: usize = 50_000;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct FolderScan {
    pub files: HarnessFiles,
    /// `.env` files, virtual environments and links to outside folders: the agent needs them, and no editor gets them.
    pub linked: Vec<PathBuf>,
    /// Links to outside files. The copy holds their content, so that nothing is written through them.
    pub copied_through_links: Vec<PathBuf>,
    /// Other files that hold the gate or held-out tasks.
    pub withheld: Vec<PathBuf>,
}

impl FolderScan {
    /// `skipped` are paths from `root` that stay out, with all below them.
    pub fn of(root: &Path, skipped: &[PathBuf], gate: Option<&Gate>) -> Result<Self> {
        let mut scan = Self::default();
        let mut ignored = GitIgnore::under(root);
        // No file is read until it is known that all of them fit in memory.
        let mut sizes = Vec::new();
        walk(root, |path, metadata| {
            let full = root.join(path);
            let skip =
                skipped.iter().any(|skipped| skipped == path) || ignored.covers(path, metadata.is_dir());
            if skip || (!metadata.is_file() && holds_traces(&full)) {
                return Ok(false);
            }
            if is_env_file(path) || full.join("pyvenv.cfg").exists() {
                scan.linked.push(path.into());
                return Ok(false);
            }
            if metadata.is_dir() {
                scan.files.entries.insert(path.into(), FileEntry::Folder);
            } else if metadata.is_file() {
                sizes.push((path.to_owned(), metadata.len()));
            } else if metadata.is_symlink()
                && let Ok(target) = fs::canonicalize(&full)
            {
                sizes.extend(scan.add_link(root, path, &target));
            }
            Ok(true)
        })?;
        check_size(&sizes)?;
        let gate_content = GateContent::of(gate);
        for (path, _) in sizes {
            let entry = FileEntry::read_file(&root.join(&path))?;
            let FileEntry::File { content, .. } = &entry else { continue };
            if gate_content.is_in(content) {
                scan.withheld.push(path);
            } else {
                scan.files.entries.insert(path, entry);
            }
        }
        Ok(scan)
    }

    /// No link in a copy may lead back to the user's files. So a link within the harness becomes a relative one, a link
    /// to an outside file becomes a plain file, and a link to an outside folder is given to the agent alone.
    ///
    /// For an outside file, which is still to be read, it gives the path and the size.
    fn add_link(&mut self, root: &Path, path: &Path, target: &Path) -> Option<(PathBuf, u64)> {
        if let Ok(inside) = target.strip_prefix(root) {
            let up: PathBuf = path.components().skip(1).map(|_| "..").collect();
            self.files.entries.insert(path.into(), FileEntry::Link(Path::new(".").join(up).join(inside)));
        } else if target.is_file() {
            self.copied_through_links.push(path.into());
            return Some((path.into(), fs::metadata(target).ok()?.len()));
        } else {
            self.linked.push(path.into());
        }
        None
    }
}

/// Tells a file that is a copy of the gate, or holds a line of the held-out tasks.
#[derive(Clone, Default)]
pub struct GateContent {
    files: Vec<Vec<u8>>,
    lines: HashSet<Vec<u8>>,
}

impl GateContent {
    pub fn of(gate: Option<&Gate>) -> Self {
        let Some(gate) = gate else { return Self::default() };
        Self {
            files: vec![gate.rule_file.content.clone(), gate.holdout_file.content.clone()],
            lines: gate.holdout.tasks.iter().map(|task| task.line.as_bytes().to_owned()).collect(),
        }
    }

    fn is_in(&self, content: &[u8]) -> bool {
        let mut lines = content.split(|byte| *byte == b'\n');
        self.files.iter().any(|file| file == content)
            || lines.any(|line| self.lines.contains(line.trim_ascii()))
    }

    /// A file that is far larger than the gate, such as a data set or a program, is not read.
    pub fn is_in_file(&self, path: &Path) -> bool {
        const MARGIN_BYTES: u64 = 4 << 20;
        let Some(largest) = self.files.iter().map(Vec::len).max() else { return false };
        fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= largest as u64 + MARGIN_BYTES)
            && fs::read(path).is_ok_and(|content| self.is_in(&content))
    }
}

/// A store, or an evidence folder: either may hold held-out tasks.
pub fn holds_traces(folder: &Path) -> bool {
    let holds = |name: &str| folder.join(name).exists();
    holds("tracemend-store.json") || (holds("decision.json") && holds("change.patch"))
}

fn check_size(files: &[(PathBuf, u64)]) -> Result<()> {
    let bytes: u64 = files.iter().map(|(_, size)| size).sum();
    if files.len() <= MAX_FILES && bytes <= MAX_BYTES {
        return Ok(());
    }
    // Name the top-level entry that adds most to the limit which was passed.
    let mut weights = BTreeMap::new();
    for (path, size) in files {
        let weight = if bytes > MAX_BYTES { *size } else { 1 };
        *weights.entry(path.iter().next()).or_insert(0) += weight;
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
