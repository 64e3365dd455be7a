//! Which paths git would ignore, and so are no part of the harness.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder};

use super::git;

pub struct GitIgnore {
    rules: IncrementalIgnore,
    /// The files that git tracks, whatever its rules say, and the folders above them.
    tracked: HashSet<PathBuf>,
}

impl GitIgnore {
    pub fn under(root: &Path) -> Self {
        let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
        let mut rules = WalkBuilder::new(root);
        rules
            .hidden(false)
            .ignore(false)
            .parents(in_repository)
            .require_git(in_repository)
            .git_global(in_repository);
        let tracked = if in_repository { git::tracked(root) } else { HashSet::new() };
        Self {
            rules: rules.build_matchers().remove(0),
            tracked: tracked.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect(),
        }
    }

    pub fn covers(&mut self, path: &Path, is_folder: bool) -> bool {
        path.ends_with(".git")
            || path.ends_with("__pycache__")
            || (!self.tracked.contains(path) && self.rules.matched(path, is_folder).is_ignore())
    }
}
