//! The instructions and the tool schemas of two sides, as diffs.

use std::collections::hash_map::Entry;

use anyhow::Result;
use foldhash::HashMap;
use polars::prelude::DataFrame;

use super::front::Service;
use crate::analysis::compare::{TextDiff, TypicalRun};
use crate::tables::Selection;

/// What each is called, and the column of its digest.
const TEXTS: [(&str, &str); 2] = [("instructions", "instructions"), ("tool schemas", "tool_schemas")];

impl Service {
    /// `sides` are rows of the selection's runs.
    pub(super) fn diffs(&self, selection: &Selection, sides: &[DataFrame; 2]) -> Result<Vec<TextDiff>> {
        let mut texts_by_run = HashMap::default();
        let mut diffs = Vec::new();
        for (position, (what, column)) in TEXTS.into_iter().enumerate() {
            let typical = [TypicalRun::among(&sides[0], column)?, TypicalRun::among(&sides[1], column)?];
            let mut texts = [None, None];
            if let [Some(before), Some(after)] = typical
                && before.digest != after.digest
            {
                for (text, run) in texts.iter_mut().zip([before.run, after.run]) {
                    let of_run = match texts_by_run.entry(run) {
                        Entry::Occupied(read) => read.into_mut(),
                        Entry::Vacant(unread) => unread.insert(self.system_texts(selection, run)?),
                    };
                    *text = of_run[position].clone();
                }
            }
            diffs.push(TextDiff::of(what, typical, texts));
        }
        Ok(diffs)
    }

    /// In the order of [`TEXTS`]. An export has none.
    fn system_texts(&self, selection: &Selection, run: u32) -> Result<[Option<String>; 2]> {
        if self.store().is_err() {
            return Ok([None, None]);
        }
        let trace_ids = selection.map_runs(&[run].into(), |run| run.totals.trace_ids[0])?;
        let found = self.map_run_texts(&trace_ids.into_iter().collect(), |run| {
            [run.text.instructions, run.text.tool_schemas]
        })?;
        Ok(found.into_values().next().unwrap_or_default())
    }
}
