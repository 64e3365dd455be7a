//! One period against what came before.

mod assemble;
mod lifecycle;
mod period;
mod prior_rate;
mod scope;
mod significance;
mod status;
#[cfg(test)]
mod tests;
mod timeline;
mod trends;
mod usage;
mod version_day;

pub use self::assemble::{Report, ReportedFinding, report};
pub use self::period::Period;
pub use self::scope::ReportScope;
pub use self::status::Status;
pub use self::usage::{AgentUsage, MetricMean, ScoreUsage, TwoPeriods, Usage};
