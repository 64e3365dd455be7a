//! What happened, as `record.json` keeps it. The decision follows from this and the stored traces alone.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::improve::exec::Execution;
use crate::improve::gate::{Noise, Performance, RulesEdition, TargetFinding};
use crate::improve::harness::{GateRule, HarnessVersion, Revision, Secrets};
use crate::text::Name;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EvidenceRecord {
    pub setup: Setup,
    /// `None` when nothing ran.
    pub finding: Option<TargetFinding>,
    pub baseline: VersionDescription,
    /// `None` when it was not measured.
    pub noise: Option<Noise>,
    /// The edit that was chosen on the visible tasks.
    pub candidate: Option<VersionDescription>,
    pub attempts: Vec<Attempt>,
    pub executions: Vec<Execution>,
    #[serde(rename = "halt")]
    pub early_stop: Option<EarlyStop>,
    pub warnings: Vec<String>,
    /// `None` under `content = "none"`.
    pub texts: Option<TaskTexts>,
}

/// Of the held-out tasks that changed, without secrets.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TaskTexts {
    /// By the task's id.
    pub inputs: BTreeMap<String, String>,
    /// By the run's id.
    pub answers: BTreeMap<String, String>,
}

/// What was fixed before anything ran.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Setup {
    pub tracemend_version: String,
    #[serde(default)]
    pub rules_edition: RulesEdition,
    pub started: DateTime<Utc>,
    pub revision: Option<Revision>,
    /// A command, or `llm`; `None` for the built-in recipes.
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
    /// `None` when nothing ran.
    pub visible: Option<Performance>,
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
    /// No edit could have been accepted. The text says why, and what it would take.
    CannotDecide(String),
}

impl EvidenceRecord {
    pub fn new(setup: Setup, baseline: VersionDescription) -> Self {
        Self {
            setup,
            finding: None,
            baseline,
            noise: None,
            candidate: None,
            attempts: Vec::new(),
            executions: Vec::new(),
            early_stop: None,
            warnings: Vec::new(),
            texts: None,
        }
    }
}

impl VersionDescription {
    pub fn before_running(version: &HarnessVersion) -> Self {
        Self {
            harness_version: version.id.clone(),
            digest: version.files.digest(),
            models: BTreeSet::new(),
            tool_schemas: None,
            settings: BTreeMap::new(),
            visible: None,
        }
    }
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
    pub fn has_llm_editor(&self) -> bool {
        self.editor.as_deref().is_some_and(|editor| editor.trim() == "llm")
    }

    pub fn runs_an_editor_command(&self) -> bool {
        self.editor.is_some() && !self.has_llm_editor()
    }

    /// The settings with which the evidence's traces are read.
    pub fn config(&self) -> Result<Config> {
        let config: Config =
            toml::from_str(&self.analysis_settings).context("cannot use the recorded settings")?;
        Ok(config.for_executions())
    }
}
