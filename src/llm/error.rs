//! Why a request got no reply.

/// Each text says what happened, for the user. Only a request that is `Lost` or `TimedOut` may have been billed.
#[derive(Debug, thiserror::Error)]
pub enum ChatError {
    /// No other request would fare better: a wrong key or address, no credit, or a server that is down.
    #[error("{0}")]
    Unusable(String),
    /// The prompt does not fit the model's context.
    #[error("{0}")]
    TooLong(String),
    /// The provider's content filter refused this prompt.
    #[error("{0}")]
    Filtered(String),
    /// The server refused this request, or kept failing on it.
    #[error("{0}")]
    Failed(String),
    /// It was sent, and no whole reply came.
    #[error("{0}")]
    Lost(String),
    #[error("{0}")]
    TimedOut(String),
    #[error("stopped while waiting for the server")]
    Cancelled,
}

/// The wordings of OpenAI, Anthropic, Google, vLLM and llama.cpp.
pub fn says_too_long(refusal: &str) -> bool {
    let signs = [
        "context length",
        "context_length",
        "context size",
        "context window",
        "too long",
        "input token count",
    ];
    has_any(refusal, &signs)
}

pub fn says_filtered(refusal: &str) -> bool {
    has_any(refusal, &["content_filter", "content management policy", "content_policy", "usage policy"])
}

/// OpenAI says this with a 429, and Anthropic with a 400. No waiting helps.
pub fn says_no_credit(refusal: &str) -> bool {
    has_any(refusal, &["insufficient_quota", "credit balance"])
}

fn has_any(text: &str, signs: &[&str]) -> bool {
    let text = text.to_lowercase();
    signs.iter().any(|sign| text.contains(sign))
}
