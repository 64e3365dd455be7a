//! The evidence folder: what it holds, how it is sealed, and how it is checked.

mod checksums;
mod decision;
mod describe;
mod folder;
mod layout;
mod notes;
mod quotes;
mod record;
mod verify;

pub use self::decision::{Decision, GateOutcome};
pub use self::describe::describe_version;
pub use self::folder::{Evidence, EvidenceFolder, RenderFiles, copy_store};
pub use self::layout::{DECISION, DEMO_HARNESS, METRICS, PATCH, REPORT};
pub use self::notes::StoreNotes;
pub use self::quotes::quote_tasks;
pub use self::record::{
    Attempt, AttemptStatus, EarlyStop, EvidenceRecord, GateUsed, SearchMode, Setup, TasksUsed,
    VersionDescription,
};
pub use self::verify::{Verification, verify};
