//! Agents that answer over HTTP, and conversations.
