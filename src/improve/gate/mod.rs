//! Measures a candidate against the baseline: on the visible tasks to choose an edit, and on the held-out tasks to
//! accept it. It does no I/O.

mod conditions;
mod held_out;
mod occurrences;
mod phrases;
mod runs;
mod target;
mod visible;

pub use self::conditions::{Condition, ConditionStatus, judge_conditions};
pub use self::held_out::HeldOutRuns;
pub use self::occurrences::{FindingByTask, OccurrenceCounter, Performance};
pub use self::phrases::{listed, percent};
pub use self::runs::{RunsById, is_traced};
pub use self::target::{TargetFinding, tool_of};
pub use self::visible::VisibleRuns;
