//! The sample agent and its harness.
