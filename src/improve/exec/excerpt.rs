//! The end of a command's output, cut to size and without secrets, for messages and briefs.

use std::time::Duration;

use super::process::{ProcessFailure, ProcessOutput};
use crate::improve::confine::{CANNOT_START, CANNOT_START_STATUS};
use crate::improve::harness::Secrets;

const KEPT_STDOUT_BYTES: usize = 4000;
const KEPT_STDERR_BYTES: usize = 1500;
/// Only this much of the end is searched for secrets, since an output can be 16 MiB long.
const SEARCHED_BYTES: usize = 64 << 10;

/// What went wrong with a command, followed by the end of its standard error. `None` when it succeeded.
pub fn describe_failure(output: &ProcessOutput, secrets: &Secrets) -> Option<String> {
    let failure = output.failure.as_ref()?;
    // A confined program is started by another, which can only report the failure in this way.
    if matches!(failure, ProcessFailure::Exit(CANNOT_START_STATUS)) && output.stderr.starts_with(CANNOT_START)
    {
        return Some(excerpt(&output.stderr, secrets, KEPT_STDERR_BYTES));
    }
    Some(with_log(&failure.to_string(), &output.stderr, secrets))
}

/// The same for a command whose time limit is `timeout_seconds`.
pub fn describe_agents_failure(output: &ProcessOutput, secrets: &Secrets) -> Option<String> {
    match output.failure {
        Some(ProcessFailure::Timeout(limit)) => Some(with_log(&timed_out(limit), &output.stderr, secrets)),
        _ => describe_failure(output, secrets),
    }
}

pub fn timed_out(limit: Duration) -> String {
    format!("{} (the limit is `timeout_seconds`)", ProcessFailure::Timeout(limit))
}

/// What went wrong, followed by the end of what the process wrote about it.
pub fn with_log(failure: &str, log: &str, secrets: &Secrets) -> String {
    let without_colours = anstream::adapter::strip_str(tail(log, SEARCHED_BYTES)).to_string();
    let log = excerpt(&without_colours, secrets, KEPT_STDERR_BYTES);
    if log.is_empty() { failure.to_owned() } else { format!("{failure}\n{log}") }
}

pub fn stdout_excerpt(stdout: &str, secrets: &Secrets) -> String {
    excerpt(stdout, secrets, KEPT_STDOUT_BYTES)
}

/// Secrets are hidden before the final cut, which could otherwise leave half of one that no longer matches.
fn excerpt(text: &str, secrets: &Secrets, bytes: usize) -> String {
    let hidden = secrets.hide(tail(text, SEARCHED_BYTES));
    tail(hidden.trim(), bytes).to_owned()
}

/// The last `bytes` of the text, or a little less where the cut would split a character.
fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
