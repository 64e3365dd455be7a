//! An agent that is a service: `start` runs once, and each message is a request to it.

mod daemon;
mod executor;
mod http;
mod response;
mod template;

pub use self::executor::ServiceExecutor;
