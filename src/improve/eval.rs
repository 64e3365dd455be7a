//! `tracemend eval`: runs the harness as it is on its visible tasks, into the user's store.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Serialize;
use tracing::{info, warn};

use super::confine::{CANNOT_START, Confinement, ConfinementRequest};
use super::exec::{
    Execution, ExecutionResult, PlannedExecution, Progress, Runner, StartCollector, Supervisor, Surroundings,
    TraceCapture, failed_tasks,
};
use super::harness::{COPY_HINT, Harness, HarnessVersion, TaskSet, TestSuite};
use super::traces::TraceReader;
use crate::config::{Config, Content};
use crate::store::Store;

pub struct EvalOptions {
    /// The harness's folder.
    pub folder: Option<PathBuf>,
    /// The `tracemend.toml` that `--config` names.
    pub settings: Option<PathBuf>,
    /// What `--store` names.
    pub store: String,
    /// In place of the setting's.
    pub content: Option<Content>,
    /// In place of the start of the files' digest.
    pub harness_version: Option<String>,
    pub jobs: usize,
    pub trials: usize,
    pub unconfined: bool,
}

#[derive(Serialize)]
pub struct Evaluation {
    pub harness_version: String,
    pub tasks: usize,
    /// The tasks that passed in every trial.
    pub passed: usize,
    pub trials: usize,
    /// Every execution that did not pass.
    pub failures: Vec<Execution>,
}

impl Evaluation {
    pub fn failed_must_pass_tasks(&self) -> BTreeSet<&str> {
        failed_tasks(self.failures.iter().filter(|failure| failure.must_pass))
    }
}

/// `open_store` is called only once all that the user wrote is known to be usable.
pub fn eval(
    options: &EvalOptions,
    open_store: impl FnOnce(&Config) -> Result<Store>,
    start_collector: StartCollector,
) -> Result<Evaluation> {
    let (root, mut config) = Harness::find(options.folder.as_deref(), options.settings.as_deref())?;
    config.check_runnable()?;
    config.privacy.content = options.content.unwrap_or(config.privacy.content);
    let (tasks, suite) = read_tasks(&root, &config)?;
    let harness = Harness::read(root, config, suite.as_ref())?;
    let mut version = HarnessVersion::new(harness.baseline.clone());
    if let Some(name) = &options.harness_version {
        ensure!(!name.trim().is_empty(), "--harness-version is empty; give a name, or leave it out");
        version.id = name.trim().into();
    }

    let supervisor = Supervisor::start()?;
    let store = open_store(&harness.config)?;
    let confinement = Confinement::prepare(&ConfinementRequest {
        harness: &harness,
        suite: suite.as_ref(),
        store: Some(&options.store),
        evidence: None,
        runs_an_editor: false,
        unconfined: options.unconfined,
    })?;
    let traces = TraceReader::new(&store, harness.config.clone())?;
    let capture = TraceCapture::start(&store, &harness, start_collector)?;
    let surroundings = Surroundings {
        harness: &harness,
        supervisor: &supervisor,
        capture: &capture,
        confinement: &confinement,
    };

    let repeated = tasks.tasks.iter().cycle().take(tasks.tasks.len() * options.trials);
    let batch =
        Vec::from_iter(repeated.map(|task| PlannedExecution { version: &version, task, held_out: false }));
    info!("Running version {}. The agent's tools will really run.", version.id);
    let runner = Runner::new(surroundings, suite.as_ref().map(|suite| &suite.gate), &traces, options.jobs);
    let results = runner.run(&batch, &Progress::start("Tasks", batch.len()));
    let tools_called = runner.tools_called();
    drop(runner);
    // The capture is stopped even when the runner failed, and the runner's error is the one to report.
    let stopped = capture.stop();
    let failures: Vec<Execution> =
        results?.into_iter().filter(|result| !result.execution.passed).map(with_all_the_check_said).collect();
    stopped?;
    if failures.iter().filter(|failure| failure.error.is_some()).count() == batch.len() {
        explain_that_nothing_ran(&harness, &failures[0])?;
    }
    for warning in tasks.misspelt_tools(&tools_called) {
        warn!("{warning}");
    }

    Ok(Evaluation {
        harness_version: version.id,
        tasks: tasks.tasks.len(),
        passed: tasks.tasks.len() - failed_tasks(&failures).len(),
        trials: options.trials,
        failures,
    })
}

/// `improve` keeps that from editors, and here there is none.
fn with_all_the_check_said(result: ExecutionResult) -> Execution {
    let said = result.check_said.map(|said| format!("the gate's `check` {said}"));
    Execution { failure_reason: said.or(result.execution.failure_reason), ..result.execution }
}

/// An agent that crashes on every task has failed them. One whose program is not there has not been tested.
fn explain_that_nothing_ran(harness: &Harness, first: &Execution) -> Result<()> {
    let error = first.error.as_deref().unwrap_or_default();
    let command = harness.secrets.hide(&harness.config.agent_command().join(" "));
    ensure!(!error.starts_with(CANNOT_START), "`{command}` {error}. {COPY_HINT}");
    warn!("The agent answered no task. Is a file missing? {COPY_HINT}");
    Ok(())
}

/// A gate is not needed. Where there is one, its `check` grades the answers, and the agent is kept from it.
fn read_tasks(root: &Path, config: &Config) -> Result<(TaskSet, Option<TestSuite>)> {
    if config.gate.is_some() {
        let suite = TestSuite::read(root, config)?;
        return Ok((suite.visible.clone(), Some(suite)));
    }
    let tasks = TestSuite::read_visible(root, config, false)?;
    Ok((tasks, None))
}
