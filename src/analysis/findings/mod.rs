//! Hits across runs.

mod blind;
mod figures;
mod finding;
mod list;
mod rank;

pub use self::blind::BlindSpot;
pub(super) use self::blind::blind_spots;
pub(super) use self::figures::{FindingFigures, FirstSeen};
pub use self::finding::{Failures, Finding, MIN_RUNS, OUTCOME_KIND, Rate, Share, VersionShare, Wasted};
pub use self::list::{Findings, find};
pub(super) use self::rank::rank;
