//! What alerts watch for, and which of it is news.
//!
//! ```text
//! tables ── read ──▶ each agent's recent runs ── findings, versions, silence ──▶ events ──▶ ledger
//!        └─ share ─▶ the runs that match a query ───────────────────────────────────────▶
//! ```
//!
//! Each look works its events out afresh from the recent runs, so late spans, new scores and deletions need no care.
//! The ledger remembers which events are known, and what became of their messages.

mod event;
mod findings;
mod ledger;
mod measures;
mod outbox;
mod read;
mod runs;
mod series;
mod share;
mod silence;
#[cfg(test)]
mod simulation;
#[cfg(test)]
mod tests;
mod versions;

pub use self::event::{Count, Event, Facts, Worsening, agent_topic, tool_topic, version_topic};
pub use self::findings::{new_findings, regressions};
pub use self::ledger::{Delivery, Entry, Ledger};
pub use self::measures::read_measures;
pub use self::outbox::Attempt;
pub use self::read::{columns_to_watch, oldest_to_read, read_agents};
pub use self::runs::{AgentRuns, EarlierToolRuns};
pub use self::share::{columns_to_match, matching_share};
pub use self::silence::silence;
pub use self::versions::worse_versions;
