//! What the page's search box needs. Only the page shows this, so it has no JSON.

/// What a text is the id of.
pub enum Identified {
    Run(String),
    Conversation(String),
    Finding(String),
    /// A user, a task, or a trace of several runs: the query for its runs.
    Runs(String),
}

pub struct ValueCount {
    pub value: String,
    pub runs: u64,
}

/// What a store without runs holds.
#[derive(Default)]
pub struct Arrivals {
    /// Spans and log records.
    pub records: u64,
    /// Of a few of them.
    pub services: Vec<String>,
    pub span_names: Vec<String>,
}
