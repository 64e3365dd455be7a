//! Watching for the events of `[[alert]]`s while `serve` runs, and posting to other people's servers.
//!
//! Promises, each with a test in `tests/it/alerts`:
//! - An event gets one message, across restarts and with several collectors on one store. Only a crash between a
//!   webhook's answer and the note of it repeats a message.
//! - A message that could not be delivered is tried again, also after a restart.
//! - A webhook that fails or hangs delays only its own alert.
//! - Nothing prints or stores a webhook's URL.

mod post;
mod watcher;
mod webhook;

pub use self::post::post;
pub use self::watcher::Watcher;
pub use self::webhook::{refusal, send};
