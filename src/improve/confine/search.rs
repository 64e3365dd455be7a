//! Looks around the harness for stores, evidence folders and copies of the held-out tasks.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::PathBuf;

use tracing::warn;

use crate::improve::harness::{GateContent, holds_packages, holds_traces};

/// A repository can be a whole home folder. The nearest folders are searched first, and no more than this many.
const MAX_FOLDERS: usize = 50_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Depth {
    /// What lies directly in the folder.
    Top,
    Whole,
}

pub fn find_traces_and_tasks(places: Vec<(PathBuf, Depth)>, gate: &GateContent) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut searched = HashSet::new();
    let mut queue = VecDeque::from(places);
    while let Some((folder, depth)) = queue.pop_front() {
        if !searched.insert((folder.clone(), depth)) || (depth == Depth::Whole && holds_packages(&folder)) {
            continue;
        }
        if searched.len() > MAX_FOLDERS {
            warn!(
                "only the {MAX_FOLDERS} folders nearest to the harness were searched for stores and evidence to hide"
            );
            break;
        }
        // What the user cannot list, an editor cannot either.
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let path = entry.path();
            let Ok(kind) = entry.file_type() else { continue };
            if kind.is_file() {
                if path.extension().is_some_and(|end| end == "jsonl") && gate.is_in_file(&path) {
                    found.push(path);
                }
            } else if holds_traces(&path)
                || (kind.is_symlink() && depth == Depth::Whole && gate.is_in_file(&path))
            {
                found.push(path);
            } else if kind.is_dir() && depth == Depth::Whole {
                queue.push_back((path, depth));
            }
        }
    }
    found
}
