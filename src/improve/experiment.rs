//! Runs versions on the visible and the held-out tasks, and keeps every execution and warning for the record.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use tracing::{info, warn};

use super::evidence::{EarlyStop, StoreNotes};
use super::exec::{Execution, ExecutionResult, PlannedExecution, Progress, Runner, failed_tasks};
use super::gate::{RunsById, listed};
use super::harness::{COPY_HINT, Harness, HarnessVersion, Task, TestSuite};
use super::options::ImproveOptions;
use super::plan::ExecutionBudget;
use super::traces::TraceReader;

pub struct Experiment<'a> {
    pub options: &'a ImproveOptions,
    pub harness: &'a Harness,
    pub suite: &'a TestSuite,
    pub notes: &'a StoreNotes,
    /// Reads the evidence's store.
    pub traces: &'a TraceReader,
    pub runner: Runner<'a>,
    pub budget: ExecutionBudget,
    pub executions: Vec<Execution>,
    pub warnings: Vec<String>,
}

impl Experiment<'_> {
    /// Runs the baseline on the visible tasks.
    ///
    /// It first tries the first, the last and the middle task, one at a time, until one gives an answer. So a harness
    /// that cannot run at all stops `improve` at once, and a single task that crashes it does not.
    pub fn run_baseline(&mut self, baseline: &HarnessVersion) -> Result<Vec<ExecutionResult>> {
        let tasks = &self.suite.visible.tasks;
        let mut batch = visible_batch(baseline, tasks, self.options.trials);
        let progress = Progress::start("Baseline", batch.len());
        let has_answer =
            |results: &[ExecutionResult]| results.iter().any(|result| result.execution.error.is_none());

        let mut results = Vec::new();
        let mut tried = BTreeSet::new();
        for index in [0, tasks.len() - 1, tasks.len() / 2] {
            if !has_answer(&results) && tried.insert(index) {
                results.extend(self.runner.run(&[batch[index]], &progress)?);
            }
        }
        if !has_answer(&results) {
            let Execution { task_id, error, .. } = &results[0].execution;
            bail!(
                "the baseline cannot run: it failed on every task tried ({}). {COPY_HINT}\nOn task {task_id}, `{}` {}",
                results.len(),
                self.harness.secrets.hide(&self.harness.config.agent_command().join(" ")),
                error.as_deref().unwrap_or_default()
            );
        }

        for index in tried.into_iter().rev() {
            batch.remove(index);
        }
        results.extend(self.runner.run(&batch, &progress)?);
        self.keep(&results);
        self.warn_of_a_check_that_passes_nothing(&results);
        Ok(results)
    }

    /// `label` names the progress bar.
    pub fn run_visible(&mut self, label: &str, version: &HarnessVersion) -> Result<Vec<ExecutionResult>> {
        let batch = visible_batch(version, &self.suite.visible.tasks, self.options.trials);
        self.run(label, &batch)
    }

    /// Runs the baseline once more on these visible tasks.
    pub fn repeat_baseline(&mut self, version: &HarnessVersion, tasks: &[&Task]) -> Result<()> {
        let batch: Vec<_> =
            tasks.iter().map(|task| PlannedExecution { version, task, held_out: false }).collect();
        if !batch.is_empty() {
            self.run("Baseline, again", &batch)?;
        }
        Ok(())
    }

    /// Runs the versions on each held-out task, back to back. They alternate in going first, so that neither gains
    /// from warm caches or from a model that drifts.
    pub fn run_held_out(&mut self, versions: &[&HarnessVersion]) -> Result<Vec<ExecutionResult>> {
        let tasks = &self.suite.gate.holdout.tasks;
        let ids: Vec<&str> = versions.iter().map(|version| version.id.as_str()).collect();
        info!("Running {} on the {} held-out tasks.", ids.join(" and "), tasks.len());
        let mut batch = Vec::new();
        let mut order = versions.to_vec();
        for trial in 0..self.options.trials {
            for task in tasks {
                batch.extend(order.iter().map(|version| PlannedExecution { version, task, held_out: true }));
                order.reverse();
            }
            // With an even number of tasks, the same version would go first in every trial of a task.
            order = versions.to_vec();
            order.rotate_left((trial + 1) % versions.len());
        }
        self.run("Held-out tasks", &batch)
    }

    fn run(&mut self, label: &str, batch: &[PlannedExecution]) -> Result<Vec<ExecutionResult>> {
        let results = self.runner.run(batch, &Progress::start(label, batch.len()))?;
        self.keep(&results);
        Ok(results)
    }

    fn keep(&mut self, results: &[ExecutionResult]) {
        self.executions.extend(results.iter().map(|result| result.execution.clone()));
    }

    /// The runs that the evidence's store holds by now.
    pub fn stored_runs(&self) -> Result<RunsById> {
        Ok(RunsById::new(self.traces.all_runs()?, self.traces.detectors()))
    }

    /// Once a file of the gate or of the tasks has changed, no result can be trusted.
    pub fn tampering(&self) -> Option<EarlyStop> {
        let changed = self.suite.changed_file()?.display();
        Some(EarlyStop::Invalid(format!(
            "The gate or its tasks changed while it ran: {changed} is not what it was."
        )))
    }

    /// A `check` with a bug exits just as one that fails an answer does. So when nothing passes, show what it said.
    fn warn_of_a_check_that_passes_nothing(&mut self, results: &[ExecutionResult]) {
        if results.iter().any(|result| result.execution.passed) {
            return;
        }
        if let Some(reason) = results.iter().find_map(|result| result.check_said.as_ref()) {
            self.warn(format!("The gate's `check` passes none of the baseline's answers. It {reason}"));
        }
    }

    pub fn warn_of_misspelt_tools(&mut self) {
        let called = self.runner.tools_called();
        for tasks in [&self.suite.visible, &self.suite.gate.holdout] {
            tasks.misspelt_tools(&called).into_iter().for_each(|warning| self.warn(warning));
        }
    }

    /// `set` is "visible" or "held-out".
    pub fn warn_of_failed_must_pass(
        &mut self,
        baseline: &HarnessVersion,
        results: &[ExecutionResult],
        set: &str,
    ) {
        let executions = results.iter().map(|result| &result.execution);
        let failed = failed_tasks(
            executions.filter(|execution| execution.must_pass && execution.harness_version == baseline.id),
        );
        if !failed.is_empty() {
            self.warn(format!("The baseline itself fails {set} must_pass tasks: {}.", listed(failed)));
        }
    }

    pub fn warn(&mut self, warning: String) {
        warn!("{warning}");
        self.warnings.push(warning);
    }
}

fn visible_batch<'a>(
    version: &'a HarnessVersion,
    tasks: &'a [Task],
    trials: usize,
) -> Vec<PlannedExecution<'a>> {
    repeated(tasks, trials).map(|task| PlannedExecution { version, task, held_out: false }).collect()
}

/// All the tasks, and then all of them again for each further trial.
fn repeated(tasks: &[Task], trials: usize) -> impl Iterator<Item = &Task> {
    tasks.iter().cycle().take(tasks.len() * trials)
}
