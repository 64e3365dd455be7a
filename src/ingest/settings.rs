//! What the configuration decides about ingest.

use anyhow::Result;

use super::mask::Masker;
use crate::config::Config;
use crate::dialect::DigestKey;
use crate::store::{StampedNormaliser, Store};

/// One export goes by one of these, even if the configuration changes meanwhile.
pub struct IngestSettings {
    pub masker: Masker,
    pub normaliser: StampedNormaliser,
    pub digest_key: DigestKey,
}

impl IngestSettings {
    pub fn new(store: &Store, config: &Config) -> Result<Self> {
        Ok(Self {
            masker: Masker::new(&config.privacy, store.key())?,
            normaliser: StampedNormaliser::new(store, config),
            digest_key: store.key(),
        })
    }
}
