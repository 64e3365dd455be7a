//! Validate, mask, derive, store: the one way in, for files and the network.

mod batch;
#[cfg(test)]
mod known_facts;
mod mask;
mod privacy;
mod receipt;
mod refusals;
#[cfg(test)]
pub mod samples;
pub mod scores;
mod seen;
mod settings;

use std::sync::Arc;

use anyhow::Result;
use parking_lot::RwLock;

use self::batch::BatchBuilder;
pub use self::mask::TextMasker;
pub use self::privacy::{WeakerPrivacy, privacy_lacking, remember_privacy};
pub use self::receipt::Receipt;
use self::refusals::RefusalLog;
use self::scores::{GivenScore, ScoreWriter};
use self::seen::SeenRecords;
use self::settings::IngestSettings;
use crate::config::Config;
use crate::otlp::{Export, Signal, protobuf};
use crate::store::{PendingWrite, RefusalCause, Store, WriteMode, Writer, WriterHealth};

/// An export that comes in pieces goes to the log whenever this much of it is held, with its repeats counted once.
const MAX_HELD_BATCH_BYTES: u64 = 48 << 20;

/// Every method blocks, and may be called from many threads at once.
pub struct Ingest {
    store: Store,
    settings: RwLock<Arc<IngestSettings>>,
    writer: Writer,
    score_writer: RwLock<Arc<ScoreWriter>>,
    mode: IngestMode,
    amend: Option<Amendment>,
}

/// Sees each export before anything else does, and may change it.
pub type Amendment = Box<dyn Fn(&mut Export) + Send + Sync>;

enum IngestMode {
    /// Records get the time of their arrival. Repeats are left to the flusher and to readers.
    Live(RefusalLog),
    /// Repeats are left out. The command itself tells the user what was refused.
    Import(Box<SeenRecords>),
}

/// An export that is in the log, and must not be acknowledged before [`Ingest::commit`].
#[must_use]
pub struct StagedExport {
    receipt: Receipt,
    write: PendingWrite,
}

impl Ingest {
    /// For `serve`: `commit` returns only after the sync. `spool_limit` bounds the log while segments cannot be written.
    pub fn live(store: &Store, config: &Config, spool_limit: u64) -> Result<Self> {
        let settings = IngestSettings::new(store, config)?;
        let writer = Writer::open(store, &settings.normaliser, WriteMode::Live { spool_limit })?;
        let mode = IngestMode::Live(RefusalLog::start(store)?);
        Self::new(store, config, settings, writer, mode)
    }

    /// For `import`: repeats are counted and left out, and spans are durable once `close` returns.
    pub fn import(store: &Store, config: &Config) -> Result<Self> {
        let settings = IngestSettings::new(store, config)?;
        let writer = Writer::open(store, &settings.normaliser, WriteMode::Bulk)?;
        let mode = IngestMode::Import(Box::new(SeenRecords::new(store.snapshot(&settings.normaliser)?)?));
        Self::new(store, config, settings, writer, mode)
    }

    fn new(
        store: &Store,
        config: &Config,
        settings: IngestSettings,
        writer: Writer,
        mode: IngestMode,
    ) -> Result<Self> {
        let score_writer = RwLock::new(Arc::new(ScoreWriter::new(store, &config.privacy)?));
        Ok(Self {
            store: store.clone(),
            settings: RwLock::new(Arc::new(settings)),
            writer,
            score_writer,
            mode,
            amend: None,
        })
    }

    pub fn amending(self, amend: Amendment) -> Self {
        Self { amend: Some(amend), ..self }
    }

    /// Exports that are staged from now on go by these settings. After an error the old ones stay.
    pub fn change_settings(&self, config: &Config) -> Result<()> {
        let settings = IngestSettings::new(&self.store, config)?;
        *self.score_writer.write() = Arc::new(ScoreWriter::new(&self.store, &config.privacy)?);
        self.writer.change_normaliser(&settings.normaliser);
        *self.settings.write() = Arc::new(settings);
        Ok(())
    }

    /// The scores are durable once this returns. They pass by the log, straight into the store.
    pub fn accept_scores(&self, scores: &[GivenScore]) -> Result<()> {
        let writer = self.score_writer.read().clone();
        writer.write(scores)
    }

    /// As [`Ingest::accept_scores`], and gives how many the store had already. It reads every stored score.
    pub fn accept_scores_counting_repeats(&self, scores: &[GivenScore]) -> Result<usize> {
        let writer = self.score_writer.read().clone();
        writer.write_counting_repeats(scores)
    }

    /// As [`Ingest::accept`], for spans that the amendment is not meant for.
    pub fn accept_unamended(&self, export: Export) -> Result<Receipt> {
        self.commit(self.stage_as_it_is(export)?)
    }

    /// Stages and commits.
    pub fn accept(&self, export: Export) -> Result<Receipt> {
        self.commit(self.stage(export)?)
    }

    /// An `otlp::Error` is the export's own fault; after any other error a later try may work.
    pub fn stage(&self, mut export: Export) -> Result<StagedExport> {
        if let Some(amend) = &self.amend {
            amend(&mut export);
        }
        self.stage_as_it_is(export)
    }

    fn stage_as_it_is(&self, export: Export) -> Result<StagedExport> {
        let settings = self.settings.read().clone();
        let mut batch = self.new_batch(&settings, 0);
        batch.add_export(export)?;
        self.write(batch)
    }

    /// As [`Ingest::stage`], for a trace request that `serve` got as protobuf. Only an amendment makes it hold all
    /// the spans decoded.
    pub fn stage_traces(&self, request: &[u8]) -> Result<StagedExport> {
        if self.amend.is_some() {
            return self.stage(protobuf::decode(request, Signal::Traces)?);
        }
        let settings = self.settings.read().clone();
        let mut batch = self.new_batch(&settings, request.len());
        batch.add_encoded_traces(request)?;
        self.write(batch)
    }

    /// As [`Ingest::stage`], for an export that is too large to hold. `read` hands each piece to its argument. If it
    /// fails, the pieces before stay stored: a sender that gave up waiting would not get further on its next try.
    pub fn stage_in_pieces(
        &self,
        read: impl FnOnce(&mut dyn FnMut(Export) -> Result<()>) -> Result<()>,
    ) -> Result<StagedExport> {
        let settings = self.settings.read().clone();
        let mut batch = self.new_batch(&settings, 0);
        let outcome = read(&mut |mut piece| {
            if let Some(amend) = &self.amend {
                amend(&mut piece);
            }
            batch.add_export(piece)?;
            if batch.held_bytes() >= MAX_HELD_BATCH_BYTES {
                self.writer.commit(self.writer.write(batch.take_batch())?)?;
            }
            Ok(())
        });
        let staged = self.write(batch)?;
        match outcome {
            Ok(()) => Ok(staged),
            Err(error) => self.commit(staged).and(Err(error)),
        }
    }

    fn new_batch<'a>(&'a self, settings: &'a IngestSettings, request_bytes: usize) -> BatchBuilder<'a> {
        match &self.mode {
            IngestMode::Live(_) => {
                let received_s = chrono::Utc::now().timestamp() as u32;
                BatchBuilder::new(settings, Some(received_s), None, request_bytes)
            }
            IngestMode::Import(seen) => BatchBuilder::new(settings, None, Some(seen), request_bytes),
        }
    }

    fn write(&self, batch: BatchBuilder) -> Result<StagedExport> {
        let (encoder, receipt) = batch.finish();
        Ok(StagedExport { receipt, write: self.writer.write(encoder)? })
    }

    /// One sync serves everything that was staged before it.
    pub fn commit(&self, staged: StagedExport) -> Result<Receipt> {
        self.writer.commit(staged.write)?;
        Ok(staged.receipt)
    }

    /// Counts requests, or spans, that their sender will not send again. It does not block.
    pub fn note_refused(&self, cause: RefusalCause, count: u64) {
        if let IngestMode::Live(refusals) = &self.mode {
            refusals.add(cause, count);
        }
    }

    pub fn health(&self) -> WriterHealth {
        self.writer.health()
    }

    /// Turns the log into segments and stops.
    pub fn close(&self) -> Result<()> {
        if let IngestMode::Live(refusals) = &self.mode {
            refusals.save();
        }
        self.writer.close()
    }
}
