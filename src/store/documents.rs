//! The small JSON documents that lie beside the spans: notes, the history of pruned days, the plans of
//! unfinished deletions, and the ledger of alerts.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use chrono::NaiveDate;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::warn;

use super::format::PRIVACY_FILE;
use super::handle::Store;
use super::local;
use super::objects::version_of;

/// The topic of the notes on the edits that `improve` has tried.
pub const ATTEMPT_NOTES: &str = "attempts";
pub const ALERTS_FILE: &str = "alerts.json";

impl Store {
    /// Keeps a small document, such as an attempted edit, under a topic. Safe from many processes.
    pub fn add_note(&self, topic: &str, note: &impl Serialize) -> Result<()> {
        self.objects.put(&format!("notes/{topic}/{}.json", local::unique_name()), serde_json::to_vec(note)?)
    }

    /// The notes on a topic, oldest first.
    pub fn notes<T: DeserializeOwned>(&self, topic: &str) -> Result<Vec<T>> {
        Ok(self.named_notes(topic)?.into_values().collect())
    }

    /// The same, by their names.
    pub fn named_notes<T: DeserializeOwned>(&self, topic: &str) -> Result<BTreeMap<String, T>> {
        let mut notes = BTreeMap::new();
        for (name, _) in self.objects.files(&format!("notes/{topic}"))? {
            if let Some(note) = self.document(&format!("notes/{topic}/{name}"))? {
                notes.insert(name, note);
            }
        }
        Ok(notes)
    }

    pub fn delete_note(&self, topic: &str, name: &str) -> Result<()> {
        self.objects.delete(&format!("notes/{topic}/{name}"))
    }

    /// Keeps the plan of a deletion until [`Self::end_deletion`].
    pub fn begin_deletion(&self, plan: &impl Serialize) -> Result<()> {
        self.objects.put(&format!("deletions/{}.json", local::unique_name()), serde_json::to_vec(plan)?)
    }

    /// Their plans, by name.
    pub fn unfinished_deletions<T: DeserializeOwned>(&self) -> Result<BTreeMap<String, T>> {
        let mut plans = BTreeMap::new();
        for (name, _) in self.objects.files("deletions")? {
            let path = format!("deletions/{name}");
            if name.ends_with(".json")
                && let Some(json) = self.objects.get(&path)?
            {
                let plan = serde_json::from_slice(&json).with_context(|| {
                    format!("{} is damaged; remove it, and repeat the last `delete`", self.name_of(&path))
                })?;
                plans.insert(name, plan);
            }
        }
        Ok(plans)
    }

    pub fn end_deletion(&self, name: &str) -> Result<()> {
        self.objects.delete(&format!("deletions/{name}"))
    }

    /// The days that have a history, each with a stamp that changes whenever its history does.
    pub fn history_stamps(&self) -> Result<BTreeMap<NaiveDate, String>> {
        let mut stamps = BTreeMap::new();
        for (name, file) in self.objects.files("history")? {
            if let Some(date) = name.strip_suffix(".json").and_then(|date| date.parse().ok()) {
                stamps.insert(date, version_of(&file));
            }
        }
        Ok(stamps)
    }

    pub fn history<T: DeserializeOwned>(&self, date: NaiveDate) -> Result<Option<T>> {
        self.document(&history_path(date))
    }

    /// When another process writes first, `change` is called again, perhaps on its own result.
    pub fn change_history<T: Serialize + DeserializeOwned>(
        &self,
        date: NaiveDate,
        change: impl Fn(Option<T>) -> Result<T>,
    ) -> Result<()> {
        let path = history_path(date);
        self.objects.swap(&path, |old| {
            let old = old.map(|json| serde_json::from_slice(&json)).transpose();
            let old =
                old.with_context(|| format!("{} is damaged; restore or delete it", self.name_of(&path)))?;
            Ok(Some(serde_json::to_vec(&change(old)?)?))
        })
    }

    pub fn privacy<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.document(PRIVACY_FILE)
    }

    /// `change` gets the file of the privacy settings, if there is one, and gives the next or `None` to leave it.
    pub fn change_privacy(&self, change: impl Fn(Option<&[u8]>) -> Result<Option<Vec<u8>>>) -> Result<()> {
        self.objects.swap(PRIVACY_FILE, |json| change(json.as_deref()))
    }

    pub fn alerts<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.document(ALERTS_FILE)
    }

    /// As [`Self::change_privacy`], for the ledger of alerts.
    pub fn change_alerts(
        &self,
        mut change: impl FnMut(Option<&[u8]>) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        self.objects.swap(ALERTS_FILE, |json| change(json.as_deref()))
    }

    /// `None` when it is missing, and, with a warning, when it is damaged.
    pub(super) fn document<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let Some(json) = self.objects.get(path)? else { return Ok(None) };
        match serde_json::from_slice(&json) {
            Ok(document) => Ok(Some(document)),
            Err(error) => {
                warn!("{} is damaged ({error}); going on without it", self.name_of(path));
                Ok(None)
            }
        }
    }
}

fn history_path(date: NaiveDate) -> String {
    format!("history/{date}.json")
}
