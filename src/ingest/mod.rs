//! Validate, mask, derive, store: the one way in, for files and the network.

mod mask;
mod records;
mod seen;

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use self::mask::Masker;
pub use self::mask::TextMasker;
use self::records::Maker;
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
    seen: Option<Mutex<Seen>>,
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
        let seen = Seen::new(store.snapshot(&ingest.reading)?);
        Ok(Self { seen: Some(Mutex::new(seen)), ..ingest })
    }

    fn new(store: &Store, config: &Config, pace: Pace) -> Result<Self> {
        let (key, reading) = (store.key(), Reading::new(store, config));
        let masker = Masker::new(&config.privacy, key)?;
        Ok(Self { masker, writer: Writer::open(store, &reading, pace)?, reading, key, seen: None })
    }

    /// An error means that nothing was acknowledged, and that a later try may work.
    pub fn accept(&self, mut export: Export) -> Result<Receipt> {
        self.masker.mask(&mut export);
        let maker = Maker {
            normaliser: &self.reading.normaliser,
            key: self.key,
            drops_content: self.masker.drops_content(),
            received_s: self.seen.is_none().then(|| chrono::Utc::now().timestamp() as u32),
        };
        let mut receipt = Receipt::default();
        let mut records = maker.records(export, &mut receipt);
        let count = |records: &[crate::store::Record]| {
            let logs = records.iter().filter(|record| record.is_log).count();
            ((records.len() - logs) as u64, logs as u64)
        };
        let (spans, logs) = count(&records);
        if let Some(seen) = &self.seen {
            seen.lock().unwrap_or_else(PoisonError::into_inner).keep_new(&mut records)?;
        }
        (receipt.new_spans, receipt.new_logs) = count(&records);
        (receipt.repeated_spans, receipt.repeated_logs) =
            (spans - receipt.new_spans, logs - receipt.new_logs);
        if !records.is_empty() {
            self.writer.append(records)?;
        }
        Ok(receipt)
    }

    pub fn health(&self) -> Health {
        self.writer.health()
    }

    /// Turns the log into segments and stops.
    pub fn close(&self) -> Result<()> {
        self.writer.close()
    }
}
