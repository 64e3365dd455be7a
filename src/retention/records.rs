//! The stored records that go with some runs. Most runs take whole traces with them. A run that was cut out of its
//! traces takes only its own records.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::store::{Record, SpanId, TraceKey};

/// Records in traces that stay.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SingleRecords(BTreeSet<(TraceKey, SpanId)>);

impl SingleRecords {
    /// Those of a run's records that are stored under another trace id than the run gave them.
    pub fn among(records: &[Record]) -> Self {
        let moved = records.iter().filter(|record| record.stored_trace() != record.trace_id);
        Self(moved.map(|record| (record.stored_trace().key(), record.span_id)).collect())
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    pub fn spare(&mut self, staying: &Self) {
        for record in &staying.0 {
            self.0.remove(record);
        }
    }

    pub fn contains(&self, trace: TraceKey, record: &Record) -> bool {
        self.0.contains(&(trace, record.span_id))
    }

    pub fn traces(&self) -> HashSet<TraceKey> {
        self.0.iter().map(|(trace, _)| *trace).collect()
    }
}
