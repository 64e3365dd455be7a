//! The write-ahead log, Parquet segments and manifests.
//!
//! Promises, each with a test in `tests/it/store`:
//! - An acknowledged span survives a crash, and every reader on the machine sees it at once.
//! - A published segment never changes. One manifest swap publishes segments and retires what they replace.
//! - One process at a time appends to a writer's log; when it dies, the next writer takes the log over.
//! - A damaged file is named and costs only its damaged part. A newer format is refused untouched.
//!
//! ```text
//! tracemend-store.json             format version and digest key
//! privacy.json                     the privacy settings that a writer must have to start
//! writers/W/manifest.json          W's segments, and how much of its log they cover
//! writers/W/*.parquet              segments
//! notes/, history/                 small documents; daily figures of pruned runs
//! refusals/                        daily counts of what collectors refused for good
//! reserve                          only on a nearly full disk: room for `prune` to work in
//! logs/W/*.log                     on the local disk, also when the rest is in a bucket
//! cache/                           likewise; disposable
//! counters/                        likewise; what the metrics' histogram last gave out
//! ```

mod batch;
mod block;
mod bucket;
mod columns;
mod compact;
mod credentials;
mod delete;
mod digests;
mod documents;
mod failpoint;
mod index;
mod local;
mod log;
mod manifest;
mod objects;
mod owner;
mod prefix;
mod reading;
mod record;
mod refusals;
mod segment;
mod snapshot;
mod source;
mod space;
mod spool;
pub mod table;
#[cfg(test)]
mod tests;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tracing::warn;

pub use self::batch::BatchEncoder;
pub use self::delete::SegmentName;
pub use self::digests::DigestColumns;
pub use self::index::{Index, SourceStats, run_id_hash};
pub use self::local::{create_private_dir, lock, unique_name, write_private};
use self::objects::Objects;
pub use self::objects::is_url;
pub use self::reading::StampedNormaliser;
pub use self::record::*;
pub use self::refusals::{RefusalCause, RefusalCount};
pub use self::snapshot::Snapshot;
pub use self::source::{Damage, Projection, ReadError, Source};
pub use self::space::{PruneSpace, RESERVE_FILE, is_disk_full};
pub use self::spool::check_spool_lasts;
pub use self::writer::{PendingWrite, WriteMode, Writer, WriterHealth};
use crate::dialect::DigestKey;

mod proto {
    include!(concat!(env!("OUT_DIR"), "/tracemend.store.v1.rs"));
}

/// The newest format that this release reads, and the one that it writes. Logs and manifests carry it too, so
/// an older release refuses a store once this one has written spans to it.
const FORMAT: u32 = 2;
pub const IDENTITY_FILE: &str = "tracemend-store.json";
pub const PRIVACY_FILE: &str = "privacy.json";

/// A folder, or `s3://bucket/prefix`. Cheap to clone. Every method blocks.
#[derive(Clone)]
pub struct Store {
    location: Arc<str>,
    objects: Objects,
    /// Holds the logs and the cache.
    local: PathBuf,
    key: DigestKey,
}

#[derive(Serialize, Deserialize)]
struct Identity {
    format: u32,
    digest_key: String,
}

impl Store {
    /// Opens a store for reading; it is an error if there is none.
    pub fn open(location: &str) -> Result<Self> {
        let absent = || {
            format!(
                "there is no store at {location}; run `tracemend import FILE` or `tracemend serve` to start one, \
                 or name another with --store"
            )
        };
        ensure!(objects::is_url(location) || Path::new(location).is_dir(), absent());
        let mut store = Self::connect(location)?;
        let identity = store.objects.get(IDENTITY_FILE)?;
        ensure!(identity.is_some() || !store.objects.folders("writers")?.is_empty(), absent());
        match store.read_key(&identity.unwrap_or_default())? {
            Some(key) => store.key = key,
            None => warn!("{} is damaged or missing; reading on without it", store.name_of(IDENTITY_FILE)),
        }
        Ok(store)
    }

    pub fn open_or_create(location: &str) -> Result<Self> {
        if !objects::is_url(location) {
            let has = |name| Path::new(location).join(name).exists();
            ensure!(
                has(IDENTITY_FILE) || !["runs", "steps", "hits"].into_iter().all(has),
                "{location} holds exported tables, which take no spans; give --store another folder"
            );
            local::create_store_folder(Path::new(location))
                .with_context(|| format!("cannot use {location} as the store's folder"))?;
        }
        let mut store = Self::connect(location)?;
        let fresh = Identity { format: FORMAT, digest_key: hex::encode(rand::random::<[u8; 16]>()) };
        let identity = store.objects.get_or_create(IDENTITY_FILE, serde_json::to_vec(&fresh)?)?;
        store.key = store.read_key(&identity)?.with_context(|| {
            format!(
                "{} is damaged; restore it, or delete it to go on with a new key",
                store.name_of(IDENTITY_FILE)
            )
        })?;
        Ok(store)
    }

    fn connect(location: &str) -> Result<Self> {
        let (objects, local) = match objects::is_url(location) {
            true => Objects::bucket(location)?,
            false => (Objects::folder(Path::new(location))?, std::path::absolute(location)?),
        };
        Ok(Self { location: location.into(), objects, local, key: DigestKey::default() })
    }

    fn read_key(&self, identity: &[u8]) -> Result<Option<DigestKey>> {
        self.refuse_newer(identity)?;
        let identity = serde_json::from_slice::<Identity>(identity).ok();
        Ok(identity.and_then(|identity| hex::FromHex::from_hex(identity.digest_key).ok()).map(DigestKey))
    }

    /// Looks at nothing but a document's `format`, since a newer release may have changed all the rest.
    fn refuse_newer(&self, document: &[u8]) -> Result<()> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        match serde_json::from_slice(document) {
            Ok(Versioned { format }) if format > FORMAT.into() => bail!(
                "the store at {} has format {format}, from a newer tracemend; this one reads up to format {FORMAT}. \
                 Upgrade tracemend. The store was not changed",
                self.location
            ),
            _ => Ok(()),
        }
    }

    pub fn location(&self) -> &str {
        &self.location
    }

    /// The store's folder, unless it is in a bucket.
    pub fn folder(&self) -> Option<&Path> {
        (!objects::is_url(&self.location)).then_some(&self.local)
    }

    /// The user whom the store's files on this machine belong to.
    pub fn owner(&self) -> Result<u32> {
        Ok(owner::of(&self.local).with_context(|| format!("cannot read {}", self.local.display()))?.user)
    }

    pub fn key(&self) -> DigestKey {
        self.key
    }

    /// Where readers may keep what they worked out. It can be deleted at any time.
    pub fn cache_folder(&self) -> PathBuf {
        self.local.join("cache")
    }

    /// Where readers keep the counts that must not fall. They outlive a prune and an upgrade.
    pub fn counters_folder(&self) -> PathBuf {
        self.local.join("counters")
    }

    /// A file of the store, as a user would find it.
    pub fn name_of(&self, path: &str) -> String {
        format!("{}/{path}", self.location.trim_end_matches('/'))
    }
}
