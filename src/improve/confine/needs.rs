//! What a program needs to read in the user's folder, though its copy lacks it.
//!
//! With `--editor '~/agent/.venv/bin/python ~/agent/local/edit.py'` that is the virtual environment and the script.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::launch::Method;
use super::off_limits::{OffLimits, Role};
use crate::improve::harness::{Harness, holds_variables};

/// Installed programs, and the files that `words` or a variable name. None of them is off limits.
pub fn needed_paths(
    harness: &Harness,
    role: Role,
    words: &[String],
    method: Method,
    off_limits: &OffLimits,
) -> BTreeSet<PathBuf> {
    let root = &harness.root;
    let named = named_files(words);
    let mut needed = installations_on_path(harness);
    needed.extend(virtual_environments(harness, &named));
    for file in named.iter().filter_map(|name| name.canonicalize().ok()) {
        let Ok(inside) = file.strip_prefix(root) else { continue };
        if !harness.baseline.entries.contains_key(inside) {
            needed.insert(file);
        } else if method == Method::Landlock && role == Role::Editor {
            // Landlock cannot show the copy in the original's place. A script imports the files beside it.
            let beside = harness.baseline.files().filter(|other| other.parent() == inside.parent());
            needed.extend(beside.map(|other| root.join(other)));
        } else if method == Method::Landlock && !harness.may_edit(inside) {
            needed.insert(file);
        }
    }
    needed.retain(|path| {
        let Ok(real) = path.canonicalize() else { return false };
        let holds_secrets = holds_variables(path) && !path.is_dir();
        !holds_secrets && !off_limits.covers(&real, role) && !off_limits.gate_content.is_in_file(&real)
    });
    needed
}

/// Those at the top of the folder, in `link`, or around a named program. Each may be a link to somewhere else.
fn virtual_environments(harness: &Harness, named: &[PathBuf]) -> Vec<PathBuf> {
    let root = &harness.root;
    let mut folders: Vec<PathBuf> =
        fs::read_dir(root).into_iter().flatten().flatten().map(|it| it.path()).collect();
    folders.extend(harness.links.iter().map(|link| root.join(link)));
    folders.extend(named.iter().filter_map(|program| program.ancestors().nth(2)).map(Path::to_owned));
    folders.retain(|folder| folder.join("pyvenv.cfg").exists());
    let places = folders
        .iter()
        .filter_map(|folder| Some(folder.parent()?.canonicalize().ok()?.join(folder.file_name()?)));
    places.filter(|place| place.starts_with(root) && place != root).collect()
}

/// What `PATH` leads into, such as `node_modules` for `node_modules/.bin`.
fn installations_on_path(harness: &Harness) -> BTreeSet<PathBuf> {
    let root = &harness.root;
    let mut found = BTreeSet::new();
    let is_not_copied = |folder: &&Path| {
        let inside = folder.strip_prefix(root);
        inside.is_ok_and(|inside| folder != root && !harness.baseline.entries.contains_key(inside))
    };
    for bin in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        let Ok(bin) = bin.canonicalize() else { continue };
        found.extend(bin.ancestors().take(2).filter(is_not_copied).last().map(Path::to_owned));
    }
    found
}

/// The files that the words, their parts or the variables name by an absolute path.
fn named_files(words: &[String]) -> Vec<PathBuf> {
    let mut names: Vec<PathBuf> = env::vars_os().map(|(_, value)| value.into()).collect();
    for word in words {
        // A quoted path may hold spaces.
        let quoted = word.split(['"', '\'']);
        let bare = word.split(|c: char| c.is_whitespace() || "\"';&|<>()=".contains(c));
        names.extend(quoted.chain(bare).chain([word.as_str()]).map(expanded));
    }
    names.retain(|name| name.is_absolute() && name.is_file());
    names
}

/// With a leading `~/`, `$NAME/` or `${NAME}/` replaced, as a shell would.
fn expanded(word: &str) -> PathBuf {
    let Some((first, rest)) = word.split_once('/') else { return word.into() };
    let start = match first.strip_prefix('$') {
        Some(name) => env::var_os(name.trim_matches(['{', '}'])).map(PathBuf::from),
        None if first == "~" => env::home_dir(),
        None => None,
    };
    start.map_or(word.into(), |start| start.join(rest))
}
