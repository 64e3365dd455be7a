//! Validate, mask, derive, store: the one way in, for files and the network.

mod intake;
#[cfg(test)]
mod known_facts;
mod mask;
mod privacy;
mod refusals;
mod seen;

use std::sync::{Arc, PoisonError, RwLock};

use anyhow::Result;

use self::intake::Intake;
use self::mask::Masker;
pub use self::mask::TextMasker;
pub use self::privacy::{Weaker, privacy_lacking, remember_privacy};
use self::refusals::RefusalLog;
use self::seen::Seen;
use crate::config::Config;
use crate::otlp::Export;
use crate::store::{PendingWrite, RefusalCause, StampedNormaliser, Store, WriteMode, Writer, WriterHealth};

/// Every method blocks, and may be called from many threads at once.
pub struct Ingest {
    store: Store,
    rules: RwLock<Arc<Rules>>,
    writer: Writer,
    /// Only an import looks for repeats.
    seen: Option<Seen>,
    refusals: RefusalLog,
}

/// What the settings decide. One export goes by one set of rules, even if the settings change meanwhile.
struct Rules {
    masker: Masker,
    reading: StampedNormaliser,
}

impl Rules {
    fn new(store: &Store, config: &Config) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            masker: Masker::new(&config.privacy, store.key())?,
            reading: StampedNormaliser::new(store, config),
        }))
    }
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
    written: PendingWrite,
}

impl Ingest {
    /// For `serve`: `commit` returns only after the sync. `spool_limit` bounds the log while segments cannot be written.
    pub fn live(store: &Store, config: &Config, spool_limit: u64) -> Result<Self> {
        Self::new(store, config, WriteMode::Live { spool_limit })
    }

    /// For `import`: repeats are counted and left out, and spans are durable once `close` returns.
    pub fn import(store: &Store, config: &Config) -> Result<Self> {
        let ingest = Self::new(store, config, WriteMode::Bulk)?;
        let seen = Seen::new(store.snapshot(&ingest.rules().reading)?)?;
        Ok(Self { seen: Some(seen), ..ingest })
    }

    fn new(store: &Store, config: &Config, pace: WriteMode) -> Result<Self> {
        let rules = Rules::new(store, config)?;
        let (writer, refusals) = (Writer::open(store, &rules.reading, pace)?, RefusalLog::start(store)?);
        Ok(Self { store: store.clone(), rules: RwLock::new(rules), writer, seen: None, refusals })
    }

    /// Exports that are staged from now on go by these settings. After an error the old ones stay.
    pub fn change_settings(&self, config: &Config) -> Result<()> {
        let rules = Rules::new(&self.store, config)?;
        self.writer.change_normaliser(&rules.reading);
        *self.rules.write().unwrap_or_else(PoisonError::into_inner) = rules;
        Ok(())
    }

    fn rules(&self) -> Arc<Rules> {
        self.rules.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Stages and commits.
    pub fn accept(&self, export: Export) -> Result<Receipt> {
        self.commit(self.stage(export)?)
    }

    /// An `otlp::Error` is the export's own fault; after any other error a later try may work.
    pub fn stage(&self, export: Export) -> Result<Staged> {
        Intake::new(self, &self.rules(), 0).take_export(export)
    }

    /// As [`Ingest::stage`], for a trace request that `serve` got as protobuf. It never holds all the spans decoded.
    pub fn stage_traces(&self, request: &[u8]) -> Result<Staged> {
        Intake::new(self, &self.rules(), request.len()).take_traces(request)
    }

    /// One sync serves everything that was staged before it.
    pub fn commit(&self, staged: Staged) -> Result<Receipt> {
        self.writer.settle(staged.written).map(|()| staged.receipt)
    }

    /// Counts requests, or spans, that their sender will not send again. It does not block.
    pub fn note_refused(&self, cause: RefusalCause, count: u64) {
        self.refusals.add(cause, count);
    }

    pub fn health(&self) -> WriterHealth {
        self.writer.health()
    }

    /// Turns the log into segments and stops.
    pub fn close(&self) -> Result<()> {
        self.refusals.save();
        self.writer.close()
    }
}
