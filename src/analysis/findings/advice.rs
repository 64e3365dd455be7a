//! The suggested edit, where a finding's subject says more than its kind.

use super::finding::Finding;

/// For a tool that fails through no fault of the agent's. No wording of a prompt or an error helps there.
pub const SERVICE_ADVICE: &str = "Take this to whoever runs the service behind the tool. Until it is mended, retry inside \
    the tool, or give the agent a way to hand such requests to a person.";

/// In lower case. An error's template writes every status from 500 to 599 as `5xx`.
const SIGNS_OF_AN_OUTAGE: [&str; 10] = [
    "5xx",
    "internal server error",
    "service unavailable",
    "bad gateway",
    "connection refused",
    "connection reset",
    "connectionerror",
    "connecterror",
    "econnrefused",
    "econnreset",
];

const RATE_LIMIT_ADVICE: &str = "The service behind the tool limits its rate. Retry inside the tool, with backoff, so that \
    the agent spends no turn on it; or have the limit raised.";
const SIGNS_OF_A_RATE_LIMIT: [&str; 4] = ["429", "too many requests", "rate limit", "ratelimit"];

/// `None` where the kind's own advice is the best there is.
pub fn advice_on_error(finding: &Finding) -> Option<&'static str> {
    let error = finding.tool_and_error()?.1.to_lowercase();
    let shows = |signs: &[&str]| signs.iter().any(|sign| error.contains(sign));
    if shows(&SIGNS_OF_AN_OUTAGE) {
        Some(SERVICE_ADVICE)
    } else {
        shows(&SIGNS_OF_A_RATE_LIMIT).then_some(RATE_LIMIT_ADVICE)
    }
}
