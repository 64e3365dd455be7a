//! The scores that came apart from the spans.

use anyhow::Result;

use super::handle::Store;
use crate::score::{Score, ScoreTarget};

impl Store {
    /// Changes whenever [`Store::scores`] may have; empty if there are none. It reads no score.
    pub fn scores_stamp(&self) -> Result<String> {
        Ok(String::new())
    }

    /// Each once, withdrawals too, in order of their arrival.
    pub fn scores(&self) -> Result<Vec<(ScoreTarget, Score)>> {
        Ok(Vec::new())
    }

    /// Afterwards no file holds a score of these targets. Gives how many went.
    pub fn delete_scores(&self, _must_go: impl Fn(&ScoreTarget, &Score) -> bool) -> Result<u64> {
        Ok(0)
    }
}
