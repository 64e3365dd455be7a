//! Editors: the built-in recipes, and a command of the user's with its brief.

mod brief;
mod command;
pub mod patch;
mod recipes;
mod settings;

pub use self::{brief::*, command::*, recipes::*, settings::Settings};
use super::harness::Snapshot;

pub struct Edit {
    pub summary: String,
    pub version: Snapshot,
}

/// Why an editor's call gave no edit.
pub enum Refusal {
    /// It costs this attempt.
    Failed(String),
    /// The editor broke the rules, and nothing that follows could be trusted.
    Invalid(String),
}
