//! Questions across runs, as polars queries over the tables: findings, comparisons, the report, `doctor` and metrics.
//!
//! polars does the filtering, joining and grouping. The statistics and a finding's lifecycle are plain code that it
//! feeds. Nothing here reads a file or the clock.

pub mod alerts;
pub mod alignment;
pub mod compare;
pub mod concentration;
pub mod cost;
pub mod doctor;
pub mod findings;
pub mod groups;
pub mod metrics;
pub mod releases;
pub mod report;
pub mod risk;
pub mod runs;
pub mod versions;
