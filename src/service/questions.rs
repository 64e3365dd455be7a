//! What can be asked. A question that needs nothing but a [`Filter`] has no type of its own.

use chrono::{DateTime, Utc};

use crate::analysis::report::Period;
use crate::analysis::runs::RunCursor;
use crate::query::{Filter, Marks};

pub struct FindingsQuestion {
    pub filter: Filter,
    /// Only findings seen in this many runs or more.
    pub min_runs: u64,
    /// Only this many, the costliest.
    pub limit: Option<usize>,
    /// With more runs than this, answer from the daily sums alone: no concentrations, users or `among_callers`.
    pub examine_up_to_runs: Option<u64>,
}

pub struct FindingQuestion {
    pub filter: Filter,
    /// A finding's id or an unambiguous start of it; or a kind, for its costliest finding.
    pub id_or_kind: String,
}

#[derive(Default)]
pub struct RunsQuestion {
    pub filter: Filter,
    /// Only runs with a hit of this kind, or of the finding whose id starts with this.
    pub finding: Option<String>,
    pub task_id: Option<String>,
    /// Only runs that failed their check or, with no check, have a hit of class failure.
    pub only_failed: bool,
    pub order: RunOrder,
    /// Skip this many of the newest or riskiest runs.
    pub offset: usize,
    /// In order of time, also skip this run and all newer ones.
    pub after: Option<RunCursor>,
    /// Only this many, the newest or riskiest.
    pub limit: Option<usize>,
    /// Give each run a `short_id`. That costs a look at the id of every run that matches.
    pub with_short_ids: bool,
    /// Give each run the start of its request. That reads the content of the runs on the page.
    pub with_requests: bool,
    /// With the requests, also give the words that these find.
    pub marks: Marks,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum RunOrder {
    /// By their start.
    #[default]
    Time,
    /// The riskiest first. That reads the spans of all runs that match, and of those to learn from.
    Risk,
}

#[derive(Default)]
pub struct RunQuestion {
    /// A run id, one of its trace ids, or an unambiguous start of its id.
    pub id: String,
    /// It is an error if the run does not pass this.
    pub filter: Filter,
    /// Sets `is_asked_for` on the hits of this kind, or of the finding whose id starts with this.
    pub finding: Option<String>,
    /// Cut each text to this many characters.
    pub max_chars: Option<usize>,
    /// Leave out the steps before this position.
    pub first_step: Option<usize>,
    pub max_steps: Option<usize>,
    /// Also give what was asked and answered in each run of its conversation. `id` may then be the conversation's.
    pub with_conversation: bool,
    /// Give those runs their steps too, with so many characters of each argument and result.
    pub max_step_chars: Option<usize>,
}

pub struct CompareQuestion {
    /// Its version is ignored when versions are compared.
    pub filter: Filter,
    /// The field whose two values these are; by default the version.
    pub by: Option<String>,
    pub baseline: String,
    pub candidate: String,
    /// Also give the difference in the instructions and the tool schemas. That reads the content of a few runs.
    pub with_diffs: bool,
}

pub struct StatsQuestion {
    pub filter: Filter,
    /// The names of fields, with commas between them. With none, all runs are one group.
    pub by: String,
    /// Only this many groups, the first.
    pub limit: Option<usize>,
}

/// One task under two versions.
pub struct TaskQuestion {
    pub versions: CompareQuestion,
    pub task_id: String,
    /// The ids of the two runs to show. Without one, the service chooses a trial of that version.
    pub baseline_run: Option<String>,
    pub candidate_run: Option<String>,
}

pub struct ReportQuestion {
    /// Its times are ignored.
    pub filter: Filter,
    pub period: Period,
    /// Only findings that have been seen in this many runs or more, at any time.
    pub min_runs: u64,
}

pub struct DoctorQuestion {
    pub filter: Filter,
    /// Also read every stored file through, and say which are damaged.
    pub check_files: bool,
}

pub struct PruneQuestion {
    /// The runs that ended before this go.
    pub before: DateTime<Utc>,
    /// Only count them.
    pub dry_run: bool,
}
