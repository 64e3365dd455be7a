//! Measures a candidate against the baseline: on the visible tasks to choose an edit, and on the held-out tasks to
//! accept it. It does no I/O.
//!
//! | file | its job |
//! | --- | --- |
//! | `runs`, `sample` | join executions with their traces, and pair two versions task by task |
//! | `target`, `occurrences` | the finding to mend, and how it is counted |
//! | `noise`, `sizes` | how much the baseline varies, and how many tasks and trials that takes |
//! | `terms` | the finding, the rule and the noise, together |
//! | `visible` | which edits helped, and which helped most |
//! | `held_out`, `conditions` | the comparison, and what it must show |
//! | `cost`, `harm`, `coverage` | the longer conditions |
//! | `changed_tasks` | the tasks on which the versions differ |

mod changed_tasks;
mod conditions;
mod cost;
mod coverage;
mod harm;
mod held_out;
mod noise;
mod occurrences;
mod phrases;
mod runs;
mod sample;
#[cfg(test)]
mod simulation;
mod sizes;
mod status;
mod target;
mod terms;
mod visible;

pub use self::changed_tasks::{ChangedTask, TaskTrials, changed_tasks};
pub use self::conditions::{Condition, judge_conditions};
pub use self::coverage::trace_gap;
pub use self::harm::{Certainty, Harm, blind_rules};
pub use self::held_out::{HeldOutRuns, RulesEdition};
pub use self::noise::Noise;
pub use self::occurrences::{FindingByTask, OccurrenceCounter, Performance};
pub use self::phrases::{listed, percent, points};
pub use self::runs::{RunsById, is_traced};
pub use self::sizes::{Sizes, looks_too_small, out_of_reach};
pub use self::status::ConditionStatus;
pub use self::target::{TargetFinding, tool_of};
pub use self::terms::GateTerms;
pub use self::visible::{Assessment, VisibleRuns};
