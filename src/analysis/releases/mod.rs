//! Releases: the versions that began in a period, each compared with the version that ran beside it or before it.
//!
//! `new_versions` finds them in the rollup, so that a period without one loads no run. `baseline` picks the version and
//! the time to compare with, and `release` has `compare` do the rest.

mod baseline;
mod new_versions;
mod release;

pub use self::baseline::Placement;
pub use self::new_versions::{NewVersion, new_versions};
pub use self::release::{Release, ReleaseComparison, Releases, release};
