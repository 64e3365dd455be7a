//! Blocking access to the store's files, in a folder or a bucket.

use std::fs::Permissions;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path as LocalPath, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{Error, ListResult, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use tracing::warn;

use super::bucket::Bucket;
use super::{local, owner, spool};

const READS_IN_FLIGHT: usize = 8;
const DELETES_IN_FLIGHT: usize = 16;
const SWAP_TRIES: usize = 20;

#[derive(Clone)]
pub struct Objects {
    inner: Arc<dyn ObjectStore>,
    backend: Backend,
}

#[derive(Clone)]
enum Backend {
    Folder(PathBuf),
    Bucket(Arc<Bucket>),
}

/// True for `s3:/bucket` too: path libraries drop the second slash, and nobody means a folder by that.
pub fn is_url(location: &str) -> bool {
    location.contains("://") || location.starts_with("s3:/")
}

/// Changes whenever the file does.
pub fn version_of(file: &ObjectMeta) -> String {
    format!("{}@{}", file.size, file.last_modified.timestamp_micros())
}

impl Objects {
    pub fn folder(path: &LocalPath) -> Result<Self> {
        let files = LocalFileSystem::new_with_prefix(path)?.with_fsync(true);
        Ok(Self { inner: Arc::new(files), backend: Backend::Folder(std::path::absolute(path)?) })
    }

    /// Also gives the folder for this machine's logs and cache.
    pub fn bucket(url: &str) -> Result<(Self, PathBuf)> {
        let failed = || format!("cannot use {url}");
        let bucket = Bucket::at(url, AmazonS3Builder::from_env()).with_context(failed)?;
        let spool = spool::folder(&bucket.place)?;
        let objects = Self { inner: bucket.client.clone(), backend: Backend::Bucket(Arc::new(bucket)) };
        // Only a listing tells a missing bucket from a store that is not there yet.
        objects.folders("writers").with_context(failed)?;
        Ok((objects, spool))
    }

    pub fn local_folder(&self) -> Option<&LocalPath> {
        match &self.backend {
            Backend::Folder(folder) => Some(folder),
            Backend::Bucket(_) => None,
        }
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        match &self.backend {
            Backend::Folder(_) => futures::executor::block_on(work),
            Backend::Bucket(bucket) => bucket.wait(work),
        }
    }

    pub fn explain(&self, error: Error) -> anyhow::Error {
        match &self.backend {
            Backend::Folder(_) => error.into(),
            Backend::Bucket(bucket) => bucket.explain(&error),
        }
    }

    pub fn get(&self, path: &str) -> Result<Option<Bytes>> {
        Ok(self.get_versioned(path)?.map(|(content, _)| content))
    }

    /// As [`Self::get`], for several files at once.
    pub fn get_each(&self, paths: &[String]) -> Result<Vec<Option<Bytes>>> {
        let reads = futures::stream::iter(paths).map(async |path| {
            match async { self.inner.get(&path.as_str().into()).await?.bytes().await }.await {
                Err(Error::NotFound { .. }) => Ok(None),
                found => found.map(Some),
            }
        });
        let contents = self.wait(reads.buffered(READS_IN_FLIGHT).try_collect());
        contents.map_err(|error| self.explain(error).context("cannot read the store"))
    }

    fn get_versioned(&self, path: &str) -> Result<Option<(Bytes, UpdateVersion)>> {
        let found = self.wait(async {
            let found = self.inner.get(&path.into()).await?;
            let version =
                UpdateVersion { e_tag: found.meta.e_tag.clone(), version: found.meta.version.clone() };
            Ok((found.bytes().await?, version))
        });
        match found {
            Err(Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(self.explain(error).context(format!("cannot read {path} in the store"))),
            Ok(found) => Ok(Some(found)),
        }
    }

    /// Whether the bucket gave this file a version. It then keeps what is replaced or deleted.
    pub fn is_versioned(&self, path: &str) -> Result<bool> {
        match self.wait(self.inner.head(&path.into())) {
            // A bucket that has never had versions, or has suspended them, may answer `null`.
            Ok(file) => Ok(file.version.is_some_and(|version| version != "null")),
            Err(Error::NotFound { .. }) => Ok(false),
            Err(error) => Err(self.explain(error).context(format!("cannot read {path} in the store"))),
        }
    }

    /// Reads each range by itself: merging them would also fetch the OTLP columns that lie between.
    pub fn get_ranges(&self, path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>, Error> {
        let path = Path::from(path);
        let reads = futures::stream::iter(ranges).map(|range| self.inner.get_range(&path, range.clone()));
        self.wait(reads.buffered(READS_IN_FLIGHT).try_collect())
    }

    /// The file is durable and whole once this returns.
    pub fn put(&self, path: &str, content: Vec<u8>) -> Result<()> {
        self.put_if(path, content, PutMode::Overwrite)?;
        Ok(())
    }

    /// False when another process wrote the file first.
    fn put_if(&self, path: &str, content: Vec<u8>, mode: PutMode) -> Result<bool> {
        let file = self.local_folder().map(|folder| folder.join(path));
        if let Some(parent) = file.as_deref().and_then(LocalPath::parent) {
            local::create_private_dir(parent)
                .with_context(|| format!("cannot create {}", parent.display()))?;
        }
        match self.wait(self.inner.put_opts(&path.into(), content.into(), mode.into())) {
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => return Ok(false),
            Err(error) => {
                return Err(self.explain(error).context(format!("cannot write {path} in the store")));
            }
            Ok(_) => {}
        }
        if let Some(file) = file {
            owner::hand_over(&file)?;
            std::fs::set_permissions(file, Permissions::from_mode(0o600))?;
        }
        Ok(true)
    }

    /// Of several processes that race to create a file, all get the winner's content.
    pub fn get_or_create(&self, path: &str, content: Vec<u8>) -> Result<Bytes> {
        for _ in 0..SWAP_TRIES {
            let Some(existing) = self.get(path)? else {
                self.put_if(path, content.clone(), PutMode::Create)?;
                continue;
            };
            // Creating the file again changes nothing, but shows that the keys may write. Otherwise a collector with
            // read-only keys would start, and acknowledge spans that it can never publish.
            if self.local_folder().is_none() && self.put_if(path, existing.to_vec(), PutMode::Create)? {
                warn!(
                    "the server ignores conditional writes, so never run `prune` or --retain beside a writer"
                );
            }
            return Ok(existing);
        }
        bail!("{path} keeps vanishing from the store")
    }

    /// Replaces a file with what `change` makes of it, unless that gives `None`. No other process's
    /// change is lost: when another writes first, `change` is called again. After a write that succeeded but
    /// seemed to fail, it gets its own result.
    pub fn swap(
        &self,
        path: &str,
        mut change: impl FnMut(Option<Bytes>) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        // A folder has no conditional write, so there a lock stands in for it.
        let _lock = self.local_folder().map(|folder| local::lock(&folder.join("swap.lock"))).transpose()?;
        for _ in 0..SWAP_TRIES {
            let (old, version) = self.get_versioned(path)?.unzip();
            let Some(new) = change(old)? else { return Ok(()) };
            let mode = match self.backend {
                Backend::Folder(_) => PutMode::Overwrite,
                Backend::Bucket(_) => version.map_or(PutMode::Create, PutMode::Update),
            };
            if self.put_if(path, new, mode)? {
                return Ok(());
            }
        }
        bail!("other processes kept changing {path} in the store; try again")
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        match self.wait(self.inner.delete(&path.into())) {
            Ok(()) | Err(Error::NotFound { .. }) => Ok(()),
            Err(error) => Err(self.explain(error).context(format!("cannot delete {path} in the store"))),
        }
    }

    /// As [`Self::delete`], for several files at once.
    pub fn delete_each(&self, paths: &[String]) -> Result<()> {
        let deletes = futures::stream::iter(paths).map(async |path| {
            match self.inner.delete(&path.as_str().into()).await {
                Err(Error::NotFound { .. }) => Ok(()),
                result => result,
            }
        });
        let deleted = self.wait(deletes.buffer_unordered(DELETES_IN_FLIGHT).try_collect());
        deleted.map_err(|error| self.explain(error).context("cannot delete in the store"))
    }

    /// The files directly in `folder`, by name.
    pub fn files(&self, folder: &str) -> Result<Vec<(String, ObjectMeta)>> {
        let listing = self.list(folder)?;
        let named = |file: ObjectMeta| Some((file.location.filename()?.to_owned(), file));
        let mut files: Vec<_> = listing.objects.into_iter().filter_map(named).collect();
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    pub fn folders(&self, folder: &str) -> Result<Vec<String>> {
        let listing = self.list(folder)?;
        Ok(listing.common_prefixes.iter().filter_map(|path| path.filename().map(str::to_owned)).collect())
    }

    fn list(&self, folder: &str) -> Result<ListResult> {
        self.wait(self.inner.list_with_delimiter(Some(&folder.into()))).map_err(|error| self.explain(error))
    }
}

#[cfg(test)]
impl Objects {
    /// A bucket with conditional writes and no locks, which sends no request.
    pub fn in_memory() -> Self {
        #[expect(deprecated, reason = "it is the provider that `main` installs")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let settings = AmazonS3Builder::new().with_access_key_id("key").with_secret_access_key("secret");
        let mut bucket = Bucket::at("s3://memory", settings).unwrap();
        bucket.client = Arc::new(object_store::memory::InMemory::new());
        Self { inner: bucket.client.clone(), backend: Backend::Bucket(Arc::new(bucket)) }
    }
}
