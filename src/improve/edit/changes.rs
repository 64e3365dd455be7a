//! Reads back what an editor left in its copy. Only editable files may differ, and only in ways that a patch can carry.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::editor::EditFailure;
use crate::improve::harness::{FileEntry, GitIgnore, Harness, HarnessFiles, MAX_FILES, walk};

/// All the files that one edit changes may hold this much.
const MAX_EDIT_BYTES: u64 = 8 << 20;

struct ChangedPath {
    path: PathBuf,
    /// What is there now; `None` when the editor deleted it.
    metadata: Option<Metadata>,
}

/// `start` with the changes that the editor made in the folder `copy`.
pub fn read_edited_copy(
    harness: &Harness,
    start: &HarnessFiles,
    copy: &Path,
) -> Result<HarnessFiles, EditFailure> {
    let changes = changed_paths(start, copy, GitIgnore::under(&harness.root))
        .map_err(|error| EditFailure::Failed(format!("left a copy that cannot be read: {error:#}")))?;
    for change in &changes {
        check_allowed(harness, start, change)?;
    }
    let bytes: u64 = changes.iter().filter_map(|change| change.metadata.as_ref()).map(Metadata::len).sum();
    if bytes > MAX_EDIT_BYTES {
        return Err(EditFailure::Failed(format!("changed files of more than {} MiB", MAX_EDIT_BYTES >> 20)));
    }

    let mut edited = start.clone();
    for ChangedPath { path, metadata } in changes {
        let failure = |why: &str| EditFailure::Failed(format!("changed {}, but {why}", path.display()));
        let content = match metadata {
            Some(file) if file.is_file() => {
                Some(fs::read(copy.join(&path)).map_err(|error| failure(&error.to_string()))?)
            }
            Some(_) => return Err(failure("made it something other than a file")),
            None => None,
        };
        check_patchable(&harness.baseline, &path, content.as_deref()).map_err(failure)?;
        // A patch can neither create nor delete an empty file, so such a change is undone.
        let in_baseline = harness.baseline.content(&path);
        match content {
            Some(content) if content.is_empty() && in_baseline.is_none() => edited.remove(&path),
            Some(content) => edited.set(&path, &content),
            None if in_baseline.is_some_and(<[u8]>::is_empty) => edited.set(&path, b""),
            None => edited.remove(&path),
        }
    }
    Ok(edited)
}

fn check_allowed(harness: &Harness, start: &HarnessFiles, change: &ChangedPath) -> Result<(), EditFailure> {
    let name = change.path.display();
    if !harness.may_edit(&change.path) {
        return Err(EditFailure::Invalid(format!("changed {name}, which is outside `editable`")));
    }
    let was_link = matches!(start.entries.get(&change.path), Some(FileEntry::Link(_)));
    let is_link = change.metadata.as_ref().is_some_and(Metadata::is_symlink);
    if was_link || is_link {
        return Err(EditFailure::Invalid(format!(
            "changed {name} as a symlink, which can lead outside `editable`"
        )));
    }
    Ok(())
}

/// The files and links in `copy` that differ from `start`. New files that git would ignore do not count.
fn changed_paths(start: &HarnessFiles, copy: &Path, mut ignored: GitIgnore) -> Result<Vec<ChangedPath>> {
    let mut not_found: BTreeSet<&Path> = start
        .entries
        .iter()
        .filter(|(_, entry)| **entry != FileEntry::Folder)
        .map(|(path, _)| path.as_path())
        .collect();
    let mut changes = Vec::new();
    walk(copy, |path, file| {
        let before = start.entries.get(path);
        if before.is_none()
            && (ignored.covers(path, file.is_dir()) || (file.is_dir() && ignores_itself(&copy.join(path))))
        {
            return Ok(false);
        }
        if file.is_dir() {
            return Ok(true);
        }
        not_found.remove(path);
        if !is_unchanged(before, &copy.join(path), file)? {
            ensure!(changes.len() < MAX_FILES, "it holds more than {MAX_FILES} new files");
            changes.push(ChangedPath { path: path.to_owned(), metadata: Some(file.clone()) });
        }
        Ok(true)
    })?;
    changes.extend(not_found.into_iter().map(|path| ChangedPath { path: path.to_owned(), metadata: None }));
    Ok(changes)
}

fn is_unchanged(before: Option<&FileEntry>, path: &Path, now: &Metadata) -> Result<bool> {
    match before {
        Some(FileEntry::Link(target)) => Ok(fs::read_link(path).is_ok_and(|found| found == *target)),
        Some(entry @ FileEntry::File { content, .. }) => {
            Ok(now.is_file() && now.len() == content.len() as u64 && FileEntry::read_file(path)? == *entry)
        }
        Some(FileEntry::Folder) | None => Ok(false),
    }
}

/// Whether the folder has a `.gitignore` of `*`, as the caches of pytest, ruff and mypy do.
fn ignores_itself(folder: &Path) -> bool {
    let rules = folder.join(".gitignore");
    let is_small_file = fs::symlink_metadata(&rules).is_ok_and(|file| file.is_file() && file.len() < 4096);
    is_small_file && fs::read_to_string(rules).is_ok_and(|rules| rules.lines().any(|rule| rule == "*"))
}

/// `None` for content that no patch can carry.
pub fn as_text(content: &[u8]) -> Option<&str> {
    std::str::from_utf8(content).ok().filter(|text| !text.contains('\0'))
}

/// `content` is `None` for a deleted file.
pub fn check_patchable(
    baseline: &HarnessFiles,
    path: &Path,
    content: Option<&[u8]>,
) -> Result<(), &'static str> {
    let is_text = |content: &[u8]| as_text(content).is_some();
    if !baseline.content(path).is_none_or(is_text) || !content.is_none_or(is_text) {
        return Err("a patch can carry only UTF-8 text");
    }
    let is_plain = |name: &str| {
        !name.contains(|c: char| c.is_control() || c == '"' || c == '\\') && !name.ends_with(' ')
    };
    if !path.to_str().is_some_and(is_plain) {
        return Err("a patch cannot carry that name");
    }
    let was_a_folder = baseline.entries.get(path) == Some(&FileEntry::Folder);
    let lies_in_a_former_file = path.ancestors().skip(1).any(|above| baseline.content(above).is_some());
    if was_a_folder || lies_in_a_former_file {
        return Err("a patch cannot swap a file and a folder");
    }
    Ok(())
}
