//! What `improve` asks of git. It never touches the work tree, the index or the current branch.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revision {
    pub commit: String,
    /// Files of the harness differ from the commit, or are not in it.
    pub dirty: bool,
}

/// `files` are the harness's, by their path from `root`.
pub fn revision<'a>(root: &Path, mut files: impl Iterator<Item = &'a Path>) -> Option<Revision> {
    let commit = output_text(git(root).args(["rev-parse", "--verify", "HEAD"])).ok()?;
    let changes = output_text(git(root).args(["status", "--porcelain", "--untracked-files=no", "."])).ok()?;
    let tracked = tracked(root);
    Some(Revision { commit, dirty: !changes.is_empty() || files.any(|file| !tracked.contains(file)) })
}

pub fn tracked(root: &Path) -> HashSet<PathBuf> {
    let names = output(git(root).args(["ls-files", "-z"])).unwrap_or_default();
    names.split(|byte| *byte == 0).map(|name| OsStr::from_bytes(name).into()).collect()
}

/// Fails if the branch cannot be made, so that the user learns it before any task has run.
pub fn check_new_branch(root: &Path, name: &str) -> Result<()> {
    ensure!(
        output(git(root).args(["ls-tree", "HEAD"])).is_ok_and(|files| !files.is_empty()),
        "--branch needs git, and {} in a repository; commit the harness first",
        root.display()
    );
    let reference = format!("refs/heads/{name}");
    let is_valid = !name.starts_with('-') && output(git(root).args(["check-ref-format", &reference])).is_ok();
    ensure!(is_valid, "{name:?} is not a valid branch name; choose another");
    // Branches are files, so `fix` and `fix/negatives` cannot both exist.
    let branches =
        output_text(git(root).args(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/"]))?;
    for branch in branches.lines() {
        ensure!(branch != name, "the branch {name} exists already; choose a new name");
        let is_in_the_way = Path::new(name).starts_with(branch) || Path::new(branch).starts_with(name);
        ensure!(
            !is_in_the_way,
            "git cannot have a branch {name} beside the branch {branch}; choose another name"
        );
    }
    Ok(())
}

/// Commits `patch` on top of `parent`, as a new branch.
pub fn branch(root: &Path, name: &str, parent: &str, patch: &Path, message: &str) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let git_with_own_index = || {
        let mut command = git(root);
        command.env("GIT_INDEX_FILE", scratch.path().join("index"));
        command
    };
    output(git_with_own_index().args(["read-tree", parent]))?;
    let apply = ["apply", "--cached", "--whitespace=nowarn", "--ignore-whitespace"];
    output(git_with_own_index().args(apply).arg(patch.canonicalize()?))?;
    let tree = output_text(git_with_own_index().arg("write-tree"))?;
    let mut commit = git(root);
    if output(git(root).args(["var", "GIT_COMMITTER_IDENT"])).is_err() {
        commit.args(["-c", "user.name=tracemend", "-c", "user.email=tracemend@localhost"]);
    }
    let commit = output_text(commit.args(["commit-tree", &tree, "-p", parent, "-m", message]))?;
    output(git(root).args(["branch", name, &commit]))?;
    Ok(())
}

fn git(root: &Path) -> Command {
    let mut command = Command::new("git");
    // A confined editor can write to `~/.gitconfig`, and git would run the monitor that it names there unconfined.
    command.current_dir(root).args(["--no-optional-locks", "-c", "core.fsmonitor="]);
    command
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "git says: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

fn output_text(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&output(command)?).trim().to_owned())
}
