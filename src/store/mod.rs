//! The write-ahead log, Parquet segments and manifests.

mod record;

use anyhow::Result;

pub use self::record::*;

mod proto {
    include!(concat!(env!("OUT_DIR"), "/tracemend.store.v1.rs"));
}

/// A folder, or `s3://bucket/prefix`. Cheap to clone. Every method blocks.
#[derive(Clone)]
pub struct Store {}

impl Store {
    /// Opens a store for reading; it is an error if there is none.
    pub fn open(_location: &str) -> Result<Self> {
        todo!()
    }

    pub fn open_or_create(_location: &str) -> Result<Self> {
        todo!()
    }

    pub fn location(&self) -> &str {
        todo!()
    }

    /// The store's folder, unless it is in a bucket.
    pub fn folder(&self) -> Option<&std::path::Path> {
        todo!()
    }

    /// Keeps a small document, such as an attempted edit, under a topic. Safe from many processes.
    pub fn add_note(&self, _topic: &str, _note: &impl serde::Serialize) -> Result<()> {
        todo!()
    }

    /// The notes on a topic, oldest first.
    pub fn notes<T: serde::de::DeserializeOwned>(&self, _topic: &str) -> Result<Vec<T>> {
        todo!()
    }
}

/// What a writer can say about itself.
#[derive(Debug, Clone, Default)]
pub struct Health {
    /// False after a failed write or sync, until one succeeds.
    pub writable: bool,
    pub syncs: u64,
    pub sync_seconds: f64,
    /// Acknowledged, and not yet in a segment.
    pub log_bytes: u64,
    pub segments: u64,
    pub segment_bytes: u64,
    pub flush_failures: u64,
    pub disk_free_bytes: Option<u64>,
}
