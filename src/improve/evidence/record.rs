//! What happened, as `record.json` keeps it. The decision follows from this and the stored traces alone.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::improve::exec::Execution;
use crate::improve::gate::{Performance, TargetFinding};
use crate::improve::harness::{GateRule, Revision, Secrets};
use crate::text::Name;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EvidenceRecord {
    pub setup: Setup,
    pub finding: TargetFinding,
    pub baseline: VersionDescription,
    /// The edit that was chosen on the visible tasks.
    pub candidate: Option<VersionDescription>,
    pub attempts: Vec<Attempt>,
    pub executions: Vec<Execution>,
    #[serde(rename = "halt")]
    pub early_stop: Option<EarlyStop>,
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
    /// The editor and the agent were kept from the gate and from the user's files.
    #[serde(default)]
    pub confined: bool,
    pub mode: SearchMode,
    /// How many edits were asked for.
    pub k: usize,
    /// How often each version ran each task.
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
pub enum SearchMode {
    /// Each edit starts from the baseline
    #[default]
    Parallel,
    /// Each edit starts from the best one so far
    Sequential,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateUsed {
    pub digest: String,
    pub rule: GateRule,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TasksUsed {
    pub digest: String,
    pub count: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct VersionDescription {
    pub harness_version: String,
    pub digest: String,
    pub models: BTreeSet<Name>,
    /// As the traces give them; `None` when they do not.
    pub tool_schemas: Option<Vec<serde_json::Value>>,
    /// The retrieval and timeout surfaces and the settings beside them, as written.
    pub settings: BTreeMap<String, String>,
    pub visible: Performance,
}

/// One call of the editor. It holds nothing about the held-out tasks, since later briefs carry it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub number: usize,
    pub summary: String,
    pub status: AttemptStatus,
    /// How it went, in words.
    pub result: String,
    pub harness_version: Option<String>,
    pub visible: Option<Performance>,
    /// The difference from the baseline, even where the edit started from an earlier one.
    pub patch: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptStatus {
    Chosen,
    Helped,
    DidNotHelp,
    /// The editor crashed, hung, or left something that no patch can carry.
    Failed,
    Invalid,
}

/// Why the work ended before the gate could judge.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EarlyStop {
    /// The editor broke the rules, or the gate changed. The text says how.
    Invalid(String),
    /// The gate's `max_executions` left too few to go on.
    OutOfExecutions,
}

impl Attempt {
    /// For a note or a brief. The evidence keeps the patch itself, which must still apply.
    pub fn without_secrets(&self, secrets: &Secrets) -> Self {
        Self {
            summary: secrets.hide(&self.summary),
            result: secrets.hide(&self.result),
            patch: secrets.hide(&self.patch),
            ..self.clone()
        }
    }
}

impl Setup {
    /// The settings with which the evidence's traces are read.
    pub fn config(&self) -> Result<Config> {
        let config: Config =
            toml::from_str(&self.analysis_settings).context("cannot use the recorded settings")?;
        Ok(config.for_executions())
    }
}
