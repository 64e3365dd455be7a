//! Where a finding concentrates: what sets its runs apart from the runs that could have shown it and did not.
//!
//! ```text
//! runs      the agent's runs, or those that called the tool; a conversation is one unit
//! window    when did the rate jump?                           since Tuesday 09:14
//! search    within that time, day by day: which trait?        attr.customer.tier:enterprise
//!           given that one: any other?                        no; v2 has no more than v1
//! scope     the exact counts for a sentence                   11 of 11 runs, 8 users, 0 of 47 others
//! ```
//!
//! The tests share a level of 5%, so a finding with nothing special about it is seldom given a concentration.

mod counts;
mod examine;
mod runs;
mod scope;
mod search;
#[cfg(test)]
mod tests;
mod traits;
mod units;
mod versions;
mod window;

pub use self::counts::Counts;
pub use self::examine::{Examination, Examined, examine};
pub use self::runs::{ExaminedHit, ExaminedRuns};
pub use self::scope::{Concentration, Scope, Segment, Users};
pub use self::versions::Versions;
