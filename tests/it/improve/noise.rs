//! Agents that vary.
