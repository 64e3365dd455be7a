//! Opening a store, and where its parts lie. The other files of this module add methods to [`Store`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use tracing::warn;

use super::format::{FORMAT, IDENTITY_FILE};
use super::objects::{self, Objects};
use super::{local, owner};
use crate::dialect::DigestKey;

/// A folder, or `s3://bucket/prefix`. Cheap to clone. Every method blocks.
#[derive(Clone)]
pub struct Store {
    location: Arc<str>,
    pub(super) objects: Objects,
    /// Holds the logs and the cache.
    local: PathBuf,
    key: DigestKey,
}

/// The content of [`IDENTITY_FILE`].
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
            let is_export = !has(IDENTITY_FILE) && has("runs") && has("steps") && has("hits");
            ensure!(
                !is_export,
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
        let (objects, local) = if objects::is_url(location) {
            Objects::bucket(location)?
        } else {
            (Objects::folder(Path::new(location))?, std::path::absolute(location)?)
        };
        Ok(Self { location: location.into(), objects, local, key: DigestKey::default() })
    }

    /// `None` when the identity file is damaged.
    fn read_key(&self, identity: &[u8]) -> Result<Option<DigestKey>> {
        self.refuse_newer(identity)?;
        let Ok(identity) = serde_json::from_slice::<Identity>(identity) else { return Ok(None) };
        Ok(hex::FromHex::from_hex(identity.digest_key).ok().map(DigestKey))
    }

    /// Looks at nothing but a document's `format`, since a newer release may have changed all the rest.
    pub(super) fn refuse_newer(&self, document: &[u8]) -> Result<()> {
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
        if objects::is_url(&self.location) { None } else { Some(&self.local) }
    }

    /// The user whom the store's files on this machine belong to.
    pub fn owner(&self) -> Result<u32> {
        Ok(owner::of(&self.local).with_context(|| format!("cannot read {}", self.local.display()))?.user)
    }

    /// The key of the store's digests, which stand in for secrets, arguments and results.
    pub fn key(&self) -> DigestKey {
        self.key
    }

    pub(super) fn logs_folder(&self) -> PathBuf {
        self.local.join("logs")
    }

    /// Where readers may keep what they worked out. It can be deleted at any time.
    pub fn cache_folder(&self) -> PathBuf {
        self.local.join("cache")
    }

    /// Where readers keep Prometheus counters, which must never fall. They outlive a prune and an upgrade.
    pub fn counters_folder(&self) -> PathBuf {
        self.local.join("counters")
    }

    /// A file of the store, as a user would find it.
    pub fn name_of(&self, path: &str) -> String {
        format!("{}/{path}", self.location.trim_end_matches('/'))
    }
}
