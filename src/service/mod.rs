//! Questions to answers: the one front that commands, the page, the JSON API, gRPC and MCP go through.
//!
//! A caller turns its arguments into a question, asks a [`Service`], and shows the answer in its own format. An answer's
//! serialised form is the JSON that users' scripts read, so a field may be added, but not renamed or removed.
//!
//! `questions` and `answers` define the types. Each family of questions has a file that answers it with `tables` and
//! `analysis`. Lists of runs are paged here, so that no caller holds all runs.

mod alert_ledger;
mod alert_names;
mod alert_watch;
mod alerts;
mod answers;
mod arrivals;
mod cancellation;
mod compare;
mod conversation;
mod delete;
mod diffs;
mod doctor;
mod error;
mod explain;
mod findings;
mod fixes;
mod front;
mod histograms;
mod maintenance;
mod metrics;
mod notes;
mod problems;
mod questions;
mod ranking;
mod reconcile;
mod release_summary;
mod releases;
mod report;
mod requests;
mod risk;
mod risk_reasons;
mod risk_summary;
mod run_detail;
mod run_texts;
mod runs;
mod search_box;
mod selected_runs;
mod selector;
pub mod sentences;
mod stats;
mod steps;
mod task;
mod versions;
pub mod wording;

pub use self::alert_watch::AlertWatch;
pub use self::answers::alerts::{
    AlertEvent, AlertList, AlertMessage, AlertStatus, Happening, NamedFinding, NotedEvent,
};
pub use self::answers::doctor::{AgentDiagnosis, DetectorCoverage, Diagnosis, TraceGap};
pub use self::answers::explain::{Explanation, ExplanationList};
pub use self::answers::findings::{FindingDetail, FindingList};
pub use self::answers::fix::{Fix, FixStatus};
pub use self::answers::refusal::RefusalNotice;
pub use self::answers::risk::RiskModel;
pub use self::answers::run_detail::{Conversation, Exchange, RunDetail, RunHit, RunScore, RunSpan, RunStep};
pub use self::answers::runs::{Neighbours, RunList, RunRow, TextMatch};
pub use self::answers::search_box::{Arrivals, Identified};
pub use self::answers::stats::{Stats, StatsGroup};
pub use self::answers::task::{RunPair, TaskComparison, Trial};
pub use self::answers::versions::{VersionChange, VersionList};
pub use self::cancellation::Cancellation;
pub use self::error::QuestionError;
pub use self::explain::{explain_kind, explain_kinds};
pub use self::front::Service;
pub use self::questions::{
    CompareQuestion, DoctorQuestion, FindingQuestion, FindingsQuestion, PruneQuestion, ReportQuestion,
    RunOrder, RunQuestion, RunsQuestion, StatsQuestion, TaskQuestion,
};
pub use self::ranking::Ranking;
pub use self::run_texts::{ConversationRuns, RunWithText, ScoredRun};
pub use crate::analysis::alerts::Attempt;
pub use crate::analysis::compare::Comparison;
pub use crate::analysis::cost::CostBasis;
pub use crate::analysis::findings::MIN_RUNS;
pub use crate::analysis::report::{Period, Report};
pub use crate::analysis::runs::RunCursor;
pub use crate::retention::Pruned;
pub use crate::tables::{ExportOptions, Shard};
