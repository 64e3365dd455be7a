//! Makes Python import a copy's code, where an editable install would lead it back to the user's folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use regex::Regex;

use crate::improve::harness::{FileEntry, Harness};

/// The folders of the harness that Python has been told to import from, as paths from its root.
#[derive(Default)]
pub struct PythonImports {
    folders: Vec<PathBuf>,
    /// Packages whose folder goes by another name.
    renamed: Vec<(String, PathBuf)>,
    /// The entries of `PYTHONPATH` that lie elsewhere.
    inherited: Vec<PathBuf>,
}

impl PythonImports {
    pub fn find(harness: &Harness) -> Self {
        let within = |path: &Path| {
            let inside = path.canonicalize().ok()?.strip_prefix(&harness.root).ok()?.to_owned();
            (!harness.links.iter().any(|link| inside.starts_with(link))).then_some(inside)
        };
        let mut imports = Self::default();
        for entry in env::var_os("PYTHONPATH").iter().flat_map(env::split_paths) {
            match within(&entry).filter(|_| entry.is_absolute()) {
                Some(folder) => imports.folders.push(folder),
                None => imports.inherited.push(entry),
            }
        }
        // pip, uv, Poetry, Hatch and PDM write a folder to a `.pth` file; setuptools may map packages in a module.
        let mapping = Regex::new(r#"['"]([\w.]+)['"]\s*[:,]\s*['"](/[^'"]+)['"]"#).expect("a valid pattern");
        for text in environments(harness).iter().flat_map(|prefix| install_records(prefix)) {
            let lines = text.lines().map(|line| Path::new(line.trim())).filter(|line| line.is_absolute());
            imports.folders.extend(lines.filter_map(within));
            for (_, [package, place]) in mapping.captures_iter(&text).map(|parts| parts.extract()) {
                let place = Path::new(place.trim_end_matches("/__init__.py"));
                let Some(place) = within(place).or_else(|| within(&place.with_extension("py"))) else {
                    continue;
                };
                let name = package.replace('.', "/");
                if place.with_extension("").ends_with(&name) {
                    imports
                        .folders
                        .extend(place.ancestors().nth(name.split('/').count()).map(Path::to_owned));
                } else if !package.contains('.') {
                    imports.renamed.push((name, place));
                }
            }
        }
        imports.renamed.sort();
        imports.renamed.dedup_by(|a, b| a.0 == b.0);
        imports
    }

    /// The `PYTHONPATH` for a copy, if it needs one. `aliases` is a spare folder outside the copy.
    pub fn path(&self, copy: &Path, aliases: &Path) -> Result<Option<OsString>> {
        for (package, place) in &self.renamed {
            let alias = aliases.join(package).with_extension(place.extension().unwrap_or_default());
            FileEntry::Link(copy.join(place)).write(&alias)?;
        }
        let aliases = (!self.renamed.is_empty()).then(|| aliases.to_owned());
        let ours: Vec<PathBuf> = self.folders.iter().map(|folder| copy.join(folder)).chain(aliases).collect();
        Ok(if ours.is_empty() { None } else { Some(env::join_paths(ours.iter().chain(&self.inherited))?) })
    }
}

/// The prefixes of the Python installations that the agent may use.
fn environments(harness: &Harness) -> Vec<PathBuf> {
    let program = harness.config.run.first().map(|program| harness.root.join(program));
    let on_path: Vec<PathBuf> = env::var_os("PATH").iter().flat_map(env::split_paths).collect();
    let bins = on_path.iter().map(PathBuf::as_path).chain(program.as_deref().and_then(Path::parent));
    let mut prefixes: Vec<PathBuf> = bins.filter_map(Path::parent).map(Path::to_owned).collect();
    prefixes.extend(harness.links.iter().map(|link| harness.root.join(link)));
    prefixes.extend(["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(env::var_os).map(PathBuf::from));
    prefixes.sort();
    prefixes.dedup();
    prefixes
}

fn install_records(prefix: &Path) -> Vec<String> {
    let list =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut records: Vec<PathBuf> = list(prefix.join("lib"))
        .filter(|folder| name(folder).starts_with("py"))
        .flat_map(|folder| list(folder.join("site-packages")))
        .filter(|file| {
            name(file).ends_with(".pth") || name(file).trim_start_matches('_').starts_with("editable")
        })
        .collect();
    records.sort();
    records.iter().filter_map(|file| fs::read_to_string(file).ok()).collect()
}
