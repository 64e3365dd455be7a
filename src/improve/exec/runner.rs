//! Runs a batch of executions side by side, grades each, and stores the outcomes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use super::capture::TraceCapture;
use super::excerpt::stdout_excerpt;
use super::execution::{Execution, ExecutionResult, PlannedExecution};
use super::executor::{AgentOutput, CommandExecutor, Executor};
use super::grader::{Grader, Grading, graders_for};
use super::process::Supervisor;
use super::progress::Progress;
use super::python::PythonImports;
use crate::improve::confine::Confinement;
use crate::improve::harness::{Gate, Harness, HarnessVersion, Task};

pub struct Runner<'a> {
    harness: &'a Harness,
    supervisor: &'a Supervisor,
    capture: &'a TraceCapture,
    confinement: &'a Confinement,
    imports: PythonImports,
    graders: Vec<Box<dyn Grader + 'a>>,
    workers: usize,
}

impl<'a> Runner<'a> {
    pub fn new(
        harness: &'a Harness,
        gate: &'a Gate,
        supervisor: &'a Supervisor,
        capture: &'a TraceCapture,
        confinement: &'a Confinement,
        workers: usize,
    ) -> Self {
        let imports = PythonImports::find(harness);
        let graders = graders_for(gate, harness, supervisor);
        Self { harness, supervisor, capture, confinement, imports, graders, workers }
    }

    /// Starts the executions in order, and gives their results in that order.
    pub fn run(&self, batch: &[PlannedExecution], progress: &Progress) -> Result<Vec<ExecutionResult>> {
        let next = AtomicUsize::new(0);
        let work = || {
            let done = self.work(batch, &next, progress);
            if done.is_err() {
                // Leave nothing for the other workers to start.
                next.store(batch.len(), Ordering::Relaxed);
            }
            done
        };
        let mut numbered = Vec::new();
        std::thread::scope(|scope| -> Result<()> {
            let workers: Vec<_> = (0..self.workers.min(batch.len())).map(|_| scope.spawn(work)).collect();
            for worker in workers {
                numbered.extend(worker.join().expect("a worker does not panic")?);
            }
            Ok(())
        })?;
        numbered.sort_by_key(|(index, _)| *index);
        let results: Vec<ExecutionResult> = numbered.into_iter().map(|(_, result)| result).collect();
        self.capture.store_outcomes(self.harness, &results)?;
        Ok(results)
    }

    /// One worker. It takes the execution at `next` until none is left, and gives each result with its index.
    fn work(
        &self,
        batch: &[PlannedExecution],
        next: &AtomicUsize,
        progress: &Progress,
    ) -> Result<Vec<(usize, ExecutionResult)>> {
        let mut executors_by_version = HashMap::new();
        let mut results = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(planned) = batch.get(index) else { return Ok(results) };
            let executor = match executors_by_version.entry(&planned.version.id) {
                Entry::Vacant(slot) => slot.insert(self.new_executor(planned.version)?),
                Entry::Occupied(slot) => slot.into_mut(),
            };
            results.push((index, self.execute(planned, executor.as_mut())?));
            progress.advance();
        }
    }

    fn new_executor<'v>(&'v self, version: &'v HarnessVersion) -> Result<Box<dyn Executor + 'v>> {
        let executor = CommandExecutor::new(
            self.harness,
            version,
            &self.imports,
            self.supervisor,
            self.capture,
            self.confinement,
        )?;
        Ok(Box::new(executor))
    }

    fn execute(&self, planned: &PlannedExecution, executor: &mut dyn Executor) -> Result<ExecutionResult> {
        let run_id = new_run_id();
        let output = executor.execute(planned.task, &run_id)?;
        let grading = self.grade(planned.task, &output)?;
        let execution = Execution {
            run_id,
            task_id: planned.task.id.clone(),
            held_out: planned.held_out,
            must_pass: planned.task.must_pass,
            harness_version: planned.version.id.clone(),
            passed: matches!(grading, Grading::Passed),
            duration_ms: output.duration.as_micros() as f64 / 1e3,
            error: output.error,
        };
        Ok(ExecutionResult {
            execution,
            started: output.started,
            output: stdout_excerpt(&output.answer, &self.harness.secrets),
            failure_reason: match grading {
                Grading::Passed => None,
                Grading::Failed { reason } => reason,
            },
        })
    }

    /// An agent that crashed or hung fails ungraded. Otherwise the first grader that fails the answer decides.
    fn grade(&self, task: &Task, output: &AgentOutput) -> Result<Grading> {
        if output.error.is_some() {
            return Ok(Grading::Failed { reason: None });
        }
        for grader in &self.graders {
            let grading = grader.grade(task, &output.answer)?;
            if matches!(grading, Grading::Failed { .. }) {
                return Ok(grading);
            }
        }
        Ok(Grading::Passed)
    }
}

/// Random, so that no agent can guess another execution's id and add spans to its run. Letters only, so that a
/// privacy mask for long numbers cannot hit it.
fn new_run_id() -> String {
    (0..20).map(|_| rand::random_range('a'..='z')).collect()
}
