//! Inflates, decodes and stores one request. Every method blocks.

use std::sync::Arc;

use super::counters::Counters;
use super::request::{Encoding, RequestFormat};
use super::status::Refusal;
use crate::ingest::{Ingest, Receipt, StagedExport};
use crate::otlp::{self, Signal};
use crate::store::RefusalCause;

#[derive(Clone)]
pub struct Worker {
    pub ingest: Arc<Ingest>,
    pub counters: Arc<Counters>,
}

impl Worker {
    /// Writes the request to the log, or gives `None` if it inflates to more than `max_bytes`.
    pub fn stage(
        &self,
        format: RequestFormat,
        body: &[u8],
        max_bytes: usize,
    ) -> Result<Option<StagedExport>, Refusal> {
        let (compression, message) = format.message(body)?;
        let Some(message) = compression.inflate(message, max_bytes)? else { return Ok(None) };
        let staged = match format.encoding {
            Encoding::Json => self.ingest.stage(otlp::json::decode_request(&message)?),
            Encoding::Protobuf | Encoding::Grpc => {
                match format.signal.unwrap_or_else(|| otlp::protobuf::signal_of(&message)) {
                    Signal::Traces => self.ingest.stage_traces(&message),
                    signal => self.ingest.stage(otlp::protobuf::decode(&message, signal)?),
                }
            }
        };
        staged.map(Some).map_err(Refusal::of_staging)
    }

    pub fn commit(&self, staged: StagedExport) -> Result<Receipt, Refusal> {
        let receipt = self.ingest.commit(staged).map_err(|error| Refusal::unwritable(&error))?;
        self.counters.stored(&receipt);
        if receipt.refused_spans > 0 {
            self.ingest.note_refused(RefusalCause::BadId, receipt.refused_spans);
        }
        Ok(receipt)
    }
}
