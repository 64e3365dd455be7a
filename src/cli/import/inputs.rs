//! The files that the arguments name.

use std::fmt;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tracing::warn;

use crate::formats::file::File;
use crate::store::IDENTITY_FILE;

const STANDARD_INPUT: &str = "-";

pub struct InputFile {
    pub path: PathBuf,
    /// Found in a folder, where files of other kinds are no fault.
    pub in_folder: bool,
    /// Unknown for a pipe.
    pub bytes: Option<u64>,
}

pub struct InputList {
    pub inputs: Vec<InputFile>,
    /// How many hidden or unreadable entries of folders were skipped, each with a warning.
    pub left_out: usize,
}

/// Fails on a path that does not exist, before anything is imported.
pub fn find(paths: &[PathBuf]) -> Result<InputList> {
    let mut list = InputList { inputs: Vec::new(), left_out: 0 };
    for path in paths {
        if path == Path::new(STANDARD_INPUT) {
            ensure!(
                !io::stdin().is_terminal(),
                "standard input is a terminal; pipe traces in, or name a file"
            );
            list.inputs.push(InputFile { path: path.clone(), in_folder: false, bytes: None });
            continue;
        }
        let metadata =
            path.metadata().with_context(|| format!("cannot read {} (check the path)", path.display()))?;
        if metadata.is_dir() {
            list.add_folder(path);
        } else {
            let bytes = metadata.is_file().then_some(metadata.len());
            list.inputs.push(InputFile { path: path.clone(), in_folder: false, bytes });
        }
    }
    Ok(list)
}

impl InputList {
    fn add_folder(&mut self, folder: &Path) {
        for file in files_in(folder) {
            match file {
                Ok(input) if !input.is_hidden() => self.inputs.push(input),
                Ok(hidden) if hidden.starts_like_telemetry() => {
                    warn!("skipped {hidden}, since it is hidden; name it to import its traces");
                    self.left_out += 1;
                }
                Ok(_) => {}
                Err(error) => {
                    warn!("skipped {error}");
                    self.left_out += 1;
                }
            }
        }
    }
}

/// Hidden folders, such as `.git`, and stores are left out.
fn files_in(folder: &Path) -> impl Iterator<Item = Result<InputFile, ignore::Error>> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).sort_by_file_path(Path::cmp);
    walk.filter_entry(|entry| {
        let is_hidden_folder =
            entry.file_name().as_encoded_bytes().starts_with(b".") && entry.path().is_dir();
        !is_hidden_folder && !entry.path().join(IDENTITY_FILE).exists()
    });
    let input = |entry: ignore::DirEntry| {
        let metadata = entry.metadata()?;
        Ok(metadata.is_file().then(|| InputFile {
            path: entry.into_path(),
            in_folder: true,
            bytes: Some(metadata.len()),
        }))
    };
    walk.build().filter_map(move |entry| entry.and_then(input).transpose())
}

impl InputFile {
    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        if self.path == Path::new(STANDARD_INPUT) {
            return Ok(Box::new(io::stdin().lock()));
        }
        Ok(Box::new(std::fs::File::open(&self.path)?))
    }

    /// Programs often hide a file while they are still writing it.
    fn is_hidden(&self) -> bool {
        self.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    }

    fn starts_like_telemetry(&self) -> bool {
        self.open().and_then(File::open).is_ok_and(|file| file.format.is_telemetry())
    }

    /// Whether its name promises JSON or a program's output, though its first line may be something else.
    pub fn is_named_like_records(&self) -> bool {
        self.has_extension(&["json", "jsonl", "ndjson", "log", "out", "txt"])
    }

    pub fn is_named_like_docs(&self) -> bool {
        self.lowercase_name().starts_with("readme") || self.has_extension(&["md", "mdx", "rst", "html"])
    }

    fn has_extension(&self, extensions: &[&str]) -> bool {
        self.lowercase_name().split('.').skip(1).any(|extension| extensions.contains(&extension))
    }

    fn lowercase_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
    }
}

impl fmt::Display for InputFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.path.to_str() {
            Some(STANDARD_INPUT) => f.write_str("standard input"),
            _ => self.path.display().fmt(f),
        }
    }
}
