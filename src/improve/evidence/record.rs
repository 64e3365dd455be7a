//! What happened, as `record.json` keeps it. The decision follows from this and the stored traces alone.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::improve::git::Revision;
use crate::improve::harness::{Rule, Secrets};
use crate::text::Name;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub setup: Setup,
    pub finding: Target,
    pub baseline: Version,
    /// The edit that was chosen on the visible tasks.
    pub candidate: Option<Version>,
    pub attempts: Vec<Attempt>,
    pub executions: Vec<Execution>,
    pub halt: Option<Halt>,
    pub warnings: Vec<String>,
}

/// What was fixed before anything ran.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    pub tracemend_version: String,
    pub started: DateTime<Utc>,
    pub revision: Option<Revision>,
    /// `None` for the built-in recipes.
    pub editor: Option<String>,
    pub mode: Mode,
    pub k: usize,
    pub trials: usize,
    pub gate: GateUsed,
    pub visible_tasks: TasksUsed,
    pub holdout_tasks: TasksUsed,
    /// How often these held-out tasks had decided before.
    pub holdout_earlier_uses: usize,
    /// The tables of `tracemend.toml` that bear on how traces are read.
    pub analysis_settings: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Each edit starts from the baseline
    #[default]
    Parallel,
    /// Each edit starts from the best one so far
    Sequential,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateUsed {
    pub digest: String,
    pub rule: Rule,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TasksUsed {
    pub digest: String,
    pub count: usize,
}

/// The finding to mend, as the baseline showed it on the visible tasks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Target {
    pub id: Name,
    pub kind: Name,
    pub agent: Name,
    pub subject: Option<Name>,
    pub runs: u64,
    pub eligible_runs: u64,
    pub occurrences: u64,
    pub description: String,
    pub suggested_edit: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Version {
    pub harness_version: String,
    pub digest: String,
    pub models: BTreeSet<Name>,
    /// As the traces give them; `None` when they do not.
    pub tool_schemas: Option<Vec<serde_json::Value>>,
    /// The retrieval and timeout surfaces and the settings beside them, as written.
    pub settings: BTreeMap<String, String>,
    pub visible: Score,
}

/// How a version did on the visible tasks.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub pass_rate: f64,
    pub occurrences_per_run: f64,
}

/// One call of the editor. It holds nothing about the held-out tasks, since later briefs carry it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub number: usize,
    pub summary: String,
    pub status: Status,
    /// How it went, in words.
    pub result: String,
    pub harness_version: Option<String>,
    pub visible: Option<Score>,
    /// Against the baseline.
    pub patch: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Chosen,
    Helped,
    DidNotHelp,
    /// The editor crashed, hung, or left something that no patch can carry.
    Failed,
    Invalid,
}

/// One run of the agent on one task, as the runner saw it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Execution {
    pub run_id: String,
    pub task_id: String,
    pub held_out: bool,
    pub must_pass: bool,
    pub harness_version: String,
    pub passed: bool,
    pub duration_ms: f64,
    /// Why it crashed, with the end of its standard error; `None` when it gave an answer, right or wrong.
    pub error: Option<String>,
}

/// Why the work ended before the gate could judge.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Invalid(String),
    OutOfExecutions,
}

impl Attempt {
    /// For a note or a brief. The evidence keeps the patch itself, which must still apply.
    pub fn without_secrets(&self, secrets: &Secrets) -> Self {
        let [summary, result, patch] =
            [&self.summary, &self.result, &self.patch].map(|text| secrets.hide(text));
        Self { summary, result, patch, ..self.clone() }
    }
}

impl Target {
    /// `call-loop (search)`
    pub fn label(&self) -> String {
        self.subject.as_ref().map_or(self.kind.to_string(), |subject| format!("{} ({subject})", self.kind))
    }
}
