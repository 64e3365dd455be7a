//! The requests that write: an export to a folder, a prune or a deletion in the store, and the upkeep of the tables.

use anyhow::Result;

use super::front::Service;
use super::questions::PruneQuestion;
use crate::query::Filter;
use crate::retention::{Deleted, Pruned, deletable, delete, prunable, prune};
use crate::tables::{ExportOptions, Exported, export};

impl Service {
    /// Writes the `runs`, `steps`, `hits` and `scores` tables as Parquet.
    pub fn export(&self, options: &ExportOptions) -> Result<Exported> {
        export(self.tables()?.of_store()?, options)
    }

    /// Deletes old runs, and keeps their daily figures.
    pub fn prune(&self, question: &PruneQuestion) -> Result<Pruned> {
        let tables = self.tables()?.of_store()?;
        if question.dry_run { prunable(tables, question.before) } else { prune(tables, question.before) }
    }

    /// What [`Self::delete`] would delete.
    pub fn deletable(&self, filter: &Filter) -> Result<Deleted> {
        deletable(self.tables()?.of_store()?, filter)
    }

    /// Deletes the selected runs, and all that the store holds of them.
    pub fn delete(&self, filter: &Filter) -> Result<Deleted> {
        let tables = self.tables()?.of_store()?;
        let deleted = delete(tables, filter)?;
        if deleted.runs + deleted.earlier_runs > 0 && tables.spans.store.counters_folder().exists() {
            // The histogram's counts forget the agents and versions that are gone. They also take in the fall now,
            // which would otherwise hide as many of the runs that come before the next scrape.
            self.metrics(&Filter::default())?;
        }
        Ok(deleted)
    }

    /// Resolves the new segments and saves the tables, so that the next question need not.
    pub fn update_tables(&self) -> Result<()> {
        self.tables()?.of_store()?.keep_current()
    }
}
