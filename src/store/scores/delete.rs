//! Taking scores off the disk.

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use foldhash::HashSet;

use super::file::encode;
use super::layout::{FOLDER, LEVELS, NEW_FOLDER};
use super::read::current_lines;
use crate::score::{Score, ScoreTarget};
use crate::store::handle::Store;
use crate::store::{failpoint, local};

impl Store {
    /// Afterwards no file holds these scores, their repeats, or what they corrected. Gives how many went. After a
    /// crash, call it again.
    pub fn delete_scores(&self, must_go: impl Fn(&ScoreTarget, &Score) -> bool) -> Result<u64> {
        let folder = self.objects.local_folder();
        let never_had_scores = match folder {
            Some(folder) => !folder.join(FOLDER).exists(),
            None => self.scores_stamp()?.is_empty(),
        };
        if never_had_scores {
            return Ok(0);
        }
        let _lock = self.scores_lock_path().map(|path| local::lock(&path)).transpose()?;
        if let Some(folder) = folder {
            for part in [NEW_FOLDER, FOLDER] {
                delete_half_written(&folder.join(part))
                    .with_context(|| format!("cannot tidy {}", self.name_of(part)))?;
            }
        }
        let mut doomed = HashSet::default();
        for line in current_lines(self.stored_scores()?.lines) {
            let (target, score) = line.score()?;
            if must_go(&target, &score) {
                doomed.insert(line.identity);
            }
        }
        for path in self.new_score_paths()? {
            self.delete_from(&path, &doomed, false)?;
        }
        // In a bucket, a merge may be under way that has read the scores. Its write fails if the level has changed.
        let must_change = folder.is_none();
        for level in LEVELS {
            failpoint::reach("scores-delete")?;
            self.delete_from(level, &doomed, must_change)?;
        }
        Ok(doomed.len() as u64)
    }

    fn delete_from(&self, path: &str, identities: &HashSet<u64>, must_change: bool) -> Result<()> {
        self.objects.swap(path, |content| {
            let mut file = self.salvage_scores(path, content)?;
            let before = file.lines.len();
            file.lines.retain(|line| !identities.contains(&line.identity));
            if file.lines.len() == before && file.damage.is_none() && !must_change {
                return Ok(None);
            }
            encode(&file.lines).map(Some)
        })
    }
}

/// A file is written as `NAME#1` and then renamed. One that a crash has left shows in no listing.
fn delete_half_written(folder: &Path) -> io::Result<()> {
    for name in local::names_in(folder)?.into_iter().filter(|name| name.contains('#')) {
        match std::fs::remove_file(folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            result => result?,
        }
    }
    // The sync also keeps a power cut from bringing back the batches that a merge has deleted.
    if folder.exists() { local::sync_dir(folder) } else { Ok(()) }
}
