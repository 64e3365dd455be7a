//! One version of a harness, held in memory, where no editor or agent can reach it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// Cheap to clone: versions share the files that they have in common.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HarnessFiles {
    /// By path from the harness's folder.
    pub entries: BTreeMap<PathBuf, FileEntry>,
}

/// The baseline or a candidate.
#[derive(Clone)]
pub struct HarnessVersion {
    pub files: HarnessFiles,
    /// The start of the files' digest, which traces carry as `harness.version`. It is kept because hashing is slow.
    pub id: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FileEntry {
    File {
        content: Arc<[u8]>,
        executable: bool,
    },
    /// A symbolic link to another path of the copy.
    Link(PathBuf),
    /// Kept so that an agent finds the empty folder that it writes to.
    Folder,
}

impl HarnessFiles {
    /// A digest of the names, modes and contents of the files. Like git, it takes no notice of folders.
    pub fn digest(&self) -> String {
        let mut hash = Sha256::new();
        for (path, entry) in &self.entries {
            let (kind, content): (&[u8], &[u8]) = match entry {
                FileEntry::File { content, executable } => (if *executable { b"x" } else { b"f" }, content),
                FileEntry::Link(target) => (b"l", target.as_os_str().as_bytes()),
                FileEntry::Folder => continue,
            };
            for part in [path.as_os_str().as_bytes(), kind, content] {
                hash.update((part.len() as u64).to_le_bytes());
                hash.update(part);
            }
        }
        hex::encode(hash.finalize())
    }

    /// The paths of the regular files.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.entries
            .iter()
            .filter(|(_, entry)| matches!(entry, FileEntry::File { .. }))
            .map(|(path, _)| path.as_path())
    }

    pub fn content(&self, path: &Path) -> Option<&[u8]> {
        match self.entries.get(path)? {
            FileEntry::File { content, .. } => Some(content),
            FileEntry::Link(_) | FileEntry::Folder => None,
        }
    }

    /// Sets a file's content. It keeps its mode, and a new file is not executable, since a patch carries no modes.
    pub fn set(&mut self, path: &Path, content: &[u8]) {
        let executable = matches!(self.entries.get(path), Some(FileEntry::File { executable: true, .. }));
        self.entries.insert(path.into(), FileEntry::File { content: content.into(), executable });
    }

    pub fn remove(&mut self, path: &Path) {
        self.entries.remove(path);
    }

    /// The files and links that differ between the two versions, in order.
    pub fn changes<'a>(&'a self, other: &'a Self) -> Vec<&'a Path> {
        let paths: BTreeSet<&PathBuf> = self.entries.keys().chain(other.entries.keys()).collect();
        let paths = paths.into_iter().map(PathBuf::as_path);
        paths.filter(|path| self.file_or_link(path) != other.file_or_link(path)).collect()
    }

    fn file_or_link(&self, path: &Path) -> Option<&FileEntry> {
        self.entries.get(path).filter(|entry| **entry != FileEntry::Folder)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        for (path, entry) in &self.entries {
            entry.write(&folder.join(path))?;
        }
        Ok(())
    }
}

impl HarnessVersion {
    pub fn new(files: HarnessFiles) -> Self {
        Self { id: files.digest()[..12].to_owned(), files }
    }
}

impl FileEntry {
    pub fn read_file(path: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let executable = fs::metadata(path).with_context(unreadable)?.permissions().mode() & 0o100 != 0;
        let content = fs::read(path).with_context(unreadable)?;
        Ok(Self::File { content: content.into(), executable })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        self.create(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn create(&self, path: &Path) -> std::io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        match self {
            Self::Folder => fs::create_dir_all(path),
            Self::Link(target) => symlink(target, path),
            Self::File { content, executable } => {
                fs::write(path, content)?;
                let mode = if *executable { 0o755 } else { 0o644 };
                fs::set_permissions(path, fs::Permissions::from_mode(mode))
            }
        }
    }
}
