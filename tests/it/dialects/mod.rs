//! Spans of every convention to runs with the right figures, and `doctor`.

mod conventions;
mod counting;
mod doctor;
mod identity;
mod mapping;
mod production;
mod public_data;
mod sketch;
mod trees;
