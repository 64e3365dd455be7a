//! The copy of a harness that an agent runs in. Each execution finds the same files there.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::python::PythonImports;
use crate::improve::confine::Confinement;
use crate::improve::harness::{FileEntry, Harness, HarnessFiles, walk};

pub struct Workspace<'a> {
    harness: &'a Harness,
    copy: HarnessCopy,
    /// The version's files and the links.
    files: HarnessFiles,
    stamps: HashMap<PathBuf, FileStamp>,
    python_path: Option<OsString>,
}

/// A temporary folder, named as the harness's own is.
pub struct HarnessCopy {
    pub folder: PathBuf,
    scratch: TempDir,
}

/// What changes whenever a file is written or replaced. The time is `ctime`, which a program cannot set back.
#[derive(PartialEq)]
enum FileStamp {
    Folder { mode: u32 },
    File { mode: u32, inode: u64, bytes: u64, changed_seconds: i64, changed_nanoseconds: i64 },
}

impl HarnessCopy {
    pub fn new(harness: &Harness, version: &HarnessFiles) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("tracemend-").tempdir();
        let scratch = scratch.context("cannot make a temporary folder; set TMPDIR to one with room")?;
        let name = harness.root.file_name().unwrap_or("harness".as_ref());
        let folder = scratch.path().canonicalize()?.join("copy").join(name);
        version.write(&folder)?;
        Ok(Self { folder, scratch })
    }

    /// A command that runs in the copy, and is told nothing of the user's folder or store.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.folder).env("PWD", &self.folder);
        for name in
            ["OLDPWD", "TRACEMEND_STORE", "TRACEMEND_CONFIG", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]
        {
            command.env_remove(name);
        }
        command
    }
}

impl<'a> Workspace<'a> {
    pub fn new(
        harness: &'a Harness,
        version: &HarnessFiles,
        imports: &PythonImports,
        _confinement: &'a Confinement,
    ) -> Result<Self> {
        let mut files = version.clone();
        for link in &harness.links {
            files.entries.insert(link.clone(), FileEntry::Link(harness.root.join(link)));
        }
        let copy = HarnessCopy::new(harness, &files)?;
        let python_path = imports.path(&copy.folder, &copy.scratch.path().join("packages"))?;
        Ok(Self { stamps: stamps(&copy.folder)?, harness, copy, files, python_path })
    }

    /// The program and arguments of `words`, with paths into the user's folder leading into the copy.
    pub fn command(&self, words: &[String]) -> Result<Command> {
        let in_copy = |word: &String| match Path::new(word).strip_prefix(&self.harness.root) {
            Ok(inside) if self.copy.folder.join(inside).exists() => self.copy.folder.join(inside),
            _ => word.into(),
        };
        let mut words = words.iter().map(in_copy);
        let program = words.next().unwrap_or_default();
        // `./agent` is a file of the copy, and a bare `python3` is sought on PATH.
        let is_path = program.components().count() > 1;
        let program = if is_path { self.copy.folder.join(program) } else { program };
        let mut command = self.copy.command(program);
        // `uv run` would otherwise point the user's linked environment at this copy.
        command.args(words).env("UV_NO_SYNC", "1");
        if let Some(path) = &self.python_path {
            command.env("PYTHONPATH", path);
        }
        Ok(command)
    }

    /// Undoes what an execution wrote, so that none can leave notes for the next.
    pub fn reset(&mut self) -> Result<()> {
        let folder = &self.copy.folder;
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
