//! Why a question got no answer, although the store could be read.

/// It travels inside `anyhow::Error`; use `downcast_ref`. Any other error means that the store or the settings are at
/// fault.
#[derive(Debug, thiserror::Error)]
pub enum QuestionError {
    /// The question is malformed or contradicts itself.
    #[error("{0}")]
    Invalid(String),
    /// No such agent, version, finding or run, or no runs at all.
    #[error("{0}")]
    NotFound(String),
    /// The question must be narrowed, as when several ids start with the given text.
    #[error("{0}")]
    Ambiguous(String),
    #[error("the client closed its connection before the answer was ready")]
    Cancelled,
}
