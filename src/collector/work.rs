//! Inflates, decodes and stores one request. Every method blocks.

use std::sync::Arc;

use super::Refusal;
use super::call::{Call, Encoding};
use super::counters::Counters;
use crate::ingest::{Ingest, Receipt, Staged};
use crate::otlp::{self, Signal};
use crate::store::RefusalCause;

#[derive(Clone)]
pub struct Worker {
    pub ingest: Arc<Ingest>,
    pub counters: Arc<Counters>,
}

impl Worker {
    /// Writes the request to the log, if it inflates to no more than `max_bytes`.
    pub fn stage(&self, call: Call, body: &[u8], max_bytes: usize) -> Result<Staged, Refusal> {
        let (compression, message) = call.message(body)?;
        let message = compression.inflate(message, max_bytes)?;
        let staged = match call.encoding {
            Encoding::Json => self.ingest.stage(otlp::json::decode_request(&message)?),
            Encoding::Protobuf | Encoding::Grpc => {
                match call.signal.unwrap_or_else(|| otlp::protobuf::signal_of(&message)) {
                    Signal::Traces => self.ingest.stage_traces(&message),
                    signal => self.ingest.stage(otlp::protobuf::decode(&message, signal)?),
                }
            }
        };
        staged.map_err(|error| {
            error.downcast::<otlp::Error>().map_or_else(|error| Refusal::unwritable(&error), Into::into)
        })
    }

    pub fn commit(&self, staged: Staged) -> Result<Receipt, Refusal> {
        let receipt = self.ingest.commit(staged).map_err(|error| Refusal::unwritable(&error))?;
        self.counters.stored(&receipt);
        if receipt.refused_spans > 0 {
            self.ingest.note_refused(RefusalCause::BadId, receipt.refused_spans);
        }
        Ok(receipt)
    }
}
