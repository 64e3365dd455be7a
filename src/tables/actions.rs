//! A part's table `actions`, with a row for each of its runs. Only what judges runs by other runs reads it.
//!
//! ```text
//! actions                                        given_ids
//! {"changes": [{"tool": "refund", …}], …}        00a1f3c27b9e0d41
//! null                                           null                a run without a conversation or a task
//! ```

use anyhow::{Context, Result};
use polars::prelude::DataFrame;

use super::columns::text_column;
use crate::dialect::Digest;
use crate::run::Actions;

pub fn actions_table(runs: &[Option<&Actions>]) -> Result<DataFrame> {
    let json = runs.iter().map(|actions| actions.map(serde_json::to_string).transpose());
    let json: Vec<Option<String>> = json.collect::<Result<_, _>>()?;
    let given_ids = Vec::from_iter(runs.iter().map(|actions| Some(in_hex((*actions)?.given_ids.as_ref()?))));
    let column = |name, texts: &[Option<String>]| {
        text_column(name, &Vec::from_iter(texts.iter().map(Option::as_deref)))
    };
    Ok(DataFrame::new(runs.len(), vec![column("actions", &json), column("given_ids", &given_ids)])?)
}

/// Those of one row. They have their given ids only if the table has that column.
pub fn actions_at(table: &DataFrame, row: usize) -> Result<Option<Actions>> {
    let Some(json) = table.column("actions")?.str()?.get(row) else { return Ok(None) };
    let mut actions: Actions = serde_json::from_str(json)?;
    if let Ok(column) = table.column("given_ids") {
        actions.given_ids = column.str()?.get(row).map(from_hex).transpose()?;
    }
    Ok(Some(actions))
}

fn in_hex(ids: &[Digest]) -> String {
    hex::encode(Vec::from_iter(ids.iter().flat_map(|id| id.0.to_be_bytes())))
}

fn from_hex(text: &str) -> Result<Vec<Digest>> {
    let bytes = hex::decode(text).context("a run's ids are malformed")?;
    Ok(bytes.as_chunks().0.iter().map(|id| Digest(u32::from_be_bytes(*id))).collect())
}
