//! The requests that write: an export to a folder, a prune to the store, and the upkeep of the tables.

use anyhow::Result;

use super::front::Service;
use super::questions::PruneQuestion;
use crate::retention::{Pruned, prunable, prune};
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

    /// Resolves the new segments and saves the tables, so that the next question need not.
    pub fn update_tables(&self) -> Result<()> {
        self.tables()?.of_store()?.keep_current()
    }
}
