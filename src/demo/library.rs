//! The sample agent's tools: a keyword search over the policies, and a reader that keeps to access limits.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How long the archive takes to fetch a document. One that timed out has arrived by the next try.
const ARCHIVE_DELAY: Duration = Duration::from_millis(30);

#[derive(Deserialize)]
pub struct Library {
    #[serde(rename = "document")]
    documents: Vec<Document>,
}

#[derive(Deserialize)]
struct Document {
    id: String,
    title: String,
    text: String,
    /// The only team that may read it.
    team: Option<String>,
    replaced: Option<String>,
    #[serde(default)]
    archived: bool,
}

#[derive(Serialize)]
pub struct Match {
    pub id: String,
    title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("No such document")]
    Missing,
    #[error("Access denied: the document is for another team")]
    Denied,
    #[error("The archive timed out")]
    Timeout,
}

impl Library {
    /// The documents that hold every word of the query, those that are most about it first.
    pub fn search(&self, query: &str, top_k: usize) -> Vec<Match> {
        let wanted = words(query);
        if wanted.is_empty() {
            return Vec::new();
        }
        let mut found = Vec::new();
        for document in &self.documents {
            let held = words(&format!("{} {}", document.title, document.text));
            if wanted.iter().all(|word| held.contains(word)) {
                let share =
                    held.iter().filter(|word| wanted.contains(word)).count() as f64 / held.len() as f64;
                found.push((share, document));
            }
        }
        found.sort_by(|(share, _), (other_share, _)| other_share.total_cmp(share));
        found
            .into_iter()
            .take(top_k)
            .map(|(_, document)| Match {
                id: document.id.clone(),
                title: document.title.clone(),
                replaced: document.replaced.clone(),
            })
            .collect()
    }

    pub fn read(&mut self, id: &str, team: &str, timeout: Duration) -> Result<String, ReadError> {
        let document =
            self.documents.iter_mut().find(|document| document.id == id).ok_or(ReadError::Missing)?;
        if document.team.as_ref().is_some_and(|only| only != team) {
            return Err(ReadError::Denied);
        }
        if document.archived {
            document.archived = false;
            std::thread::sleep(ARCHIVE_DELAY.min(timeout));
            if ARCHIVE_DELAY > timeout {
                return Err(ReadError::Timeout);
            }
        }
        Ok(document.text.clone())
    }
}

pub fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}
