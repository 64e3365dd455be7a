//! Runs `--editor` in a fresh copy, and checks what it left there.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use tracing::info;

use super::brief::write_brief;
use super::editor::{Edit, EditFailure, EditRequest, Editor, EditorReply};
use super::patch;
use crate::improve::evidence::SearchMode;
use crate::improve::exec::{HarnessCopy, ProcessFailure, Supervisor, describe_failure, stdout_excerpt};
use crate::improve::harness::{
    FileEntry, GitIgnore, Harness, HarnessFiles, MAX_FILES, QUOTES_BEYOND_CHANCE, TestSuite, digest, walk,
};
use crate::improve::traces::TraceReader;

/// All the files that one edit changes may hold this much.
const MAX_EDIT_BYTES: u64 = 8 << 20;

pub struct CommandEditor<'a> {
    pub line: &'a str,
    pub timeout: Duration,
    pub harness: &'a Harness,
    pub suite: &'a TestSuite,
    pub supervisor: &'a Supervisor,
    pub traces: &'a TraceReader,
    pub mode: SearchMode,
    /// How many edits will be asked for.
    pub edits: usize,
}

impl Editor for CommandEditor<'_> {
    fn edit(&self, request: &EditRequest) -> Result<EditorReply> {
        let brief = write_brief(request, self.mode, self.harness, &self.suite.visible, self.traces)?;
        info!("Asking the editor for edit {} of {}.", request.number, self.edits);
        match self.run(&request.start.version.files, &brief)? {
            Ok(edit) => Ok(EditorReply::Edit(edit)),
            Err(failure) => Ok(EditorReply::Failure(failure)),
        }
    }
}

impl CommandEditor<'_> {
    fn run(&self, start: &HarnessFiles, brief: &str) -> Result<Result<Edit, EditFailure>> {
        let copy = HarnessCopy::new(self.harness, start)?;
        let originals = self.originals();
        let mut command = copy.command("sh");
        command.args(["-c", self.line]);
        let finished = self.supervisor.run(command, brief.as_bytes(), self.timeout)?;

        let touched = originals
            .iter()
            .find(|(path, was)| !fs::read(self.harness.root.join(path)).is_ok_and(|is| digest(is) == *was));
        if let Some((path, _)) = touched {
            let what = format!(
                "changed the original {}, which is outside its copy and so outside `editable`",
                path.display()
            );
            return Ok(Err(EditFailure::Invalid(what)));
        }
        let version = self.read_back(start, &copy.folder);
        Ok(match (version, describe_failure(&finished, &self.harness.secrets)) {
            (Err(invalid @ EditFailure::Invalid(_)), _) => Err(invalid),
            (_, Some(why)) if matches!(finished.failure, Some(ProcessFailure::Timeout(_))) => {
                Err(EditFailure::Failed(format!("needs a longer --editor-timeout, or hung: it {why}")))
            }
            (_, Some(why)) => Err(EditFailure::Failed(why)),
            (version, None) => version.and_then(|version| self.screen(start, version)).map(|version| {
                let said = stdout_excerpt(&finished.stdout, &self.harness.secrets);
                Edit {
                    summary: said.lines().last().unwrap_or_default().chars().take(200).collect(),
                    files: version,
                }
            }),
        })
    }

    /// The user's own files and their digests. One that changed since the start, such as a log, is not watched.
    fn originals(&self) -> Vec<(PathBuf, String)> {
        let Harness { root, baseline, links, .. } = self.harness;
        let small = |link: &&PathBuf| {
            fs::metadata(root.join(link)).is_ok_and(|file| file.is_file() && file.len() < 1 << 20)
        };

        let watched =
            baseline.files().chain(links.iter().filter(small).map(PathBuf::as_path)).filter_map(|path| {
                let content = fs::read(root.join(path)).ok()?;
                baseline
                    .content(path)
                    .is_none_or(|was| was == content)
                    .then(|| (path.to_owned(), digest(content)))
            });
        watched.collect()
    }

    /// The version that a patch of the editor's changes would give.
    fn read_back(&self, start: &HarnessFiles, folder: &Path) -> Result<HarnessFiles, EditFailure> {
        let changed = changed_paths(start, folder, GitIgnore::under(&self.harness.root))
            .map_err(|error| EditFailure::Failed(format!("left a copy that cannot be read: {error:#}")))?;
        for (path, file) in &changed {
            let was_link = matches!(start.entries.get(path), Some(FileEntry::Link(_)));
            if !self.harness.may_edit(path) {
                return Err(EditFailure::Invalid(format!(
                    "changed {}, which is outside `editable`",
                    path.display()
                )));
            } else if was_link || file.as_ref().is_some_and(Metadata::is_symlink) {
                let what =
                    format!("changed {} as a symlink, which can lead outside `editable`", path.display());
                return Err(EditFailure::Invalid(what));
            }
        }
        if changed.iter().flat_map(|(_, file)| file).map(Metadata::len).sum::<u64>() > MAX_EDIT_BYTES {
            return Err(EditFailure::Failed(format!(
                "changed files of more than {} MiB",
                MAX_EDIT_BYTES >> 20
            )));
        }
        let mut version = start.clone();
        for (path, file) in changed {
            let unfit = |why: &str| EditFailure::Failed(format!("changed {}, but {why}", path.display()));
            let content = match file {
                Some(file) if file.is_file() => {
                    Some(fs::read(folder.join(&path)).map_err(|e| unfit(&e.to_string()))?)
                }
                Some(_) => return Err(unfit("made it something other than a file")),
                None => None,
            };
            let was = self.harness.baseline.content(&path);
            check_patchable(&self.harness.baseline, &path, content.as_deref()).map_err(unfit)?;
            match content {
                // A patch can neither create nor delete an empty file.
                Some(content) if content.is_empty() && was.is_none() => drop(version.entries.remove(&path)),
                None if was.is_some_and(<[u8]>::is_empty) => version.set(&path, b""),
                Some(content) => version.set(&path, &content),
                None => drop(version.entries.remove(&path)),
            }
        }
        Ok(version)
    }

    /// Refuses an edit that holds what the editor should not have had.
    fn screen(&self, start: &HarnessFiles, version: HarnessFiles) -> Result<HarnessFiles, EditFailure> {
        let patch = patch::between(start, &version);
        let (added, removed) = (patch::lines(&patch, '+'), patch::lines(&patch, '-'));
        let quoted = self.suite.held_out_in(&added).saturating_sub(self.suite.held_out_in(&removed));
        if quoted >= QUOTES_BEYOND_CHANCE {
            return Err(EditFailure::Invalid(format!(
                "wrote the inputs of {quoted} held-out tasks into the harness"
            )));
        }
        if self
            .harness
            .secrets
            .values()
            .iter()
            .any(|secret| added.contains(secret) && !removed.contains(secret))
        {
            return Err(EditFailure::Failed(
                "wrote a secret from .env or the environment into the harness".into(),
            ));
        }
        Ok(version)
    }
}

/// The paths that differ from `start`, each with what is there now. New files that git would ignore do not count.
fn changed_paths(
    start: &HarnessFiles,
    folder: &Path,
    mut ignored: GitIgnore,
) -> Result<Vec<(PathBuf, Option<Metadata>)>> {
    let mut missing: BTreeSet<&PathBuf> = start
        .entries
        .iter()
        .filter(|(_, entry)| **entry != FileEntry::Folder)
        .map(|(path, _)| path)
        .collect();
    let mut changed = Vec::new();
    walk(folder, |path, file| {
        let known = start.entries.get(path);
        if known.is_none()
            && (ignored.covers(path, file.is_dir()) || file.is_dir() && ignores_itself(&folder.join(path)))
        {
            return Ok(false);
        } else if file.is_dir() {
            return Ok(true);
        }
        missing.remove(&path.to_owned());
        let is_same = match known {
            Some(FileEntry::Link(target)) => fs::read_link(folder.join(path)).is_ok_and(|now| now == *target),
            Some(entry @ FileEntry::File { content, .. })
                if file.is_file() && file.len() == content.len() as u64 =>
            {
                FileEntry::read_file(&folder.join(path))? == *entry
            }
            _ => false,
        };
        if !is_same {
            anyhow::ensure!(changed.len() < MAX_FILES, "it holds more than {MAX_FILES} new files");
            changed.push((path.to_owned(), Some(file.clone())));
        }
        Ok(true)
    })?;
    changed.extend(missing.into_iter().map(|path| (path.clone(), None)));
    Ok(changed)
}

/// As the caches of pytest, ruff and mypy do.
fn ignores_itself(folder: &Path) -> bool {
    let rules = folder.join(".gitignore");
    let is_small_file = fs::symlink_metadata(&rules).is_ok_and(|file| file.is_file() && file.len() < 4096);
    is_small_file && fs::read_to_string(rules).is_ok_and(|rules| rules.lines().any(|rule| rule == "*"))
}

fn check_patchable(baseline: &HarnessFiles, path: &Path, content: Option<&[u8]>) -> Result<(), &'static str> {
    let is_text = |content: &[u8]| std::str::from_utf8(content).is_ok_and(|text| !text.contains('\0'));
    let is_plain = |name: &str| {
        !name.contains(|c: char| c.is_control() || c == '"' || c == '\\') && !name.ends_with(' ')
    };
    let swaps_a_folder = baseline.entries.get(path) == Some(&FileEntry::Folder)
        || path.ancestors().skip(1).any(|above| baseline.content(above).is_some());
    if !baseline.content(path).into_iter().chain(content).all(is_text) {
        Err("a patch can carry only UTF-8 text")
    } else if !path.to_str().is_some_and(is_plain) {
        Err("a patch cannot carry that name")
    } else if swaps_a_folder {
        Err("a patch cannot swap a file and a folder")
    } else {
        Ok(())
    }
}
