//! One client for a chat model behind an OpenAI-style API. It knows nothing of what is asked.
//!
//! - The key goes only to the address in `[llm]`, and is taken out of all that the server says.
//! - A request that the server turned away is tried again. One that it may have billed is not: that is the caller's choice.
//! - The caller masks what it sends.

mod client;
mod connection;
mod error;
mod reply;
mod request;

pub use self::client::ChatClient;
pub use self::error::ChatError;
pub use self::reply::Reply;
pub use self::request::Prompt;
