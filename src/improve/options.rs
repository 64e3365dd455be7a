//! What the user asked `improve` to do.

use std::path::PathBuf;
use std::time::Duration;

use super::evidence::SearchMode;

pub struct ImproveOptions {
    /// The harness's folder.
    pub folder: Option<PathBuf>,
    /// The `tracemend.toml` that `--config` names.
    pub settings: Option<PathBuf>,
    /// The user's store. It resolves a finding's id, and keeps notes of earlier attempts.
    pub store: Option<String>,
    /// The evidence folder.
    pub out: PathBuf,
    /// A kind, or the id of a stored finding.
    pub finding: Option<String>,
    /// A shell command, or `llm`; `None` for the built-in recipes.
    pub editor: Option<String>,
    pub editor_timeout: Option<Duration>,
    pub mode: SearchMode,
    /// How many edits to try.
    pub k: usize,
    /// How many tasks run side by side.
    pub jobs: usize,
    /// How often each version runs each task.
    pub trials: usize,
    /// The new git branch for an accepted patch.
    pub branch: Option<String>,
    /// Runs the editor and the agent with all of the user's rights.
    pub unconfined: bool,
}

impl ImproveOptions {
    /// `None` for the editors that are built in.
    pub fn editor_command(&self) -> Option<&str> {
        self.editor.as_deref().filter(|editor| editor.trim() != "llm")
    }
}
