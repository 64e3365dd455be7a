//! Adding scores.

use std::io;

use anyhow::Result;
use foldhash::HashSet;

use super::file::{ScoreLine, encode};
use super::layout::NEW_FOLDER;
use crate::score::{Score, ScoreTarget};
use crate::store::handle::Store;
use crate::store::{failpoint, local};

const WRITE_TRIES: usize = 10;

/// Scores that are stored together, or not at all.
pub struct ScoreBatch<'a> {
    store: &'a Store,
    lines: Vec<ScoreLine>,
}

impl Store {
    pub fn score_batch(&self) -> ScoreBatch<'_> {
        ScoreBatch { store: self, lines: Vec::new() }
    }
}

impl ScoreBatch<'_> {
    /// Of the scores with one `fingerprint`, only the first to arrive counts. Of those that are left with one
    /// `identity`, only the last does.
    pub fn add(
        &mut self,
        target: &ScoreTarget,
        score: &Score,
        arrived_ns: u64,
        fingerprint: u64,
        identity: u64,
    ) -> Result<()> {
        self.lines.push(ScoreLine::new(target, score, arrived_ns, fingerprint, identity)?);
        Ok(())
    }

    /// Gives how many there were. It reads every stored score; without it, readers leave the repeats out.
    pub fn leave_out_repeats(&mut self) -> Result<usize> {
        let stored = self.store.stored_scores()?.lines;
        let mut seen: HashSet<u64> = stored.iter().map(|line| line.fingerprint).collect();
        let before = self.lines.len();
        self.lines.retain(|line| seen.insert(line.fingerprint));
        Ok(before - self.lines.len())
    }

    /// The scores are durable once this returns. Safe from many processes and machines.
    pub fn write(self) -> Result<()> {
        if self.lines.is_empty() {
            return Ok(());
        }
        failpoint::reach("scores-write")?;
        let put = || {
            let path = format!("{NEW_FOLDER}/{}.scores", local::unique_name());
            self.store.objects.put(&path, encode(&self.lines)?)
        };
        for _ in 1..WRITE_TRIES {
            match put() {
                // A deletion took the half-written file for a crashed writer's, or a merge took the file at once.
                Err(error) if has_vanished(&error) => {}
                result => return result,
            }
        }
        put()
    }
}

fn has_vanished(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::NotFound)
}
