//! What a failed call's error says about whose fault it is, and the advice that follows.

use super::finding::Finding;
use crate::dialect::is_stand_in;

/// For a tool that fails through no fault of the agent's. No wording of a prompt or an error helps there.
pub const SERVICE_ADVICE: &str = "Take this to whoever runs the service behind the tool. Until it is mended, retry inside \
    the tool, or give the agent a way to hand such requests to a person.";
const RATE_LIMIT_ADVICE: &str = "The service behind the tool limits its rate. Retry inside the tool, with backoff, so that \
    the agent spends no turn on it; or have the limit raised.";
const CREDENTIALS_ADVICE: &str =
    "The call's key or token is not accepted. Renew it; no retry or prompt can help.";

/// These are in lower case. An error's template writes every status from 500 to 599 as `5xx`.
#[rustfmt::skip]
const SIGNS_OF_AN_OUTAGE: &[&str] = &[
    "5xx", "internal server error", "service unavailable", "bad gateway", "is down", "connection refused", "connection reset",
    "connection error", "connect error", "connectionerror", "connecterror", "econnrefused", "econnreset",
];
const SIGNS_OF_A_RATE_LIMIT: &[&str] = &["429", "too many requests", "rate limit", "ratelimit"];
const SIGNS_OF_BAD_CREDENTIALS: &[&str] =
    &["401", "unauthorized", "authenticationerror", "api key", "token expired"];

/// `None` where the kind's own advice is the best there is.
pub fn advice_on_error(finding: &Finding) -> Option<&'static str> {
    if error_shows(finding, SIGNS_OF_BAD_CREDENTIALS) {
        Some(CREDENTIALS_ADVICE)
    } else if finding.kind != "tool-error" {
        None
    } else if error_shows(finding, SIGNS_OF_AN_OUTAGE) {
        Some(SERVICE_ADVICE)
    } else {
        error_shows(finding, SIGNS_OF_A_RATE_LIMIT).then_some(RATE_LIMIT_ADVICE)
    }
}

/// Whether a tool's service was down, out of reach or too slow.
pub fn shows_outage(finding: &Finding) -> bool {
    finding.kind == "tool-timeout"
        || (finding.kind == "tool-error" && error_shows(finding, SIGNS_OF_AN_OUTAGE))
}

fn error_shows(finding: &Finding, signs: &[&str]) -> bool {
    let is_failed_call = matches!(finding.kind.as_str(), "tool-error" | "model-error");
    let Some((_, error)) =
        finding.subject.as_ref().filter(|_| is_failed_call).and_then(|subject| subject.split_once(": "))
    else {
        return false;
    };
    // A hash in place of the words may hold any digits.
    !is_stand_in(error) && signs.iter().any(|sign| error.to_lowercase().contains(sign))
}
