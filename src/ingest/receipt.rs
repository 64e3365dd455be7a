//! What ingest tells its caller.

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
