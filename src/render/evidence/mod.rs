//! A decision and its evidence: the files of the folder, and what the terminal shows.

mod page;
mod parts;
mod tasks;
mod text;

use anyhow::Result;

pub use self::text::{after_demo, handover, summary, verification};
use super::{document, prometheus};
use crate::analysis::metrics::Family;
use crate::improve::evidence::{DECISION, Decision, METRICS, REPORT};

/// The rendered files of an evidence folder. The same evidence must give the same bytes, since `verify` renders them
/// again and compares.
pub fn files(decision: &Decision, metrics: &[Family]) -> Result<Vec<(&'static str, String)>> {
    Ok(vec![
        (DECISION, serde_json::to_string_pretty(&document(decision))? + "\n"),
        (METRICS, prometheus::text(metrics)),
        (REPORT, page::report(decision)),
    ])
}
