//! A store's tables, saved under `cache/` so that each question resolves only what is new.
//!
//! Promises, each with a test in `tests/it/store/cache.rs`:
//! - An answer has every span that was acknowledged before the question, and is the same as one from no tables.
//! - Deleting or damaging the cache, or failing to write it, changes no answer.
//! - Reading needs no lock. Whoever finds the tables behind saves the new ones if the lock is free, and otherwise
//!   keeps them in memory. Only with a large backlog does it first wait a while for whoever is building them.
//! - A prune removes its runs from the tables' files, and leaves the other days' parts as they are.
//!
//! An update goes in five steps: `stale` finds the groups of traces that changed, `update_parts` resolves them again,
//! `update_context` renews what runs gain on reading, `update_rollup` adds the changed parts up, and `folder` saves all
//! that under one new manifest. New damage in the store, or other settings, start the tables from nothing. A new score
//! or an edited `where` rule only renews the rollup.

mod compare_tasks;
mod current;
mod folder;
mod manifest;
mod saved;
mod stale;
mod update_context;
mod update_parts;
mod update_rollup;

pub use self::current::StoreTables;
