//! Two harness versions side by side, or two values of any other field.
//!
//! `design` picks the runs and their independent units. `measure` says what is read off each run, `estimate` tests each
//! measure, `missing` bounds what the gaps could hide, and `verdict` decides. `tasks`, `tools`, `findings`, `system`
//! and `texts` show where the versions differ. Wherever two things come as an array, the baseline's is first.

mod comparison;
mod design;
mod estimate;
mod findings;
mod measure;
mod missing;
mod scores;
mod system;
mod tasks;
#[cfg(test)]
mod tests;
mod texts;
mod tools;
mod verdict;

pub use self::comparison::{
    CompareSettings, Comparison, DOCTOR_ADVICE, Side, columns_to_compare, compare, compare_figure,
    compare_runs,
};
pub use self::design::Design;
pub use self::estimate::LATENCY_QUANTILES;
pub use self::findings::{FindingChange, SideFindings};
pub use self::measure::{Measure, MeasureInputs};
pub use self::scores::SCORE_PREFIX;
pub use self::system::Change;
pub use self::texts::{DIFF_TIME, TextDiff, TypicalRun};
pub use self::tools::ToolFigures;
pub use self::verdict::{MetricChange, Verdict};
