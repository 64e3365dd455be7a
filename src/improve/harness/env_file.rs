//! Finds `.env` files, and reads their assignments.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ignore::WalkBuilder;
use regex::Regex;

use super::paths::{holds_packages, is_env_file};

/// A linked folder may be a large data set, and settings lie near its top.
const MAX_DEPTH: usize = 3;

/// The groups are the name, and then the value in double quotes, in single quotes, or bare.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^[ \t]*(?:export\s+)?([\w.-]+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*))"#)
        .expect("a valid pattern")
});

pub struct Assignment<'a> {
    pub name: &'a str,
    /// Without its quotes or comment.
    pub value: String,
    /// Where it stands in the text.
    pub bytes: Range<usize>,
}

/// True of `.env`, `.env.local` and `production.env`.
pub fn holds_variables(path: &Path) -> bool {
    is_env_file(path) || path.extension().is_some_and(|end| end == "env")
}

/// The `.env` files that are among `paths` or below them. All paths are from `root`.
pub fn env_files_in(root: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in paths.iter().map(|path| root.join(path)).filter(|path| !holds_packages(path)) {
        let mut walk = WalkBuilder::new(path);
        walk.standard_filters(false).max_depth(Some(MAX_DEPTH));
        walk.filter_entry(|entry| {
            !entry.file_type().is_some_and(|kind| kind.is_dir()) || !holds_packages(entry.path())
        });
        let found =
            walk.build().flatten().filter(|entry| holds_variables(entry.path()) && entry.path().is_file());
        files.extend(found.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned())));
    }
    files
}

pub fn assignments(text: &str) -> impl Iterator<Item = Assignment<'_>> {
    ASSIGNMENT.captures_iter(text).filter_map(|parts| {
        let value = match parts.get(2).or(parts.get(3)) {
            Some(quoted) => quoted.as_str().replace("\\n", "\n").replace("\\\"", "\""),
            None => parts[4].split(" #").next().unwrap_or_default().to_owned(),
        };
        Some(Assignment { name: parts.get(1)?.as_str(), value, bytes: parts.get(0)?.range() })
    })
}
