//! Reading the scores.

use std::fmt::Write;

use anyhow::Result;
use foldhash::HashSet;
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use tracing::warn;

use super::file::{ScoreLine, drop_repeats};
use super::layout::{FOLDER, LEVELS, LOSS_NOTE_START, NEW_FOLDER};
use crate::score::{Score, ScoreTarget};
use crate::store::handle::Store;
use crate::store::objects::version_of;

/// All files together.
#[derive(Default)]
pub struct StoredScores {
    /// With repeats, and with scores that were corrected since.
    pub lines: Vec<ScoreLine>,
    pub damage: Vec<String>,
}

impl Store {
    /// Changes whenever [`Store::scores`] may have; empty if the store never had any. It reads no score.
    pub fn scores_stamp(&self) -> Result<String> {
        let mut versions = String::new();
        // In this order, a batch that is merged meanwhile shows in one listing or the other.
        for folder in [NEW_FOLDER, FOLDER] {
            for (name, file) in self.objects.files(folder)? {
                writeln!(versions, "{name} {} {:?}", version_of(&file), file.e_tag)?;
            }
        }
        Ok(if versions.is_empty() { versions } else { hex::encode(&Sha256::digest(versions)[..16]) })
    }

    /// Each once, withdrawals too, in order of their arrival. It warns of damage.
    pub fn scores(&self) -> Result<Vec<(ScoreTarget, Score)>> {
        let StoredScores { lines, damage } = self.stored_scores()?;
        for damage in damage {
            warn!("{damage}");
        }
        current_lines(lines).par_iter().map(ScoreLine::score).collect()
    }

    /// Reads every file of scores through, and says what is damaged.
    pub fn damaged_scores(&self) -> Result<Vec<String>> {
        Ok(self.stored_scores()?.damage)
    }

    pub(super) fn stored_scores(&self) -> Result<StoredScores> {
        let mut stored = StoredScores::default();
        let new_paths = self.new_score_paths()?;
        let mut contents = self.objects.get_each(&new_paths)?;
        // One after the other, so that a score which moves on meanwhile is met further on.
        for level in LEVELS {
            contents.push(self.objects.get(level)?);
        }
        for (path, content) in new_paths.iter().map(String::as_str).chain(LEVELS).zip(contents) {
            let file = self.decode_scores(path, content)?;
            stored.lines.extend(file.lines);
            stored.damage.extend(file.damage);
        }
        for (name, _) in self.objects.files(FOLDER)? {
            let path = format!("{FOLDER}/{name}");
            if name.starts_with(LOSS_NOTE_START)
                && let Some(note) = self.objects.get(&path)?
            {
                stored.damage.push(format!(
                    "scores were lost earlier ({}); send them again if you can, and delete {}",
                    String::from_utf8_lossy(&note),
                    self.name_of(&path)
                ));
            }
        }
        Ok(stored)
    }
}

/// Without repeats, and without what was corrected. Repeats go first, so that one cannot undo a correction.
pub fn current_lines(mut lines: Vec<ScoreLine>) -> Vec<ScoreLine> {
    drop_repeats(&mut lines);
    let mut seen = HashSet::with_capacity_and_hasher(lines.len(), Default::default());
    lines.reverse();
    lines.retain(|line| seen.insert(line.identity));
    lines.reverse();
    lines
}
