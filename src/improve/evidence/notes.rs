//! What the user's store remembers between runs of `improve`: the edits tried, and the held-out tasks used.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::record::Attempt;
use crate::improve::gate::TargetFinding;
use crate::improve::harness::{TaskSet, TestSuite, digest};
use crate::store::{ATTEMPT_NOTES, Store};
use crate::text::Name;

const USES: &str = "holdout-uses";
/// A brief carries this many of the newest earlier attempts.
const REMEMBERED: usize = 20;

/// Without a store it remembers nothing.
pub struct StoreNotes(Option<Store>);

/// `retention/notes.rs` reads `finding` too.
#[derive(Serialize, Deserialize)]
struct AttemptNote {
    finding: Name,
    attempt: Attempt,
}

#[derive(Serialize, Deserialize)]
struct UseNote {
    /// Digests of the inputs, so that a set with a few tasks changed is still known.
    tasks: BTreeSet<String>,
}

impl StoreNotes {
    pub fn open(location: Option<&str>) -> Result<Self> {
        let is_new = location.is_some_and(|location| !Path::new(location).exists());
        let store = location.map(Store::open_or_create).transpose()?;
        if is_new && let Some(folder) = store.as_ref().and_then(Store::folder) {
            // The default store lies in the user's work tree, which is to stay clean.
            std::fs::write(folder.join(".gitignore"), "*\n")?;
        }
        Ok(Self(store))
    }

    /// The latest attempts at this finding, oldest first. One that quotes a task which has since been held out is left
    /// out, since briefs show these to the editor.
    pub fn attempts(&self, target: &TargetFinding, suite: &TestSuite) -> Result<Vec<Attempt>> {
        let notes: Vec<AttemptNote> = self.notes(ATTEMPT_NOTES)?;
        let attempts = notes.into_iter().filter(|note| note.finding == target.id).map(|note| note.attempt);
        let is_safe = |tried: &Attempt| {
            suite.held_out_in(&[&*tried.summary, &tried.result, &tried.patch].concat()) == 0
        };
        let mut newest: Vec<Attempt> = attempts.rev().filter(is_safe).take(REMEMBERED).collect();
        newest.reverse();
        Ok(newest)
    }

    pub fn add_attempt(&self, target: &TargetFinding, attempt: &Attempt) -> Result<()> {
        self.add(ATTEMPT_NOTES, &AttemptNote { finding: target.id.clone(), attempt: attempt.clone() })
    }

    /// How many earlier decisions used half of these tasks or more.
    pub fn uses(&self, holdout: &TaskSet) -> Result<usize> {
        let tasks = fingerprints(holdout);
        let notes: Vec<UseNote> = self.notes(USES)?;
        Ok(notes.iter().filter(|note| note.tasks.intersection(&tasks).count() * 2 >= tasks.len()).count())
    }

    pub fn add_use(&self, holdout: &TaskSet) -> Result<()> {
        self.add(USES, &UseNote { tasks: fingerprints(holdout) })
    }

    fn notes<T: serde::de::DeserializeOwned>(&self, topic: &str) -> Result<Vec<T>> {
        match &self.0 {
            Some(store) => store.notes(topic),
            None => Ok(Vec::new()),
        }
    }

    fn add(&self, topic: &str, note: &impl Serialize) -> Result<()> {
        match &self.0 {
            Some(store) => store.add_note(topic, note),
            None => Ok(()),
        }
    }
}

fn fingerprints(set: &TaskSet) -> BTreeSet<String> {
    set.tasks.iter().map(|task| digest(task.normalised_input())[..12].to_owned()).collect()
}
