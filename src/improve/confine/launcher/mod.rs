//! What `tracemend confine` does: it runs one program under the limits of a `Launch`.

mod landlock_rules;
mod namespaces;
mod processes;
mod rules;

pub use self::processes::launch;
