//! What one record of a coding agent's session is, and where an event of one belongs.
//!
//! These agents tell of a call in a span, in an event, or in both, and not every record is in its prompt's trace.
//! So their records only say what they are. `run/cut` puts them together.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::defaults::is_default;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionLabels {
    pub part: SessionPart,
    /// A model call that does not speak to the user: a router's, a subagent's, or one that writes a title.
    #[serde(skip_serializing_if = "is_default")]
    pub is_side_call: bool,
    /// Tries of a model call that failed before this one, and have no record of their own.
    #[serde(skip_serializing_if = "is_default")]
    pub earlier_attempts: u8,
    /// Of a prompt: nobody was there to interrupt the agent.
    #[serde(skip_serializing_if = "is_default")]
    pub is_headless: bool,
    /// Once this record has come, the agent has stopped working on the prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub ends_the_work: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionPart {
    Prompt,
    /// A model call or a tool call.
    Call,
    /// A program that the model wrote, which may call tools.
    Script,
    /// A tool call that such a program made.
    CallInScript,
    /// More about a call, such as its reply or how it ended.
    Detail,
    /// The moment at which a model was asked.
    Request,
    /// The start of a subagent that has a session of its own. It is stored under that session's [`trace_of_events`].
    Spawn,
    /// The agent's own bookkeeping.
    #[default]
    Aside,
}

/// An event is logged when its work ends, and mostly outside any trace.
#[derive(Default)]
pub struct EventPlace {
    /// The trace to store it under, so that a session's events lie together. `None` for its own.
    pub trace_id: Option<[u8; 16]>,
    pub duration_ns: u64,
}

/// The trace of the events that name only their session, or also their prompt. Stored records have it, so it
/// cannot change.
pub fn trace_of_events(session: &str, prompt: Option<&str>) -> [u8; 16] {
    let hash = Sha256::digest(format!("{session}\n{}", prompt.unwrap_or_default()));
    std::array::from_fn(|at| hash[at])
}
