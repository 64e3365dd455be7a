//! The requests that write: an export to a folder, a prune to the store, and the upkeep of the tables.

use anyhow::Result;

use super::front::Service;
use super::questions::{ExportQuestion, PruneQuestion};
use crate::retention::{Pruned, prunable, prune};
use crate::tables::{Exported, export};

impl Service {
    /// Writes the `runs`, `steps` and `hits` tables as Parquet.
    pub fn export(&self, question: &ExportQuestion) -> Result<Exported> {
        export(self.tables()?.of_store()?, &question.out, question.shard, &question.filter)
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
