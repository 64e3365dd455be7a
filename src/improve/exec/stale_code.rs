//! Refuses a harness whose agent would load the user's own code in place of the copy's. Every edit would then seem to
//! change nothing. It cannot happen where the copy is shown in the original's place.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::bytes::Regex;

use super::python::{PythonImports, copied_path};
use crate::improve::harness::{Harness, HarnessFiles};

/// `python -I`, `python3.12 -u -E`, `python -W ignore -sI`. With either flag, Python ignores `PYTHONPATH`.
static ISOLATED_PYTHON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(?:python|pypy)[\d.]*["']?(?: +-[WX] *\S+| +-[bBdiOPqsSuv]+)* +-[bBdiOPqsSuv]*[IE]"#)
        .expect("a valid pattern")
});

pub fn check_copy_is_what_runs(
    harness: &Harness,
    version: &HarnessFiles,
    imports: &PythonImports,
) -> Result<()> {
    if !imports.is_empty() && starts_isolated_python(harness, version) {
        bail!(
            "the agent starts Python with -I or -E, so an editable install would import your own files, and not the \
             copy's; drop that flag, or run confined with namespaces"
        );
    }
    for link in harness.links.iter().filter(|link| link.ends_with("node_modules")) {
        for package in packages(&harness.root.join(link)) {
            if let Some(source) = copied_path(harness, &package) {
                bail!(
                    "{} leads to your own {}, so the copy's would not run; import it by a relative path, or run \
                     confined with namespaces",
                    package.strip_prefix(&harness.root)?.display(),
                    harness.root.join(source).display()
                );
            }
        }
    }
    Ok(())
}

/// Looks at the command, and at the scripts that it names.
fn starts_isolated_python(harness: &Harness, version: &HarnessFiles) -> bool {
    let line = harness.config.agent_command().join(" ");
    let named = line.split_whitespace().filter_map(|word| copied_path(harness, &harness.root.join(word)));
    let mut scripts = named.filter_map(|path| version.content(&path));
    ISOLATED_PYTHON.is_match(line.as_bytes()) || scripts.any(|script| ISOLATED_PYTHON.is_match(script))
}

/// `node_modules/name` and `node_modules/@scope/name`.
fn packages(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_scope = entry.file_name().to_string_lossy().starts_with('@');
        if is_scope && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(packages(&entry.path()));
        } else if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
            found.push(entry.path());
        }
    }
    found.sort();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pythons_own_flags_isolate_it() {
        for (line, is_isolated) in [
            (".venv/bin/python -I main.py", true),
            ("uv run python3.12 -u -W ignore -sE -m agent", true),
            ("#!/usr/bin/python3 -Es\n", true),
            ("python main.py -I", false),
            ("python -m agent -E", false),
            ("python -Werror::ImportWarning main.py", false),
        ] {
            assert_eq!(ISOLATED_PYTHON.is_match(line.as_bytes()), is_isolated, "{line}");
        }
    }
}
