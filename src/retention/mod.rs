//! Deleting old runs, and keeping their daily figures.

mod expired;
mod prune;

pub use self::expired::Pruned;
pub use self::prune::{prunable, prune};
