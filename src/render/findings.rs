//! Findings, in each format.
