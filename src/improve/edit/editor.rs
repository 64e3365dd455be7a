//! What every editor is asked, and what it may answer.

use anyhow::Result;

use crate::improve::evidence::Attempt;
use crate::improve::gate::{TargetFinding, VisibleRuns};
use crate::improve::harness::HarnessFiles;

/// Makes edits to a harness. It is told nothing of the held-out tasks.
pub trait Editor {
    /// An editor that crashes or breaks the rules gives [`EditorReply::Failure`]; an `Err` stops `improve`.
    fn edit(&self, request: &EditRequest) -> Result<EditorReply>;
}

pub struct EditRequest<'a> {
    pub target: &'a TargetFinding,
    /// The version to edit, and how it did.
    pub start: &'a VisibleRuns,
    /// Which edit this is, from 1.
    pub number: usize,
    /// The edits that were tried for this finding before, oldest first.
    pub attempts: Vec<&'a Attempt>,
}

impl EditRequest<'_> {
    /// Without those that earlier runs of `improve` left in the store.
    pub fn attempts_of_this_search(&self) -> &[&Attempt] {
        &self.attempts[self.attempts.len().saturating_sub(self.number - 1)..]
    }
}

pub enum EditorReply {
    Edit(Edit),
    Failure(EditFailure),
    NoMoreEdits,
}

pub struct Edit {
    pub summary: String,
    /// The whole harness, with the edit made.
    pub files: HarnessFiles,
}

/// Why an editor's call gave no edit. The text completes the sentence "The editor …".
pub enum EditFailure {
    /// Only this attempt is lost.
    Failed(String),
    /// The editor broke the rules, and nothing that follows could be trusted.
    Invalid(String),
}
