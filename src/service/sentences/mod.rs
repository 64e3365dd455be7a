//! Problems in words, for a reader who has never run tracemend. The same sentences go into every format.

mod events;
mod fix;
mod next_step;
mod problem;
mod segments;

pub use self::events::{what_happened, without_error_type};
pub use self::fix::{Doubt, describe_fix};
pub use self::problem::describe_problem;
pub use self::segments::{describe_concentration, qualifier, users};
