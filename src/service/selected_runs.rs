//! The runs that `findings` and the report are about.

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::front::Service;
use crate::query::Filter;
use crate::tables::Selection;
use crate::tables::rollup::Rollup;

pub(super) struct SelectedRuns {
    pub rollup: Rollup,
    /// Of the whole store, with its pruned runs.
    pub all_time: Rollup,
    /// Only where the filter has a query, so that it need not be evaluated again.
    pub searched: Option<Selection>,
    pub notes: Vec<String>,
}

impl Service {
    /// Without a query, the runs are taken from `daily_sums`. With one, they are summed up anew and cut at `cuts`.
    pub(super) fn selected_runs(
        &self,
        filter: &Filter,
        cuts: &[DateTime<Utc>],
        daily_sums: &Rollup,
        all_time: Rollup,
    ) -> Result<SelectedRuns> {
        if filter.query.is_none() {
            return Ok(SelectedRuns {
                rollup: daily_sums.select(filter),
                all_time,
                searched: None,
                notes: Vec::new(),
            });
        }
        let searched = self.select(filter)?;
        let rollup = searched.rollup(cuts)?;
        let notes = self.notes_on(filter, &searched.gaps())?;
        Ok(SelectedRuns { rollup, all_time, searched: Some(searched), notes })
    }
}
