//! What each agent's traces lack, and which detectors can see it.

mod checkup;
mod coverage;
mod fixes;
mod gaps;
mod scores;

pub use self::checkup::{Checkup, examine};
