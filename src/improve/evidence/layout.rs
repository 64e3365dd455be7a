//! The names of the files in an evidence folder.

use std::path::Path;

use anyhow::{Context, Result};

pub const DECISION: &str = "decision.json";
pub const PATCH: &str = "change.patch";
pub const METRICS: &str = "metrics.prom";
pub const REPORT: &str = "report.html";
pub const STORE: &str = "store";
/// Where `demo` puts its harness. It is the user's to change, so it is no evidence.
pub const DEMO_HARNESS: &str = "harness";
pub const RECORD: &str = "record.json";
pub const SUMS: &str = "SHA256SUMS";
pub const GITIGNORE: &str = ".gitignore";
/// The topic of the store's note that holds the record's digest. It ties the record to these traces.
pub const RECORD_DIGEST_TOPIC: &str = "record-digest";

pub fn store_location(folder: &Path) -> Result<String> {
    let location = folder.join(STORE).into_os_string().into_string();
    location.ok().with_context(|| format!("the name of {} is not UTF-8; choose another", folder.display()))
}
