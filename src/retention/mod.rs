//! Taking runs out of the store. `prune` takes the old ones and keeps their daily figures. `delete` takes those that a
//! query selects, and keeps nothing.

mod delete;
mod expired;
mod history;
mod notes;
mod plan;
mod prune;
mod records;
mod related;
mod scores;

pub use self::delete::{Deleted, deletable, delete};
pub use self::expired::Pruned;
pub use self::prune::{prunable, prune};
