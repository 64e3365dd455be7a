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
use crate::store::{Health, Pace, Reading, Store, Writer};

/// Every method blocks, and `accept` may be called from many threads at once.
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

impl Ingest {
    /// For `serve`: `accept` returns only after the sync. `spool_limit` bounds the log while segments cannot be written.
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

    /// After an error nothing was acknowledged. An `otlp::Error` is the export's own fault; after any
    /// other a later try may work.
    pub fn accept(&self, export: Export) -> Result<Receipt> {
        Intake::new(self, 0).take_export(export)
    }

    /// As [`Ingest::accept`], for a trace request that `serve` got as protobuf. It never holds all the spans decoded.
    pub fn accept_traces(&self, request: &[u8]) -> Result<Receipt> {
        Intake::new(self, request.len()).take_traces(request)
    }

    pub fn health(&self) -> Health {
        self.writer.health()
    }

    /// Turns the log into segments and stops.
    pub fn close(&self) -> Result<()> {
        self.writer.close()
    }
}
