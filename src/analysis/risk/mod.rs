//! Risk: how likely a run is to have failed, learned from the runs that have an outcome. It orders a list, and nothing
//! else reads it.
//!
//! | file | its job |
//! | --- | --- |
//! | `known_runs` | what the tables say of each run, less all that could give its outcome away |
//! | `plan` | which agents share a model, and which runs must be read for it |
//! | `task_runs` | how a run differs from the other runs of its task |
//! | `traits` | what the model sees of a run |
//! | `logistic` | fits the weights |
//! | `model` | one fit for each fold, and a run's risk from them |
//! | `validation` | whether the risks are worth giving |
//! | `reasons` | the traits that raise a run's risk most |
//! | `learn` | puts these together |

mod known_runs;
mod learn;
mod logistic;
mod model;
mod plan;
mod reasons;
mod task_runs;
#[cfg(test)]
mod tests;
mod traits;
mod validation;

pub use self::known_runs::{FEWEST_OF_EACH_OUTCOME, FEWEST_UNITS_OF_EACH_OUTCOME, KnownRun, Outcomes};
pub use self::learn::{Assessment, Risks, Standing};
pub use self::plan::{FEWEST_OUTCOMES_TO_SHARE, Plan};
pub use self::reasons::Reason;
pub use self::task_runs::{Comparison, Difference, View};
pub use self::traits::{Size, Trait};
pub use self::validation::{Validation, Verdict};
