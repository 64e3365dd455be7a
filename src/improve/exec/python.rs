//! Makes Python import a copy's code, where an editable install would lead it back to the user's folder.
//!
//! After `pip install -e .` in `/home/me/agent`, `site-packages` has a `.pth` file with the line
//! `/home/me/agent/src`. An agent that runs in a copy would import the user's unedited code from there, and every
//! edit would seem to change nothing. So the copy's own `src` goes on `PYTHONPATH`, which Python searches first.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::Result;
use regex::Regex;

use crate::improve::harness::{FileEntry, Harness};

/// `'my_agent': '/home/me/agent/src/my_agent'`, as setuptools writes it in the module of an editable install.
static PACKAGE_MAPPING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"['"]([\w.]+)['"]\s*[:,]\s*['"](/[^'"]+)['"]"#).expect("a valid pattern"));

/// The places in the harness that Python has been told to import from, as paths from its root.
#[derive(Default)]
pub struct PythonImports {
    folders: Vec<PathBuf>,
    /// Packages whose folder has another name, such as `my_agent` in `lib/`.
    renamed: Vec<(String, PathBuf)>,
    /// The entries of `PYTHONPATH` that stay as they are: relative ones, and those outside the harness.
    inherited: Vec<PathBuf>,
}

impl PythonImports {
    pub fn find(harness: &Harness) -> Self {
        let mut imports = Self::default();
        for entry in paths_in("PYTHONPATH") {
            match copied_path(harness, &entry) {
                Some(folder) if entry.is_absolute() => imports.folders.push(folder),
                _ => imports.inherited.push(entry),
            }
        }
        for prefix in environments(harness) {
            for record in install_records(&prefix) {
                imports.add_install_record(harness, &record);
            }
        }
        imports.renamed.sort();
        imports.renamed.dedup_by(|(name, _), (other_name, _)| name == other_name);
        imports
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty() && self.renamed.is_empty()
    }

    /// pip, uv, Poetry, Hatch and PDM write a folder on a line of its own. setuptools may map packages to places.
    fn add_install_record(&mut self, harness: &Harness, record: &str) {
        for line in record.lines() {
            let path = Path::new(line.trim());
            if path.is_absolute() {
                self.folders.extend(copied_path(harness, path));
            }
        }
        for mapping in PACKAGE_MAPPING.captures_iter(record) {
            let place = Path::new(mapping[2].trim_end_matches("/__init__.py"));
            let place =
                copied_path(harness, place).or_else(|| copied_path(harness, &place.with_extension("py")));
            if let Some(place) = place {
                self.add_package(&mapping[1], place);
            }
        }
    }

    /// The package `acme.agent` at `src/acme/agent` is found by importing from `src`.
    fn add_package(&mut self, package: &str, place: PathBuf) {
        let depth = package.split('.').count();
        if place.with_extension("").ends_with(package.replace('.', "/")) {
            self.folders.extend(place.ancestors().nth(depth).map(Path::to_owned));
        } else if depth == 1 {
            self.renamed.push((package.to_owned(), place));
        }
    }

    /// The `PYTHONPATH` for a copy, if it needs one. Each renamed package gets a link with its own name in `aliases`,
    /// a spare folder outside the copy.
    pub fn path(&self, copy: &Path, aliases: &Path) -> Result<Option<OsString>> {
        let mut folders: Vec<PathBuf> = self.folders.iter().map(|folder| copy.join(folder)).collect();
        for (package, place) in &self.renamed {
            let alias = aliases.join(package).with_extension(place.extension().unwrap_or_default());
            FileEntry::Link(copy.join(place)).write(&alias)?;
        }
        if !self.renamed.is_empty() {
            folders.push(aliases.to_owned());
        }
        if folders.is_empty() {
            return Ok(None);
        }
        Ok(Some(env::join_paths(folders.iter().chain(&self.inherited))?))
    }
}

/// The path from the harness's root. `None` when it lies outside the harness, or in a part that is linked.
pub fn copied_path(harness: &Harness, path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().ok()?;
    let inside = path.strip_prefix(&harness.root).ok()?;
    let is_linked = harness.links.iter().any(|link| inside.starts_with(link));
    if is_linked { None } else { Some(inside.to_owned()) }
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).iter().flat_map(env::split_paths).collect()
}

/// The prefixes of the Python installations that the agent may use, such as `.venv` for `.venv/bin/python`.
fn environments(harness: &Harness) -> Vec<PathBuf> {
    let mut bin_folders = paths_in("PATH");
    if let Some(program) = harness.config.agent_command().first() {
        bin_folders.extend(harness.root.join(program).parent().map(Path::to_owned));
    }
    let mut prefixes: Vec<PathBuf> =
        bin_folders.iter().filter_map(|bin| bin.parent()).map(Path::to_owned).collect();
    prefixes.extend(harness.links.iter().map(|link| harness.root.join(link)));
    for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
        prefixes.extend(env::var_os(variable).map(PathBuf::from));
    }
    prefixes.sort();
    prefixes.dedup();
    prefixes
}

/// The texts of the files in `lib/py*/site-packages` that an editable install may have written.
fn install_records(prefix: &Path) -> Vec<String> {
    let mut records = Vec::new();
    for (name, folder) in entries(&prefix.join("lib")) {
        if !name.starts_with("py") {
            continue;
        }
        for (name, file) in entries(&folder.join("site-packages")) {
            if name.ends_with(".pth") || name.trim_start_matches('_').starts_with("editable") {
                records.push(file);
            }
        }
    }
    records.sort();
    records.iter().filter_map(|file| fs::read_to_string(file).ok()).collect()
}

/// The name and path of each entry; none when the folder cannot be listed.
fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let Ok(entries) = fs::read_dir(folder) else { return Vec::new() };
    entries.flatten().map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())).collect()
}
