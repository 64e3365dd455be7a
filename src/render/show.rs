//! One run in full.
