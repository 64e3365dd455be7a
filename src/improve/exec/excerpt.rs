//! The end of a command's output, cut to size and without secrets, for messages and briefs.

use super::process::ProcessOutput;
use crate::improve::harness::Secrets;

const KEPT_STDOUT_BYTES: usize = 4000;
const KEPT_STDERR_BYTES: usize = 1500;
/// Only this much of the end is searched for secrets, since an output can be 16 MiB long.
const SEARCHED_BYTES: usize = 64 << 10;

/// What went wrong with a command, followed by the end of its standard error. `None` when it succeeded.
pub fn describe_failure(output: &ProcessOutput, secrets: &Secrets) -> Option<String> {
    let failure = output.failure.as_ref()?;
    let stderr = excerpt(&output.stderr, secrets, KEPT_STDERR_BYTES);
    Some(if stderr.is_empty() { failure.to_string() } else { format!("{failure}\n{stderr}") })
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
