//! Runs the binary as a user would.

pub mod encodings;
pub mod long_run;
mod serving;
pub mod traces;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub use self::serving::*;

/// A fresh working folder; the default store lies inside it.
pub struct Project {
    folder: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Output {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap() }
    }

    /// A project that has imported these spans.
    pub fn with(spans: &[traces::Span]) -> Self {
        let project = Self::new();
        project.import(spans);
        project
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(relative);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    /// Copies a folder of this repository.
    pub fn copy_in(&self, source: &str, relative: &str) {
        for entry in std::fs::read_dir(repository(source)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                self.copy_in(&format!("{source}/{name}"), &format!("{relative}/{name}"));
            } else {
                self.write(&format!("{relative}/{name}"), std::fs::read(entry.path()).unwrap());
            }
        }
    }

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tracemend"));
        command.args(args).current_dir(self.folder.path());
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("TRACEMEND_"))
        {
            command.env_remove(name);
        }
        command
    }

    /// As [`Self::command`], for another user, who may enter the project's folder. It needs root.
    pub fn command_as(&self, user: u32, args: &[&str]) -> Command {
        // The build folder may lie in root's home.
        let binary = self.path("tracemend");
        if !binary.exists() {
            let built = env!("CARGO_BIN_EXE_tracemend");
            std::fs::hard_link(built, &binary).or_else(|_| std::fs::copy(built, &binary).map(drop)).unwrap();
        }
        std::fs::set_permissions(self.folder.path(), Permissions::from_mode(0o755)).unwrap();
        let mut command = Command::new(binary);
        command.args(args).current_dir(self.folder.path()).env_clear().uid(user).gid(user);
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    /// Runs a command that must exit 0, and gives its stdout.
    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> String {
        self.run(args).exits(0).stdout
    }

    /// Runs a command that must exit 2, and gives its stderr.
    #[track_caller]
    pub fn error(&self, args: &[&str]) -> String {
        self.run(args).exits(2).stderr
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[args, &["--format", "json"]].concat())).unwrap()
    }

    /// Every stored run, as `runs` lists them.
    #[track_caller]
    pub fn runs(&self) -> Vec<Value> {
        self.json(&["runs"])["runs"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn import(&self, spans: &[traces::Span]) -> Output {
        self.write("spans.pb", traces::protobuf(spans));
        self.run(&["import", "spans.pb"]).exits(0)
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// A path in this repository.
pub fn repository(relative: &str) -> String {
    format!("{}/{relative}", env!("CARGO_MANIFEST_DIR"))
}

/// The code block of a page of the docs that holds `part`.
pub fn snippet(page: &str, part: &str) -> String {
    let text = std::fs::read_to_string(repository(page)).unwrap();
    let block = text.split("```").skip(1).step_by(2).find(|block| block.contains(part)).unwrap();
    block.split_once('\n').unwrap().1.to_owned()
}

/// A path in the public test data, which lies beside the repository. Tests that call this are `#[ignore]`.
pub fn shared(relative: &str) -> String {
    repository(&format!("../shared/{relative}"))
}

/// A Python with `.ci/requirements.txt` installed. Tests that call this are `#[ignore]`.
pub fn python() -> String {
    std::env::var("TEST_PYTHON").unwrap_or_else(|_| "python3".into())
}
