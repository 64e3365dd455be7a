//! The sample agent's `harness.toml`.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HelpdeskConfig {
    pub instructions: String,
    /// Whether tool spans carry what the tool gave back.
    pub trace_results: bool,
    pub retrieval: Retrieval,
    pub tools: Tools,
    pub model: Script,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retrieval {
    pub documents: PathBuf,
    pub top_k: usize,
    pub max_empty: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    pub timeout_seconds: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    pub latency_ms: u64,
    /// Words of a question that are left out of a search.
    pub ignores: Vec<String>,
    /// Words that are added to a search, one after another, when it keeps coming back empty.
    pub suffixes: Vec<String>,
    /// From everyday words to the policies' own.
    pub glossary: HashMap<String, String>,
}
