//! The user's harness, read once: its files, what may be edited, its tasks and its gate.

mod encode;
mod env_file;
mod files;
mod gate_file;
pub mod git;
mod gitignore;
mod paths;
mod read;
mod scan;
mod secrets;
mod suite;
mod surface;
mod syntax;
mod task_set;
mod tasks;

pub use self::encode::digest;
pub use self::env_file::{assignments, holds_variables};
pub use self::files::{FileEntry, HarnessFiles, HarnessVersion};
pub use self::gate_file::{CheckCommand, Gate, GateRule, SET_APART_EXTENSION};
pub use self::git::Revision;
pub use self::gitignore::GitIgnore;
pub use self::paths::{holds_packages, locate, relative, walk};
pub use self::read::{COPY_HINT, Harness};
pub use self::scan::{GateContent, MAX_FILES, holds_traces};
pub use self::secrets::{Secrets, names_a_secret};
pub use self::suite::{QUOTES_BEYOND_CHANCE, TestSuite};
pub use self::surface::{SurfaceFile, line_ending};
pub use self::task_set::TaskSet;
pub use self::tasks::Task;
