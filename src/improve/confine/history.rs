//! Where git keeps other copies of a file: in its history, and in the repository's other work trees.
//!
//! Git's files are read directly. The `git` command may be missing, and refuses a repository of another owner.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

#[derive(Default)]
pub struct Repositories {
    /// The folders that hold history.
    pub git_folders: BTreeSet<PathBuf>,
    /// For each repository, its main work tree and those of `git worktree add`.
    work_trees: BTreeSet<BTreeSet<PathBuf>>,
}

impl Repositories {
    /// Every repository that holds one of the paths, also as a submodule's parent.
    pub fn around<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Self {
        let mut repositories = Self::default();
        for folder in paths.flat_map(|path| path.ancestors()).collect::<BTreeSet<_>>() {
            if let Some(git_folder) = git_folder_of(folder) {
                repositories.add(folder, git_folder);
            }
        }
        repositories.git_folders.extend(env::var_os("GIT_DIR").map(PathBuf::from));
        repositories
    }

    fn add(&mut self, work_tree: &Path, git_folder: PathBuf) {
        let common = paths_in(&git_folder.join("commondir"), &git_folder).pop().unwrap_or(git_folder.clone());
        let mut work_trees = BTreeSet::from([work_tree.to_owned()]);
        if common.ends_with(".git") {
            work_trees.extend(common.parent().map(Path::to_owned));
        }
        for entry in fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten() {
            for dot_git in paths_in(&entry.path().join("gitdir"), &entry.path()) {
                work_trees.extend(dot_git.parent().map(Path::to_owned));
            }
        }
        self.work_trees.insert(work_trees);
        // `git clone --shared` leaves the objects in the repository that was cloned.
        let objects = common.join("objects");
        self.git_folders.extend(paths_in(&objects.join("info/alternates"), &objects));
        self.git_folders.extend([git_folder, common]);
    }

    pub fn work_trees(&self) -> impl Iterator<Item = &PathBuf> {
        self.work_trees.iter().flatten()
    }

    /// The paths, and the same paths in their repositories' other work trees.
    pub fn in_every_work_tree(&self, paths: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut all = paths.clone();
        for siblings in &self.work_trees {
            for path in &paths {
                for inside in siblings.iter().filter_map(|work_tree| path.strip_prefix(work_tree).ok()) {
                    all.extend(siblings.iter().map(|work_tree| work_tree.join(inside)));
                }
            }
        }
        all
    }
}

/// In a submodule or an added work tree, `.git` is a file that names the folder.
fn git_folder_of(work_tree: &Path) -> Option<PathBuf> {
    let dot_git = work_tree.join(".git");
    if dot_git.is_dir() {
        return dot_git.canonicalize().ok();
    }
    let text = fs::read_to_string(dot_git).ok()?;
    work_tree.join(text.strip_prefix("gitdir:")?.trim()).canonicalize().ok()
}

/// The existing paths that a file names, one a line. Relative ones are from `base`.
fn paths_in(file: &Path, base: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(file).unwrap_or_default();
    text.lines()
        .filter(|line| !line.is_empty())
        .filter_map(|line| base.join(line).canonicalize().ok())
        .collect()
}
