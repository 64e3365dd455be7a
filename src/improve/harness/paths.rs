//! Paths as the settings spell them, and a walk through a folder.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// A path from the settings, as `HarnessFiles` spells it: `./prompts\main.md` becomes `prompts/main.md`.
pub fn relative(written: &Path) -> Result<PathBuf> {
    let path = PathBuf::from(written.to_string_lossy().replace('\\', "/"));
    let parts = path.components().filter(|part| *part != Component::CurDir);
    ensure!(
        parts.clone().all(|part| matches!(part, Component::Normal(_))),
        "{} leaves the harness's folder; give a path from that folder, without `..`",
        written.display()
    );
    Ok(parts.collect())
}

/// Where a path from the settings leads, past any links.
pub fn locate(folder: &Path, written: &Path) -> PathBuf {
    let path = folder.join(written.to_string_lossy().replace('\\', "/"));
    path.canonicalize().unwrap_or(path)
}

/// True of `.env` and `.env.local`, and false of a template such as `.env.example`.
pub fn is_env_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_template = [".example", ".sample", ".template", ".dist"].iter().any(|end| name.ends_with(end));
    (name == ".env" || name == ".envrc" || name.starts_with(".env.")) && !is_template
}

/// Such a folder is large, and holds nothing of the user's own.
pub fn holds_packages(folder: &Path) -> bool {
    [".git", "node_modules"].iter().any(|name| folder.ends_with(name))
        || ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"].iter().any(|mark| folder.join(mark).exists())
}

/// Calls `visit` with the path and metadata of all that lies under `root`, in order and following no link.
/// It enters a folder when `visit` returns true.
pub fn walk(root: &Path, mut visit: impl FnMut(&Path, &fs::Metadata) -> Result<bool>) -> Result<()> {
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let unreadable = || format!("cannot list {}", root.join(&folder).display());
        for entry in sorted_entries(&root.join(&folder)).with_context(unreadable)? {
            let path = folder.join(entry.file_name());
            let metadata = entry.metadata().with_context(unreadable)?;
            if visit(&path, &metadata)? && metadata.is_dir() {
                folders.push(path);
            }
        }
    }
    Ok(())
}

fn sorted_entries(folder: &Path) -> std::io::Result<Vec<fs::DirEntry>> {
    let mut entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    Ok(entries)
}
