//! One period against what came before.

mod assemble;
mod daily;
mod fixes;
mod lifecycle;
mod period;
mod prior_rate;
mod problems;
mod reported;
mod scope;
mod significance;
mod status;
#[cfg(test)]
mod tests;
mod timeline;
mod trends;
mod usage;
mod version_day;

pub use self::assemble::{Report, report};
pub use self::daily::{DailyFigures, points_for};
pub use self::fixes::{FixHistory, FixVerdict, fix_histories};
pub use self::period::Period;
pub use self::problems::{FixedProblem, ReportedProblem, rank_problems};
pub use self::reported::ReportedFinding;
pub use self::scope::ReportScope;
pub use self::status::Status;
pub use self::trends::DayUsage;
pub use self::usage::{AgentUsage, MetricMean, ScoreUsage, TwoPeriods, Usage};
