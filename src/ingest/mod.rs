//! Validate, mask, derive, store: the one way in, for files and the network.

mod mask;

use anyhow::Result;

use crate::config::Config;
use crate::otlp::Export;
use crate::store::{Health, Store};

/// Every method blocks, and `accept` may be called from many threads at once.
pub struct Ingest {}

/// What became of the spans and log records of one export.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Receipt {
    pub new_spans: u64,
    /// Equal to a stored span. Only an import looks; `serve` leaves repeats to the flusher and to readers.
    pub repeated_spans: u64,
    pub refused_spans: u64,
    pub new_logs: u64,
    pub repeated_logs: u64,
    /// Why the first refused span was refused.
    pub refusal: Option<String>,
}

impl Ingest {
    /// For `serve`: `accept` returns only after the sync. `spool_limit` bounds the log while segments cannot be written.
    pub fn live(_store: &Store, _config: &Config, _spool_limit: u64) -> Result<Self> {
        todo!()
    }

    /// For `import`: repeats are counted and left out, and spans are durable once `close` returns.
    pub fn import(_store: &Store, _config: &Config) -> Result<Self> {
        todo!()
    }

    /// An error means that nothing was acknowledged, and that a later try may work.
    pub fn accept(&self, _export: Export) -> Result<Receipt> {
        todo!()
    }

    pub fn health(&self) -> Health {
        todo!()
    }

    /// Turns the log into segments and stops.
    pub fn close(&self) -> Result<()> {
        todo!()
    }
}
