//! What a run's rows gain from beyond its own spans. It is added whenever runs are read, so no part is written again
//! when it changes.
//!
//! | in this order | adds | from |
//! | --- | --- | --- |
//! | `scores` | the scores that stand, and the outcome that they give | posted scores, `[scores]` |
//! | `norms` | the hits that need the outcome, or the agent's norms | a sample of the agent's runs |
//! | `follow_ups` | takes away the hits that an earlier run clears | the conversation's earlier runs |
//! | `task_hits` | the hits of runs that act unlike their task's other runs | all runs of the task |
//! | `rules` | the hits of `where` rules | `[[rule]]` |

mod earlier_actions;
mod follow_ups;
mod norms;
mod rules;
mod run_context;
mod scores;
mod task_hits;

pub use self::earlier_actions::find_cleared_actions;
pub use self::follow_ups::{FollowUp, FollowUpRow, FollowUps, find_follow_ups};
pub use self::norms::{AgentNorms, NORM_COLUMNS};
pub use self::rules::apply_queries;
pub use self::run_context::RunContext;
pub use self::scores::{PostedScores, SCORE_TARGET_COLUMNS};
pub use self::task_hits::{TaskHitRow, TaskHits};
