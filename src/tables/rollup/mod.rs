//! Runs added up by day, agent and version. Findings, versions, the report and metrics start from these few rows, so
//! they take no longer in a large store than in a small one.

mod from_runs;
mod grouping;
mod history;
mod nested;
mod schema;
mod shared_steps;
mod sums;

pub use self::from_runs::{columns_to_roll_up, interval_of, roll_up, roll_up_summaries, whole_parts};
pub use self::grouping::Rollup;
pub use self::history::History;
pub use self::nested::Nested;
pub use self::schema::{CauseChain, EXAMPLES, RollupTables};
pub use self::sums::{
    AgentKey, DURATION_BOUNDS_MS, DayKey, ExampleRun, FindingKey, FindingSums, KindSums, KnownSum, RunCounts,
    RunSums, ScoreSums, VersionKey,
};
