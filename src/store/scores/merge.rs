//! Moving scores from many small files into a few large ones.

use anyhow::Result;
use foldhash::HashSet;

use super::file::{ScoreLine, drop_repeats, encode};
use super::layout::LEVELS;
use crate::store::handle::Store;
use crate::store::{failpoint, local};

/// Every question lists these, and reads them when one has changed.
pub const MAX_NEW_FILES: usize = 32;

/// Past this size, a level moves into the next. Each is 16 times the last, so a score is written about 8 times in
/// each level, however many there are.
const LEVEL_BYTES: [usize; LEVELS.len() - 1] = [256 << 10, 4 << 20, 64 << 20];

impl Store {
    /// Does nothing unless a merge is due. It may be stopped at any point, and run by many at once.
    pub fn merge_scores(&self) -> Result<()> {
        if self.new_score_paths()?.len() < MAX_NEW_FILES {
            return Ok(());
        }
        let lock = self.scores_lock_path().map(|path| local::try_lock(&path)).transpose()?;
        let is_held_by_another = matches!(lock, Some(None));
        if is_held_by_another {
            return Ok(());
        }
        let mut level_bytes = self.merge_new_scores()?;
        for (level, limit) in LEVEL_BYTES.into_iter().enumerate() {
            if level_bytes <= limit {
                break;
            }
            level_bytes = self.move_level(LEVELS[level], LEVELS[level + 1])?;
        }
        Ok(())
    }

    /// Gives the size of the first level.
    fn merge_new_scores(&self) -> Result<usize> {
        let mut paths = Vec::new();
        let level_bytes = self.add_to_level(LEVELS[0], || {
            paths = self.new_score_paths()?;
            let mut lines = Vec::new();
            for (path, content) in paths.iter().zip(self.objects.get_each(&paths)?) {
                lines.extend(self.salvage_scores(path, content)?.lines);
            }
            Ok(lines)
        })?;
        self.objects.delete_each(&paths)?;
        Ok(level_bytes)
    }

    /// Gives the size of `to`.
    fn move_level(&self, from: &str, to: &str) -> Result<usize> {
        let copy_of = |line: &ScoreLine| (line.fingerprint, line.arrived_ns);
        let mut moved = HashSet::default();
        let level_bytes = self.add_to_level(to, || {
            let lines = self.salvage_scores(from, self.objects.get(from)?)?.lines;
            moved = lines.iter().map(copy_of).collect();
            Ok(lines)
        })?;
        // Another machine may have added to it meanwhile.
        self.objects.swap(from, |content| {
            let mut lines = self.salvage_scores(from, content)?.lines;
            lines.retain(|line| !moved.contains(&copy_of(line)));
            encode(&lines).map(Some)
        })?;
        Ok(level_bytes)
    }

    /// `read_input` is called after the level was read, and again if the level has changed since. So what it gives
    /// cannot hold a score that a deletion has already taken out of the level. Gives the level's size.
    pub(super) fn add_to_level(
        &self,
        level: &str,
        mut read_input: impl FnMut() -> Result<Vec<ScoreLine>>,
    ) -> Result<usize> {
        let mut level_bytes = 0;
        self.objects.swap(level, |content| {
            let mut lines = self.salvage_scores(level, content)?.lines;
            lines.extend(read_input()?);
            drop_repeats(&mut lines);
            let content = encode(&lines)?;
            level_bytes = content.len();
            Ok(Some(content))
        })?;
        failpoint::reach("scores-merged")?;
        Ok(level_bytes)
    }
}
