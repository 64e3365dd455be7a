//! Where the files of scores lie.

use std::path::PathBuf;

use anyhow::Result;

use crate::store::handle::Store;

pub const FOLDER: &str = "scores";
pub const NEW_FOLDER: &str = "scores/new";
pub const LEVELS: [&str; 4] = ["scores/level-0", "scores/level-1", "scores/level-2", "scores/level-3"];

/// Starts the name of a note in [`FOLDER`] which says that a file was found damaged, and was written again.
pub const LOSS_NOTE_START: &str = "lost-";

impl Store {
    /// The batches that are not merged yet.
    pub(super) fn new_score_paths(&self) -> Result<Vec<String>> {
        let names = self.objects.files(NEW_FOLDER)?.into_iter().map(|(name, _)| name);
        // A file manager may leave a file of its own, such as `.DS_Store`.
        Ok(names
            .filter(|name| name.ends_with(".scores"))
            .map(|name| format!("{NEW_FOLDER}/{name}"))
            .collect())
    }

    /// In a folder, merges and deletions take turns by this lock. A bucket has conditional writes in its place.
    pub(super) fn scores_lock_path(&self) -> Option<PathBuf> {
        self.objects.local_folder().map(|folder| folder.join("scores.lock"))
    }
}
