//! Which credentials go to a bucket. Without keys the client would take the role of the instance or pod, whatever
//! the server, and it knows nothing of profiles. So both are settled before the first request.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use regex::Regex;
use tracing::warn;

/// With this variable the user says that a server other than Amazon's may have the role's token.
const SEND_ROLE: &str = "TRACEMEND_SEND_ROLE";

/// S3's own names. Anyone can have another name under `amazonaws.com`, such as a load balancer's.
static AMAZON_S3: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(^|\.)s3(-fips|-accesspoint|-accelerate)?(\.dualstack)?(\.[a-z]{2}(-[a-z]+)+-\d)?(\.vpce)?\.amazonaws\.com(\.cn)?$";
    Regex::new(pattern).expect("a valid pattern")
});

pub fn has_keys(settings: &AmazonS3Builder) -> bool {
    settings.get_config_value(&Key::AccessKeyId).is_some()
}

pub fn check(settings: &AmazonS3Builder, endpoint: Option<&str>) -> Result<()> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let is_yes = |value: String| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase());
    let is_anonymous = settings.get_config_value(&Key::SkipSignature).is_some_and(is_yes);
    let would_use_role = !has_keys(settings) && !is_anonymous;
    for name in ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"] {
        let Some(profile) = variable(name) else { continue };
        ensure!(
            !would_use_role,
            "{name} is {profile:?}, but tracemend does not read profiles. Give it the profile's keys with \
             `eval \"$(aws configure export-credentials --format env)\"`, or unset {name} to use this machine's role"
        );
        warn!("{name} is not read; the credentials and the region come from the other AWS_* variables");
    }
    if let Some(endpoint) = endpoint
        && would_use_role
        && !is_amazon(endpoint)
        && !variable(SEND_ROLE).is_some_and(is_yes)
    {
        bail!(
            "there are no keys for {endpoint}; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. \
             If that server may have the token of this machine's role, set {SEND_ROLE}=1"
        );
    }
    Ok(())
}

fn is_amazon(endpoint: &str) -> bool {
    let Ok(url) = url::Url::parse(endpoint) else { return false };
    url.scheme() == "https" && url.host_str().is_some_and(|host| AMAZON_S3.is_match(host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_s3_itself_over_tls_counts_as_amazon() {
        for (endpoint, expected) in [
            ("https://s3.amazonaws.com", true),
            ("https://s3.eu-west-1.amazonaws.com/", true),
            ("https://s3-fips.dualstack.us-gov-west-1.amazonaws.com", true),
            ("https://bucket.vpce-1a2b.s3.us-east-1.vpce.amazonaws.com", true),
            ("http://s3.amazonaws.com", false),
            ("https://s3.amazonaws.com.example.com", false),
            ("https://s3.amazonaws.com@example.com", false),
            ("https://s3-12.us-east-1.elb.amazonaws.com", false),
            ("https://minio.example.com", false),
        ] {
            assert_eq!(is_amazon(endpoint), expected, "{endpoint}");
        }
    }
}
