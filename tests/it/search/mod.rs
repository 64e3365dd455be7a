//! Text terms.
