//! Hits across runs.
