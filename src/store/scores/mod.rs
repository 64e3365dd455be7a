//! The scores that came apart from the spans.
//!
//! Each batch is a file of its own, so writers never wait for each other. Merging keeps the files few:
//!
//! ```text
//! scores/new/*  ──▶  scores/level-0  ──▶  level-1  ──▶  level-2  ──▶  level-3
//!    32 files           256 KiB            4 MiB         64 MiB        the rest
//! ```
//!
//! A score only ever moves to the right, and it is in its new place before it leaves the old one. Two things follow:
//! - A reader that goes from left to right meets every score, perhaps twice. It needs no lock and no second try.
//! - So does a deletion. And since a merge writes nothing but a level, and only if that level is as it was before the
//!   merge read its input, a deletion that has passed a level has also stopped every merge that could undo it.

mod batch;
mod delete;
mod file;
mod layout;
mod merge;
mod read;
#[cfg(test)]
mod tests;
