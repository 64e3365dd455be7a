//! An alert's messages, for Slack and as JSON, and the list of alerts.

mod list;
mod message;
mod sentences;

pub use self::list::list;
pub use self::message::{message, test_message};
