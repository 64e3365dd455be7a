//! Validate, mask, derive, store: the one way in, for files and the network.

mod intake;
mod mask;
mod seen;

use anyhow::Result;

use self::intake::Intake;
use self::mask::Masker;
pub use self::mask::TextMasker;
use self::seen::Seen;
use crate::config::Config;
use crate::dialect::DigestKey;
use crate::otlp::Export;
use crate::store::{Health, Pace, Reading, Store, Writer, Written};

/// Every method blocks, and may be called from many threads at once.
pub struct Ingest {
    masker: Masker,
    reading: Reading,
    key: DigestKey,
    writer: Writer,
    /// Only an import looks for repeats.
    seen: Option<Seen>,
}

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

/// An export that is in the log, and must not be acknowledged before [`Ingest::commit`].
#[must_use]
pub struct Staged {
    receipt: Receipt,
    written: Written,
}

impl Ingest {
    /// For `serve`: `commit` returns only after the sync. `spool_limit` bounds the log while segments cannot be written.
    pub fn live(store: &Store, config: &Config, spool_limit: u64) -> Result<Self> {
        Self::new(store, config, Pace::Live { spool_limit })
    }

    /// For `import`: repeats are counted and left out, and spans are durable once `close` returns.
    pub fn import(store: &Store, config: &Config) -> Result<Self> {
        let ingest = Self::new(store, config, Pace::Bulk)?;
        let seen = Seen::new(store.snapshot(&ingest.reading)?)?;
        Ok(Self { seen: Some(seen), ..ingest })
    }

    fn new(store: &Store, config: &Config, pace: Pace) -> Result<Self> {
        let (key, reading) = (store.key(), Reading::new(store, config));
        let masker = Masker::new(&config.privacy, key)?;
        Ok(Self { masker, writer: Writer::open(store, &reading, pace)?, reading, key, seen: None })
    }

    /// Stages and commits.
    pub fn accept(&self, export: Export) -> Result<Receipt> {
        self.commit(self.stage(export)?)
    }

    /// An `otlp::Error` is the export's own fault; after any other error a later try may work.
    pub fn stage(&self, export: Export) -> Result<Staged> {
        Intake::new(self, 0).take_export(export)
    }

    /// As [`Ingest::stage`], for a trace request that `serve` got as protobuf. It never holds all the spans decoded.
    pub fn stage_traces(&self, request: &[u8]) -> Result<Staged> {
        Intake::new(self, request.len()).take_traces(request)
    }

    /// One sync serves everything that was staged before it.
    pub fn commit(&self, staged: Staged) -> Result<Receipt> {
        self.writer.settle(staged.written).map(|()| staged.receipt)
    }

    pub fn health(&self) -> Health {
        self.writer.health()
    }

    /// Turns the log into segments and stops.
    pub fn close(&self) -> Result<()> {
        self.writer.close()
    }
}
