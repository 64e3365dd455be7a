//! Counts what was taken and refused, and logs refusals without flooding the journal.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::warn;

use super::status::{Reason, Refusal};
use crate::ingest::Receipt;

/// Each kind of refusal is logged at most this often.
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Counters(Mutex<CountsAndThrottles>);

/// Totals since the start.
#[derive(Debug, Clone, Default)]
pub struct CollectorCounts {
    pub stored_requests: u64,
    pub accepted_spans: u64,
    pub refused_spans: u64,
    pub accepted_logs: u64,
    /// In the order of [`Reason::ALL`].
    pub refused_requests: [u64; Reason::ALL.len()],
}

#[derive(Default)]
struct CountsAndThrottles {
    counts: CollectorCounts,
    span_warning: Throttle,
    request_warnings: [Throttle; Reason::ALL.len()],
}

impl Counters {
    pub fn counts(&self) -> CollectorCounts {
        self.0.lock().counts.clone()
    }

    pub(super) fn stored(&self, receipt: &Receipt) {
        let mut state = self.0.lock();
        state.counts.stored_requests += 1;
        state.counts.accepted_spans += receipt.new_spans + receipt.repeated_spans;
        state.counts.accepted_logs += receipt.new_logs + receipt.repeated_logs;
        state.counts.refused_spans += receipt.refused_spans;
        let total = state.counts.refused_spans;
        if let Some(reason) = &receipt.refusal
            && state.span_warning.is_due()
        {
            drop(state);
            warn!(total, "refused a span: {reason}");
        }
    }

    pub(super) fn refused(&self, refusal: &Refusal) {
        let index = refusal.reason as usize;
        let mut state = self.0.lock();
        state.counts.refused_requests[index] += 1;
        let total = state.counts.refused_requests[index];
        if state.request_warnings[index].is_due() {
            drop(state);
            warn!(total, "refused a request: {}", refusal.cause.as_ref().unwrap_or(&refusal.message));
        }
    }
}

/// When a warning was last logged.
#[derive(Default)]
struct Throttle(Option<Instant>);

impl Throttle {
    fn is_due(&mut self) -> bool {
        let due = self.0.is_none_or(|last| last.elapsed() >= WARNING_INTERVAL);
        if due {
            self.0 = Some(Instant::now());
        }
        due
    }
}
