//! The store's folders and locks on this machine. Everything is private to its owner.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::owner::hand_over;

/// The store's folder, where none is named.
pub const DEFAULT_STORE: &str = ".tracemend";

/// Creates a folder and its parents, so that they survive a power cut.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    for folder in create_missing(path)? {
        hand_over(&folder)?;
    }
    Ok(())
}

/// Gives the folders that it made, the outermost first.
fn create_missing(path: &Path) -> io::Result<Vec<PathBuf>> {
    let path = std::path::absolute(path)?;
    let mut missing: Vec<_> =
        path.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
    missing.reverse();
    DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
    for parent in missing.iter().filter_map(|folder| folder.parent()) {
        sync_dir(parent)?;
    }
    Ok(missing)
}

pub fn create_store_folder(path: &Path) -> io::Result<()> {
    // A new store goes to the owner of the folder around it. If it cannot, it stays root's.
    for folder in create_missing(path)? {
        let _ = hand_over(&folder);
    }
    if fs::read_dir(path)?.next().is_none() {
        // Not ours to change on some mounts; the files inside are private either way.
        let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
        // The default store lies in the user's repository, and holds their users' words.
        if path.ends_with(DEFAULT_STORE) {
            write_private(&path.join(".gitignore"), b"*\n")?;
        }
    }
    Ok(())
}

pub fn sync_dir(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Opens a private file for reading and writing. `options` say whether it may or must be new.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let file = options.read(true).write(true).mode(0o600).open(path)?;
    hand_over(path)?;
    Ok(file)
}

/// Replaces a file in one step, without a sync.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut staged = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    staged.write_all(content)?;
    hand_over(staged.path())?;
    staged.persist(path)?;
    Ok(())
}

/// Waits for a lock, which lasts until the file is dropped or the process dies.
pub fn lock(path: &Path) -> io::Result<File> {
    let file = open_private(path, OpenOptions::new().create(true))?;
    file.lock()?;
    Ok(file)
}

pub fn try_lock(path: &Path) -> io::Result<Option<File>> {
    let file = open_private(path, OpenOptions::new().create(true))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// The names in a folder, sorted; none if there is no such folder.
pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        entries => entries?,
    };
    let mut names = Vec::new();
    for entry in entries {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

/// A name that no other process picks, and that sorts by time.
pub fn unique_name() -> String {
    format!("{}-{:08x}", chrono::Utc::now().format("%Y%m%dT%H%M%S%6f"), rand::random::<u32>())
}
