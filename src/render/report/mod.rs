//! The weekly report, in each format.
