//! The code in a harness's folder, and what can be read from it about a web app. None of it is run.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use regex::Regex;

const MAX_DEPTH: usize = 5;
const MAX_FILES: usize = 2000;
/// A larger file is a bundle, or generated.
const MAX_FILE_BYTES: u64 = 512 << 10;
const SKIPPED_FOLDERS: [&str; 8] =
    ["node_modules", "site-packages", "dist", "build", "test", "tests", "__tests__", "gate"];

pub struct Source {
    /// From the harness's folder.
    pub path: PathBuf,
    /// Without the lines that are comments.
    pub code: String,
}

pub struct WebApp {
    pub framework: String,
    pub file: PathBuf,
    pub start: Vec<String>,
    /// False if `start` does not give the port, and the code does not read `PORT`.
    pub takes_port: bool,
    pub routes: Vec<Route>,
}

#[derive(Default)]
pub struct Route {
    pub is_post: bool,
    /// With its router's prefix.
    pub path: String,
    pub request_fields: Vec<String>,
    pub response_fields: Vec<String>,
}

/// The Python, JavaScript and TypeScript files, those nearest to the top first.
pub fn read_sources(folder: &Path) -> Vec<Source> {
    let walk = WalkBuilder::new(folder)
        .max_depth(Some(MAX_DEPTH))
        .parents(false)
        .require_git(false)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(|entry| !is_skipped(entry))
        .build();
    let mut files: Vec<DirEntry> = walk.flatten().filter(is_source).collect();
    files.sort_by_key(DirEntry::depth);
    let read = |file: &DirEntry| {
        let text = crate::text::read_file(file.path()).ok()?;
        let is_code = |line: &&str| !["#", "//"].iter().any(|comment| line.trim_start().starts_with(comment));
        let code = text.lines().filter(is_code).flat_map(|line| [line, "\n"]).collect();
        Some(Source { path: file.path().strip_prefix(folder).ok()?.to_owned(), code })
    };
    files.iter().take(MAX_FILES).filter_map(read).collect()
}

fn is_skipped(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_a_test =
        name.starts_with("test_") || ["_test.", ".test.", ".spec."].iter().any(|it| name.contains(it));
    is_a_test || SKIPPED_FOLDERS.contains(&&*name) || entry.path().join("pyvenv.cfg").exists()
}

fn is_source(entry: &DirEntry) -> bool {
    let extension = entry.path().extension().unwrap_or_default();
    ["py", "js", "mjs", "cjs", "ts", "mts"].iter().any(|known| extension == *known)
        && entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)
}

impl Source {
    pub fn is_python(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "py")
    }

    pub fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    pub fn stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }
}

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The first group of each match, each text once.
pub fn all_of(pattern: &Regex, code: &str) -> Vec<String> {
    let mut texts = Vec::new();
    for found in pattern.captures_iter(code) {
        let text = found.iter().skip(1).flatten().next().map(|group| group.as_str().to_owned());
        texts.extend(text.filter(|text| !texts.contains(text)));
    }
    texts
}

/// The parts, between commas, of the bracket that `code` starts with.
pub fn items_in_bracket(code: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth, mut quote) = (Vec::new(), 1, 0, None);
    for (at, letter) in code.char_indices() {
        match (quote, letter) {
            (Some(open), _) if letter == open => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'' | '`') => quote = Some(letter),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}' | ',') if depth == 1 => {
                items.push(code[start..at].trim());
                start = at + 1;
                if letter != ',' {
                    break;
                }
            }
            (None, ')' | ']' | '}') => depth -= 1,
            (None, _) => {}
        }
    }
    items
}

/// The keys of the objects, or the names of the arguments, whose opening bracket ends a match of `opening`.
pub fn keys_after(opening: &Regex, code: &str) -> Vec<String> {
    let key = pattern(r#"^["']?(\w+)["']?\s*(?:[:=]|$)"#);
    let items = opening.find_iter(code).flat_map(|found| items_in_bracket(&code[found.end() - 1..]));
    items.filter_map(|item| Some(key.captures(item)?[1].to_owned())).collect()
}
