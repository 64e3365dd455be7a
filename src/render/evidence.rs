//! A decision and its evidence.
