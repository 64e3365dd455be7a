//! The two questions that write: an export to a folder, and a prune to the store.

use anyhow::Result;

use super::front::Service;
use super::questions::{ExportQuestion, PruneQuestion};
use crate::query::{Exported, Pruned};

impl Service {
    /// Writes the `runs`, `steps` and `hits` tables as Parquet.
    pub fn export(&self, question: &ExportQuestion) -> Result<Exported> {
        self.query()?.export(&question.out, question.shard, &question.filter)
    }

    /// Deletes old runs, and keeps their daily figures.
    pub fn prune(&self, question: &PruneQuestion) -> Result<Pruned> {
        let query = self.query()?;
        if question.dry_run { query.prunable(question.before) } else { query.prune(question.before) }
    }
}
