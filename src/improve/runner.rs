//! Runs versions of a harness on tasks, and keeps its own record of how each execution went.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use anyhow::{Result, bail};

use super::evidence::Execution;
use super::harness::{Check, Gate, Harness, Snapshot, Task};
use super::process::{Fault, Finished, Supervisor, tail};
use super::progress::Progress;
use super::python::Imports;
use super::telemetry::Telemetry;
use super::workspace::Workspace;

/// How much of an answer a brief shows.
const KEPT_OUTPUT_BYTES: usize = 4000;
const KEPT_ERROR_BYTES: usize = 1500;

pub struct Runner<'a> {
    pub harness: &'a Harness,
    pub gate: &'a Gate,
    pub supervisor: &'a Supervisor,
    pub telemetry: &'a Telemetry,
    pub imports: Imports,
    pub jobs: usize,
}

/// A snapshot with its version, which is dear to work out.
#[derive(Clone)]
pub struct Contender {
    pub files: Snapshot,
    pub version: String,
}

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub contender: &'a Contender,
    pub task: &'a Task,
    pub held_out: bool,
}

#[derive(Clone)]
pub struct Answer {
    pub execution: Execution,
    pub started: SystemTime,
    /// Without secrets. It goes into briefs, and not into the evidence.
    pub output: String,
    /// How the gate's `check` turned it down.
    pub objection: Option<String>,
}

impl Contender {
    pub fn new(files: Snapshot) -> Self {
        Self { version: files.version(), files }
    }
}

impl Runner<'_> {
    /// Starts the jobs in order, and gives their answers in that order.
    pub fn run(&self, jobs: &[Job], progress: &Progress) -> Result<Vec<Answer>> {
        let next = AtomicUsize::new(0);
        let work =
            || self.work(jobs, &next, progress).inspect_err(|_| next.store(jobs.len(), Ordering::Relaxed));
        let shares: Vec<_> = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..self.jobs.min(jobs.len())).map(|_| scope.spawn(work)).collect();
            workers.into_iter().map(|worker| worker.join().expect("a worker does not panic")).collect()
        });
        let mut answers = shares.into_iter().collect::<Result<Vec<_>>>()?.concat();
        answers.sort_by_key(|(at, _)| *at);
        let answers: Vec<Answer> = answers.into_iter().map(|(_, answer)| answer).collect();
        self.telemetry.record(self.harness, &answers)?;
        Ok(answers)
    }

    fn work(&self, jobs: &[Job], next: &AtomicUsize, progress: &Progress) -> Result<Vec<(usize, Answer)>> {
        let mut workspaces = HashMap::new();
        let mut answers = Vec::new();
        loop {
            let at = next.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(at) else { return Ok(answers) };
            let workspace = match workspaces.entry(&job.contender.version) {
                Entry::Vacant(slot) => {
                    slot.insert(Workspace::new(self.harness, &job.contender.files, &self.imports)?)
                }
                Entry::Occupied(used) => {
                    let workspace = used.into_mut();
                    workspace.reset()?;
                    workspace
                }
            };
            answers.push((at, self.execute(job, workspace.command())?));
            progress.advance();
        }
    }

    fn execute(&self, job: &Job, mut command: Command) -> Result<Answer> {
        // Random, so that no agent can add spans to another execution's run; letters, so that no mask for numbers hits it.
        let run_id: String = (0..20).map(|_| rand::random_range('a'..='z')).collect();
        self.telemetry.direct(&mut command, &job.contender.version, &run_id, &job.task.id);
        let started = SystemTime::now();
        let finished = self.supervisor.run(command, job.task.input.as_bytes(), self.harness.timeout)?;
        let error = failure(self.harness, &finished);
        let fits = error.is_none() && job.task.accepts(&finished.stdout);
        let objection = if fits { self.objection(job.task, &finished.stdout)? } else { None };
        let execution = Execution {
            run_id,
            task_id: job.task.id.clone(),
            held_out: job.held_out,
            must_pass: job.task.must_pass,
            harness_version: job.contender.version.clone(),
            passed: fits && objection.is_none(),
            duration_ms: finished.duration.as_micros() as f64 / 1e3,
            error,
        };
        Ok(Answer {
            execution,
            started,
            output: ending(self.harness, &finished.stdout, KEPT_OUTPUT_BYTES),
            objection,
        })
    }

    /// Asks the gate's `check` command, if it has one.
    fn objection(&self, task: &Task, output: &str) -> Result<Option<String>> {
        let words = self.gate.rule.check.as_ref().map(Check::command).unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else { return Ok(None) };
        let folder = self.gate.folder();
        let mut command =
            Command::new(if program.contains('/') { folder.join(program) } else { program.into() });
        command.args(arguments).current_dir(folder).env("PYTHONDONTWRITEBYTECODE", "1");
        let mut input: serde_json::Value = serde_json::from_str(&task.line)?;
        input["output"] = output.trim().into();
        let finished = self.supervisor.run(command, input.to_string().as_bytes(), self.harness.timeout)?;
        if matches!(finished.fault, Some(Fault::NotStarted(_) | Fault::Exit(126 | 127))) {
            let why = failure(self.harness, &finished).unwrap_or_default();
            bail!("the gate's `check` command, run in {}, {why}", folder.display());
        }
        Ok(failure(self.harness, &finished))
    }
}

/// What went wrong with a command, and its last words.
pub fn failure(harness: &Harness, finished: &Finished) -> Option<String> {
    let fault = finished.fault.as_ref()?;
    let words = ending(harness, &finished.stderr, KEPT_ERROR_BYTES);
    Some(if words.is_empty() { fault.to_string() } else { format!("{fault}\n{words}") })
}

/// The end of an output. Secrets go before it is cut to size, so that no half of one stays.
pub fn ending(harness: &Harness, text: &str, bytes: usize) -> String {
    tail(harness.secrets.hide(tail(text, 64 << 10)).trim(), bytes).to_owned()
}
