//! Blocking access to the store's files, in a folder or a bucket.

use std::fs::Permissions;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path as LocalPath, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{Error, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, RetryConfig, UpdateVersion};

use super::local;

/// Drives the bucket's sockets. It is never dropped, so any thread may hold the last handle to a store.
static NETWORK: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    runtime.expect("the system can start threads")
});

const READS_IN_FLIGHT: usize = 8;
const SWAP_TRIES: usize = 20;

#[derive(Clone)]
pub struct Objects {
    inner: Arc<dyn ObjectStore>,
    /// `None` for a bucket.
    folder: Option<PathBuf>,
}

pub fn is_url(location: &str) -> bool {
    location.contains("://")
}

pub fn endpoint() -> Option<String> {
    let settings = AmazonS3Builder::from_env();
    [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint]
        .iter()
        .find_map(|key| settings.get_config_value(key))
}

impl Objects {
    pub fn folder(path: &LocalPath) -> Result<Self> {
        let files = LocalFileSystem::new_with_prefix(path)?.with_fsync(true);
        Ok(Self { inner: Arc::new(files), folder: Some(std::path::absolute(path)?) })
    }

    pub fn bucket(url: &str) -> Result<Self> {
        let Some(place) = url.strip_prefix("s3://") else {
            bail!("{url} is not a store; give a folder or s3://bucket/prefix");
        };
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        ensure!(!bucket.is_empty(), "{url} names no bucket; give s3://bucket/prefix");
        // A writer tries again by itself, and a person should not wait minutes for an error.
        let retry =
            RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(10), ..Default::default() };
        let mut settings = AmazonS3Builder::from_env().with_bucket_name(bucket).with_retry(retry);
        if endpoint().is_some_and(|endpoint| endpoint.starts_with("http://")) {
            settings = settings.with_allow_http(true);
        }
        let client = settings.build().with_context(|| format!("the AWS_* variables do not suit {url}"))?;
        let objects = Self { inner: Arc::new(PrefixStore::new(client, Path::parse(prefix)?)), folder: None };
        // Only a listing tells a missing bucket from a store that is not there yet.
        objects.folders("writers").map_err(|error| explain_refusal(url, bucket, &error))?;
        Ok(objects)
    }

    fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        let _network = self.folder.is_none().then(|| NETWORK.enter());
        futures::executor::block_on(work)
    }

    pub fn get(&self, path: &str) -> Result<Option<Bytes>> {
        Ok(self.get_versioned(path)?.map(|(content, _)| content))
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
            found => Ok(Some(found.with_context(|| format!("cannot read {path} in the store"))?)),
        }
    }

    /// Reads each range by itself: merging them would also fetch the wide columns that lie between.
    pub fn get_ranges(&self, path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>, Error> {
        let path = Path::from(path);
        let reads = futures::stream::iter(ranges).map(|range| self.inner.get_range(&path, range.clone()));
        self.wait(reads.buffered(READS_IN_FLIGHT).try_collect())
    }

    /// The file is durable and whole once this returns.
    pub fn put(&self, path: &str, content: Vec<u8>) -> Result<()> {
        self.put_if(path, content, PutMode::Overwrite).map(drop)
    }

    /// False when another process wrote the file first.
    fn put_if(&self, path: &str, content: Vec<u8>, mode: PutMode) -> Result<bool> {
        let file = self.folder.as_ref().map(|folder| folder.join(path));
        if let Some(parent) = file.as_deref().and_then(LocalPath::parent) {
            local::create_private_dir(parent)
                .with_context(|| format!("cannot create {}", parent.display()))?;
        }
        match self.wait(self.inner.put_opts(&path.into(), content.into(), mode.into())) {
            Err(Error::AlreadyExists { .. } | Error::Precondition { .. }) => return Ok(false),
            written => written.with_context(|| format!("cannot write {path} in the store"))?,
        };
        if let Some(file) = file {
            std::fs::set_permissions(file, Permissions::from_mode(0o600))?;
        }
        Ok(true)
    }

    /// Of several processes that race to create a file, all get the winner's content.
    pub fn get_or_create(&self, path: &str, content: Vec<u8>) -> Result<Bytes> {
        if let Some(existing) = self.get(path)? {
            return Ok(existing);
        }
        self.put_if(path, content, PutMode::Create)?;
        self.get(path)?.with_context(|| format!("{path} vanished from the store"))
    }

    /// Replaces a file with what `change` makes of it, unless that gives `None`. No other process's
    /// change is lost; `change` may be called again, also on its own result.
    pub fn swap(
        &self,
        path: &str,
        mut change: impl FnMut(Option<Bytes>) -> Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        // A folder has no conditional write, so there a lock stands in for it.
        let _turn = self.folder.as_ref().map(|folder| local::lock(&folder.join("swap.lock"))).transpose()?;
        for _ in 0..SWAP_TRIES {
            let (old, version) = self.get_versioned(path)?.unzip();
            let Some(new) = change(old)? else { return Ok(()) };
            let mode = match self.folder {
                Some(_) => PutMode::Overwrite,
                None => version.map_or(PutMode::Create, PutMode::Update),
            };
            if self.put_if(path, new, mode)? {
                return Ok(());
            }
        }
        bail!("other processes kept changing {path} in the store; try again")
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        match self.wait(self.inner.delete(&path.into())) {
            Err(Error::NotFound { .. }) => Ok(()),
            deleted => deleted.with_context(|| format!("cannot delete {path} in the store")),
        }
    }

    /// The files directly in `folder`, by name.
    pub fn files(&self, folder: &str) -> Result<Vec<(String, ObjectMeta)>> {
        let listing = self.wait(self.inner.list_with_delimiter(Some(&folder.into())))?;
        let named = |file: ObjectMeta| Some((file.location.filename()?.to_owned(), file));
        let mut files: Vec<_> = listing.objects.into_iter().filter_map(named).collect();
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    pub fn folders(&self, folder: &str) -> Result<Vec<String>> {
        let listing = self.wait(self.inner.list_with_delimiter(Some(&folder.into())))?;
        Ok(listing.common_prefixes.iter().filter_map(|path| path.filename().map(str::to_owned)).collect())
    }
}

fn explain_refusal(url: &str, bucket: &str, error: &anyhow::Error) -> anyhow::Error {
    let answer = error.to_string();
    let code = answer.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map(|(code, _)| code);
    match code {
        Some("NoSuchBucket") => {
            anyhow!("cannot use {url}: the bucket {bucket} does not exist; create it first")
        }
        Some(code @ ("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken")) => {
            anyhow!(
                "cannot use {url}: the server refused the credentials ({code}); \
             check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
            )
        }
        Some("AccessDenied") => {
            anyhow!("cannot use {url}: these credentials may not list the bucket (AccessDenied)")
        }
        _ => anyhow!("cannot reach {url}; check AWS_ENDPOINT_URL, AWS_REGION and the credentials: {answer}"),
    }
}
