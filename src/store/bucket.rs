//! An S3 bucket: its client from the `AWS_*` variables, its errors in plain words, and not waiting for a silent one.

use std::error::Error as StdError;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::client::{HttpError, HttpErrorKind};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{Error, ObjectStore, ObjectStoreExt, RetryConfig};

use super::credentials;
use super::format::IDENTITY_FILE;

/// Drives the bucket's sockets. It is never dropped, so any thread may hold the last handle to a store.
static NETWORK: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
    runtime.expect("the system can start threads")
});

pub struct Bucket {
    pub client: Arc<dyn ObjectStore>,
    /// The server, bucket and prefix, the same however the URL was typed.
    pub place: String,
    name: String,
    /// Where requests go, for messages.
    server: String,
    has_keys: bool,
    /// Set from a timeout until the server answers again.
    silent: AtomicBool,
}

#[derive(Debug, thiserror::Error)]
#[error("an earlier request timed out")]
struct StillSilent;

impl Bucket {
    /// Sends no request. `settings` are those of the environment.
    pub fn at(url: &str, settings: AmazonS3Builder) -> Result<Self> {
        let (name, prefix) = parse(url)?;
        let endpoint =
            settings.get_config_value(&Key::S3Endpoint).or(settings.get_config_value(&Key::Endpoint));
        check_syntax(&settings, endpoint.as_deref())?;
        credentials::check(&settings, endpoint.as_deref())?;
        let has_keys = credentials::has_keys(&settings);
        // A writer tries again by itself, and a person should not wait minutes for an error.
        let retry =
            RetryConfig { max_retries: 3, retry_timeout: Duration::from_secs(10), ..Default::default() };
        // Files are deleted one at a time, and some servers lack the bulk call.
        let mut settings = settings.with_bucket_name(name).with_retry(retry).with_disable_bulk_delete(true);
        if endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http://")) {
            settings = settings.with_allow_http(true);
        }
        let client = settings.build().context("the AWS_* variables are incomplete or wrong")?;
        let server = endpoint.as_deref().map_or("Amazon S3", |endpoint| endpoint.trim_end_matches('/'));
        Ok(Self {
            place: format!("{server} {name}/{prefix}"),
            client: Arc::new(PrefixStore::new(client, prefix)),
            name: name.into(),
            server: server.into(),
            has_keys,
            silent: AtomicBool::new(false),
        })
    }

    /// After a timeout this fails at once until the server answers again. Otherwise every scrape and
    /// page view of a collector would queue for a timeout of its own, and so would its exit.
    pub fn wait<T>(self: &Arc<Self>, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        if self.silent.load(Ordering::Relaxed) {
            return Err(Error::Generic { store: "S3", source: StillSilent.into() });
        }
        let _network = NETWORK.enter();
        let result = futures::executor::block_on(work);
        if result.as_ref().is_err_and(timed_out) && !self.silent.swap(true, Ordering::Relaxed) {
            NETWORK.spawn(self.clone().await_an_answer());
        }
        result
    }

    /// Asks until the server answers, or until nobody else holds the bucket.
    async fn await_an_answer(self: Arc<Self>) {
        let path = Path::from(IDENTITY_FILE);
        while Arc::strong_count(&self) > 1 && self.client.head(&path).await.as_ref().is_err_and(timed_out) {}
        self.silent.store(false, Ordering::Relaxed);
    }

    /// The cause and the next step, in place of the client's account of the request.
    pub fn explain(&self, error: &Error) -> anyhow::Error {
        let Self { name, server, .. } = self;
        let cause = causes(error).last().map(ToString::to_string).unwrap_or_default();
        let xml_element = |tag| Some(cause.split_once(tag)?.1.split_once('<')?.0);
        let code = xml_element("<Code>").unwrap_or_default();
        let problem = match code {
            "NoSuchBucket" => format!("the bucket {name} does not exist at {server}; create it first"),
            "InvalidAccessKeyId"
            | "SignatureDoesNotMatch"
            | "ExpiredToken"
            | "InvalidToken"
            | "InvalidTokenId" => format!(
                "{server} refused the credentials ({code}); \
                 check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
            ),
            "AccessDenied" => {
                "the credentials do not allow it (AccessDenied); readers need s3:ListBucket and \
                 s3:GetObject, and writers also s3:PutObject and s3:DeleteObject"
                    .into()
            }
            "" if timed_out(error) => {
                format!("{server} does not answer in time (AWS_TIMEOUT, by default 30s)")
            }
            "" if !self.has_keys => format!(
                "{cause}; check AWS_ENDPOINT_URL and AWS_REGION, and unless this machine has a role, \
                 set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (~/.aws is not read)"
            ),
            "" => format!("the request to {server} failed ({cause}); check AWS_ENDPOINT_URL and AWS_REGION"),
            _ => format!("{server} answered {code}: {}", xml_element("<Message>").unwrap_or_default()),
        };
        anyhow!(problem)
    }
}

fn causes<'a>(error: &'a Error) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error as &dyn StdError), |&error| error.source())
}

fn timed_out(error: &Error) -> bool {
    causes(error).any(|cause| {
        cause.is::<StillSilent>()
            || cause.downcast_ref::<HttpError>().is_some_and(|error| error.kind() == HttpErrorKind::Timeout)
    })
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter))
}

/// The bucket's name and the prefix.
fn parse(url: &str) -> Result<(&str, Path)> {
    let Some(place) = url.strip_prefix("s3://") else {
        bail!("a store is a folder or s3://bucket/prefix");
    };
    let (name, prefix) = place.split_once('/').unwrap_or((place, ""));
    ensure!(is_name(name), "{name:?} is not a bucket's name; give s3://bucket/prefix");
    let prefix = Path::parse(prefix).ok();
    Ok((name, prefix.context("a prefix may not hold `//`, a control character, or `.` or `..` as a part")?))
}

/// The client panics on a value that does not fit in a URL or a header.
fn check_syntax(settings: &AmazonS3Builder, endpoint: Option<&str>) -> Result<()> {
    if let Some(endpoint) = endpoint {
        ensure!(
            ["http://", "https://"].iter().any(|scheme| endpoint.starts_with(scheme))
                && endpoint.parse::<url::Url>().is_ok()
                && endpoint.parse::<hyper::Uri>().is_ok(),
            "AWS_ENDPOINT_URL is {endpoint:?}; give a URL such as https://s3.example.com, or unset it for Amazon S3"
        );
    }
    if let Some(region) = settings.get_config_value(&Key::Region) {
        ensure!(is_name(&region), "AWS_REGION is {region:?}; give a region such as us-east-1, or unset it");
    }
    for key in [Key::AccessKeyId, Key::SecretAccessKey, Key::Token] {
        ensure!(
            !settings.get_config_value(&key).is_some_and(|value| value.contains(char::is_control)),
            "{} holds a line break or another control character; remove it",
            key.as_ref().to_uppercase()
        );
    }
    Ok(())
}
