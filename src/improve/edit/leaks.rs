//! What no edit may write into a harness.

use super::editor::EditFailure;
use super::patch;
use crate::improve::harness::{Harness, HarnessFiles, QUOTES_BEYOND_CHANCE, TestSuite};

/// Refuses an edit that adds held-out inputs or a secret. What the edit only moves or rewrites does not count.
pub fn check_for_leaks(
    harness: &Harness,
    suite: &TestSuite,
    start: &HarnessFiles,
    edited: &HarnessFiles,
) -> Result<(), EditFailure> {
    let patch = patch::between(start, edited);
    let added = patch::lines(&patch, '+');
    let removed = patch::lines(&patch, '-');
    let quoted = suite.held_out_in(&added).saturating_sub(suite.held_out_in(&removed));
    if quoted >= QUOTES_BEYOND_CHANCE {
        return Err(EditFailure::Invalid(format!(
            "wrote the inputs of {quoted} held-out tasks into the harness"
        )));
    }
    let secrets = harness.secrets.values();
    if secrets.iter().any(|secret| added.contains(secret) && !removed.contains(secret)) {
        return Err(EditFailure::Failed(
            "wrote a secret from .env or the environment into the harness".into(),
        ));
    }
    Ok(())
}
