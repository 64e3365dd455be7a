//! The copy of a harness that an agent runs in. Each execution finds the same files there.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::exporter::without_exporter_settings;
use super::python::PythonImports;
use super::stale_code::check_copy_is_what_runs;
use crate::improve::confine::{Confinement, Enclosure, Occupant, Role};
use crate::improve::harness::{FileEntry, Harness, HarnessFiles, holds_variables, locate, relative, walk};
use crate::text;

pub struct Workspace<'a> {
    harness: &'a Harness,
    enclosure: Enclosure,
    /// The version's files as the agent gets them, and the links.
    files: HarnessFiles,
    stamps: HashMap<PathBuf, FileStamp>,
    python_path: Option<OsString>,
}

/// What changes whenever a file is written or replaced. The time is `ctime`, which a program cannot set back.
#[derive(PartialEq)]
enum FileStamp {
    Folder { mode: u32 },
    File { mode: u32, inode: u64, bytes: u64, changed_seconds: i64, changed_nanoseconds: i64 },
}

impl<'a> Workspace<'a> {
    pub fn new(
        harness: &'a Harness,
        version: &HarnessFiles,
        imports: &PythonImports,
        confinement: &Confinement,
    ) -> Result<Self> {
        if !confinement.shows_copy_as_original() {
            check_copy_is_what_runs(harness, version, imports)?;
        }
        let mut files = version.clone();
        remove_visible_tasks(&mut files, harness);
        let links = links_around_exporter_settings(harness)?;
        for link in &links {
            files.entries.insert(link.clone(), FileEntry::Link(locate(&harness.root, link)));
        }
        filter_env_files(&mut files);

        let mut link_targets = Vec::new();
        for link in &links {
            if let Some(FileEntry::Link(target)) = files.entries.get(link) {
                link_targets.push(target.clone());
            }
        }
        let occupant = Occupant {
            role: Role::Agent,
            words: harness.config.agent_command(),
            link_targets: &link_targets,
        };
        let enclosure = confinement.enclose(harness, &occupant)?;
        files.write(&enclosure.copy)?;
        let python_path = imports.path(&enclosure.copy, &enclosure.extras)?;
        Ok(Self { stamps: stamps(&enclosure.copy)?, harness, enclosure, files, python_path })
    }

    /// The program and arguments of `words`, with paths into the user's folder leading into the copy.
    pub fn command(&self, words: &[String]) -> Result<Command> {
        let copy = &self.enclosure.copy;
        let in_copy = |word: &String| match Path::new(word).strip_prefix(&self.harness.root) {
            Ok(inside) if copy.join(inside).exists() => copy.join(inside),
            _ => word.into(),
        };
        let mut words: Vec<PathBuf> = words.iter().map(in_copy).collect();
        // `./agent` is a file of the copy, and a bare `python3` is sought on PATH.
        if let Some(program) = words.first_mut().filter(|program| program.components().count() > 1) {
            *program = copy.join(&*program);
        }
        let mut command = self.enclosure.command(words.into_iter().map(OsString::from).collect());
        // `uv run` would otherwise point the user's linked environment at this copy.
        command.env("UV_NO_SYNC", "1");
        if let Some(path) = &self.python_path {
            command.env("PYTHONPATH", path);
        }
        Ok(command)
    }

    /// Undoes what an execution wrote, so that none can leave notes for the next.
    pub fn reset(&mut self) -> Result<()> {
        let folder = &self.enclosure.copy;
        fs::create_dir_all(folder)?;
        let mut intact = HashSet::new();
        let cleared = walk(folder, |path, file| {
            if self.stamps.get(path) == Some(&stamp(file)) {
                intact.insert(path.to_owned());
                return Ok(true);
            }
            if file.is_dir() {
                fs::remove_dir_all(folder.join(path))?;
            } else {
                fs::remove_file(folder.join(path))?;
            }
            Ok(false)
        });
        cleared.with_context(|| format!("cannot clear what the agent wrote in {}", folder.display()))?;
        if intact.len() < self.stamps.len() {
            for (path, entry) in &self.files.entries {
                if !intact.contains(path) {
                    entry.write(&folder.join(path))?;
                }
            }
            self.stamps = stamps(folder)?;
        }
        Ok(())
    }
}

/// They hold the expected answers.
fn remove_visible_tasks(files: &mut HarnessFiles, harness: &Harness) {
    let Some(written) = &harness.config.tasks else { return };
    // The two differ when the file is a link.
    if let Ok(path) = relative(written) {
        files.remove(&path);
    }
    if let Ok(path) = locate(&harness.root, written).strip_prefix(&harness.root) {
        files.remove(path);
    }
}

/// A file inside a linked folder cannot be replaced. So where one would send traces elsewhere, the folder's entries are
/// linked one by one.
fn links_around_exporter_settings(harness: &Harness) -> Result<Vec<PathBuf>> {
    let sets_exporter = |file: &&PathBuf| {
        text::read_file(&harness.root.join(file)).is_ok_and(|text| without_exporter_settings(&text).is_some())
    };
    let to_replace = Vec::from_iter(harness.linked_env_files.iter().filter(sets_exporter));
    let mut links = Vec::new();
    let mut pending = harness.links.clone();
    while let Some(link) = pending.pop() {
        if to_replace.iter().any(|file| file.starts_with(&link) && **file != link) {
            for entry in fs::read_dir(harness.root.join(&link))? {
                pending.push(link.join(entry?.file_name()));
            }
        } else {
            links.push(link);
        }
    }
    links.sort();
    Ok(links)
}

/// A `.env` file that would send traces elsewhere is replaced by a copy without those lines.
fn filter_env_files(files: &mut HarnessFiles) {
    for (_, entry) in files.entries.iter_mut().filter(|(path, _)| holds_variables(path)) {
        let text = match entry {
            FileEntry::File { content, .. } => {
                let mut text = String::new();
                text::decode_to_utf8(&content[..]).read_to_string(&mut text).ok().map(|_| text)
            }
            // A password manager may serve the file through a pipe, which reading would block on.
            FileEntry::Link(target) if target.is_absolute() && target.is_file() => {
                text::read_file(target).ok()
            }
            FileEntry::Link(_) | FileEntry::Folder => None,
        };
        if let Some(kept) = text.as_deref().and_then(without_exporter_settings) {
            *entry = FileEntry::File { content: kept.as_bytes().into(), executable: false };
        }
    }
}

fn stamps(folder: &Path) -> Result<HashMap<PathBuf, FileStamp>> {
    let mut stamps = HashMap::new();
    walk(folder, |path, file| {
        stamps.insert(path.to_owned(), stamp(file));
        Ok(true)
    })?;
    Ok(stamps)
}

fn stamp(file: &fs::Metadata) -> FileStamp {
    if file.is_dir() {
        return FileStamp::Folder { mode: file.mode() };
    }
    FileStamp::File {
        mode: file.mode(),
        inode: file.ino(),
        bytes: file.len(),
        changed_seconds: file.ctime(),
        changed_nanoseconds: file.ctime_nsec(),
    }
}
