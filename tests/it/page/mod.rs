//! The page, the APIs and MCP.
