//! Asking a chat model one yes-or-no question about each run, and storing its answers as scores.
//!
//! ```text
//! runs ── plan ──▶ those with no answer yet ── case, prompt ──▶ the model ── verdict ──▶ a score, at once
//!                                                 masked, cut    within the budget          │
//!                                                                      people's scores ── figures
//! ```
//!
//! The scores are the only state. So a command that is stopped in any way goes on where it was, and deleting a run
//! leaves nothing of it here.

mod answers;
mod asking;
mod budget;
mod case;
mod cut;
mod figures;
mod judging;
mod progress;
mod prompt;
mod question;
mod reader;
mod report;
mod verdict;

pub use self::budget::Limits;
pub use self::judging::{JudgeOptions, Judging};
pub use self::report::{Agreement, Asked, Figures, JudgeReport, Plan, Skip, Stop};
