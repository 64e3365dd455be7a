//! The files that a new user starts from, and tasks seeded from stored runs.

mod seeds;
mod templates;

pub use self::seeds::SeededTasks;
pub use self::templates::write_starter_files;
