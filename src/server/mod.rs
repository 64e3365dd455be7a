//! Ports, access, the page, the APIs and MCP.

mod access;
mod connections;
mod embedded;
mod fault;
mod health;
mod listen;
mod mcp;
mod peer;
mod proto;
mod question;
mod read;
mod site;
mod tls;

pub use self::access::{Access, Token};
pub use self::embedded::Embedded;
pub use self::listen::Server;
pub use self::mcp::Mcp;
pub use self::site::Site;
pub use self::tls::Tls;
