//! Whether a finding has been fixed.

use serde::Serialize;

use crate::text::Name;

/// As of now, and over all the runs of its agent, whatever was selected.
#[derive(Debug, Clone, Serialize)]
pub struct Fix {
    pub status: FixStatus,
    /// The version that no longer shows it.
    pub version: Option<Name>,
    /// The evidence, in words.
    pub summary: String,
    /// The first version that is clean so far; or else the newest.
    #[serde(skip)]
    pub judged_version: Name,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FixStatus {
    Fixed,
    /// It is gone, and no version gets the credit.
    Stopped,
    TooEarly,
    /// Its absence shows nothing, however long it lasts.
    Unknown,
    Open,
}
