//! Hits across runs, and the problems that they make up.

mod advice;
mod attribution;
mod blind;
mod details;
mod figures;
mod finding;
mod list;
mod problems;
mod rank;

pub use self::advice::{SERVICE_ADVICE, advice_on_error, shows_outage};
pub use self::attribution::Attribution;
pub(super) use self::attribution::Chains;
pub use self::blind::BlindSpot;
pub(super) use self::blind::blind_spots;
pub use self::details::{DetailInputs, add_details};
pub(super) use self::figures::{FindingFigures, FirstSeen};
pub use self::finding::{
    Failures, Finding, MIN_RUNS, OUTCOME_KIND, Rate, Share, ToolShare, VersionShare, Wasted, failing_tool,
};
pub use self::list::{Findings, find};
pub use self::problems::Problem;
pub(super) use self::problems::{problems_in, set_shown_with};
pub(super) use self::rank::rank;
