//! Gives each request a trace of its own, where the senders did not.
//!
//! ```text
//! as stored                                       as cut
//! trace S   prompt, call, call, prompt, call      trace S1   prompt ─ call, call      a coding agent's session
//!                                                 trace S2   prompt ─ call
//! trace W   socket ─ agent, agent                 trace W1   socket ─ agent           several requests in one trace
//!                                                 trace W2   socket ─ agent
//! ```
//!
//! All that follows reads these as it reads any trace. Nothing stored changes: the records here are copies, and each
//! says in `cut_from` where it lies.
//!
//! - Every record is in some trace afterwards. Only a span above several requests is in more than one.
//! - The result does not depend on the order in which records came.

mod calls;
mod nearest;
mod prompt;
mod requests;
mod sessions;
mod subagents;

use crate::store::Record;

/// `None` if there is nothing to cut, as in most groups of traces.
pub fn cut(group: &[Record]) -> Option<Vec<Record>> {
    let by_prompt = sessions::cut(group);
    requests::cut(by_prompt.as_deref().unwrap_or(group)).or(by_prompt)
}
