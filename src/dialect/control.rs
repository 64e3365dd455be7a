//! Calls and exceptions that steer a run and are neither work nor failure.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    FinalAnswer,
    /// A framework's own handoff.
    Handoff,
    /// Looks like a handoff, and is one if another agent takes over.
    Transfer,
    /// The run stopped to wait, mostly for a person's approval.
    Pause,
}

/// How a handoff's name may start, in lower case and without separators.
const TRANSFERS: &[&str] =
    &["transferto", "transferback", "handoff", "handover", "routeto", "switchto", "delegateto", "escalateto"];

/// The exceptions by which frameworks pause a run.
const PAUSES: &[&str] = &[
    "GraphInterrupt",     // LangGraph
    "NodeInterrupt",      // LangGraph
    "ApprovalRequired",   // Pydantic AI
    "CallDeferred",       // Pydantic AI
    "WaitingForEvent",    // LlamaIndex
    "InterruptException", // Strands
];

impl Control {
    /// From the names that frameworks give their built-in tools, and those usual for a handoff.
    pub fn of_tool(name: &str) -> Option<Self> {
        let letters = || name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
        let starts_with = |word: &&str| letters().take(word.len()).eq(word.bytes());
        match name {
            "final_answer" | "final_result" | "set_model_response" => Some(Self::FinalAnswer),
            _ if name.starts_with("final_result_") => Some(Self::FinalAnswer),
            _ if TRANSFERS.iter().any(starts_with) && !name.to_ascii_lowercase().contains("human") => {
                Some(Self::Transfer)
            }
            _ => None,
        }
    }

    /// From an exception's type and message. LangGraph's may come with only their printed payload.
    pub(super) fn of_exception(kind: &str, message: &str) -> Option<Self> {
        let raised = |class: &&str| is_exception(class, kind, message);
        if PAUSES.iter().any(raised)
            || message.starts_with("(Interrupt(")
            || message.starts_with("[Interrupt(")
        {
            Some(Self::Pause)
        } else if raised(&"ParentCommand") || message.starts_with("Command(graph=") {
            Some(Self::Transfer)
        } else {
            None
        }
    }
}

/// Python throws this into a generator when its reader stops reading, as after the last chunk of a stream.
pub(super) fn closes_a_generator(kind: &str, message: &str) -> bool {
    is_exception("GeneratorExit", kind, message)
}

/// Some instrumentation gives no type, or `Exception`, and the real one starts the message.
fn is_exception(class: &str, kind: &str, message: &str) -> bool {
    kind.rsplit('.').next() == Some(class)
        || message.strip_prefix(class).is_some_and(|rest| rest.is_empty() || rest.starts_with(['(', ':']))
}
