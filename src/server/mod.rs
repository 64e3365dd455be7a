//! Ports, access, the page, the APIs and MCP.

mod mcp;
mod read;
