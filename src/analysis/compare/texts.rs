//! How the instructions and the tool schemas differ between two sides.

use std::time::Duration;

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::DataFrame;
use serde::Serialize;
use similar::TextDiff as Diff;

use crate::tables::values_of;

/// A diff that takes longer is still right, but may not be the shortest.
pub const DIFF_TIME: Duration = Duration::from_millis(100);

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TextDiff {
    /// `instructions` or `tool schemas`.
    pub what: &'static str,
    /// `None` if a side does not show them.
    pub changed: Option<bool>,
    /// What was compared, or why nothing could be.
    pub note: Option<String>,
    /// A unified diff, if they changed and both texts were kept.
    pub patch: Option<String>,
    #[serde(skip)]
    pub texts: Option<[String; 2]>,
}

/// The newest run that has a side's commonest text.
#[derive(Clone, Copy)]
pub struct TypicalRun {
    /// Its value in the column `run`.
    pub run: u32,
    pub digest: u32,
    /// How many different texts the side has.
    variants: usize,
}

impl TypicalRun {
    /// `runs` are in order of their start, and `column` holds digests.
    pub fn among(runs: &DataFrame, column: &str) -> Result<Option<Self>> {
        let mut by_digest = HashMap::<u32, (usize, usize, u32)>::default();
        let rows = values_of::<u32>(runs, "run")?.into_iter().zip(values_of::<Option<u32>>(runs, column)?);
        for (row, (run, digest)) in rows.enumerate() {
            if let Some(digest) = digest {
                let (count, newest_row, newest_run) = by_digest.entry(digest).or_default();
                (*count, *newest_row, *newest_run) = (*count + 1, row, run);
            }
        }
        let commonest = by_digest.iter().max_by_key(|(_, seen)| **seen);
        Ok(commonest.map(|(&digest, &(_, _, run))| Self { run, digest, variants: by_digest.len() }))
    }
}

impl TextDiff {
    /// `texts` are those of the typical runs. They are needed only where the digests differ.
    pub fn of(what: &'static str, typical: [Option<TypicalRun>; 2], texts: [Option<String>; 2]) -> Self {
        let plain = |changed, note: Option<String>| Self { what, changed, note, patch: None, texts: None };
        let (before, after) = match typical {
            [Some(before), Some(after)] => (before, after),
            [None, None] => return plain(None, Some(format!("The traces do not show the {what}."))),
            [None, _] => return plain(None, Some(format!("The baseline's traces do not show the {what}."))),
            [_, None] => return plain(None, Some(format!("The candidate's traces do not show the {what}."))),
        };
        let mixed = (before.variants.max(after.variants) > 1).then(|| {
            format!(
                "The {what} vary: there are {} in the baseline and {} in the candidate. The commonest of each are compared.",
                before.variants, after.variants
            )
        });
        match texts {
            _ if before.digest == after.digest => plain(Some(false), mixed),
            [Some(before), Some(after)] => {
                let texts = [before, after].map(one_item_a_line);
                if texts[0] == texts[1] {
                    return plain(Some(false), mixed);
                }
                let diff = Diff::configure().timeout(DIFF_TIME).diff_lines(&texts[0], &texts[1]);
                let patch = diff.unified_diff().header("baseline", "candidate").to_string();
                Self { patch: Some(patch), texts: Some(texts), ..plain(Some(true), mixed) }
            }
            _ => plain(Some(true), Some(format!("The {what} differ, but their text was not kept."))),
        }
    }
}

/// Schemas come as JSON on one line, where a diff by lines would say only that it changed.
fn one_item_a_line(text: String) -> String {
    match serde_json::from_str::<serde_json::Value>(&text) {
        Ok(json) if json.is_array() || json.is_object() => format!("{json:#}\n"),
        _ => format!("{}\n", text.trim_end()),
    }
}
