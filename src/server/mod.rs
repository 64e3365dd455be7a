//! Ports, access, the page, the APIs and MCP.
//!
//! A connection (`listen`) brings a request to the `site`. That hands OTLP to the collector, and anything else to one of
//! the `routes`, through `admission`. A route translates the request into a question for `service`.

mod access;
mod admission;
mod connections;
mod embedded;
mod error;
mod health;
mod listen;
mod mcp;
mod peer;
mod proto;
mod read;
mod requests;
mod review;
mod routes;
mod scores;
mod site;
mod socket;
#[cfg(test)]
mod tests;
mod tls;

pub use self::access::{Access, Token};
pub use self::embedded::Embedded;
pub use self::listen::Server;
pub use self::mcp::Mcp;
pub use self::site::Site;
pub use self::tls::Tls;
