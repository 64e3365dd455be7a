//! How a task gets to the agent, and its answer back.

use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::capture::TraceCapture;
use super::excerpt::describe_failure;
use super::process::Supervisor;
use super::python::PythonImports;
use super::workspace::Workspace;
use crate::improve::confine::Confinement;
use crate::improve::harness::{Harness, HarnessVersion, Task};

/// Puts tasks to one version of the agent, one after another. Each of the runner's workers has its own.
pub trait Executor {
    /// The agent's traces must carry `run_id`. An agent that crashes or hangs gives an [`AgentOutput`] with an
    /// `error`; an `Err` stops `improve`.
    fn execute(&mut self, task: &Task, run_id: &str) -> Result<AgentOutput>;
}

pub struct AgentOutput {
    /// Whole, and with any secrets still in it.
    pub answer: String,
    /// How it crashed or hung, without secrets.
    pub error: Option<String>,
    pub started: SystemTime,
    pub duration: Duration,
}

/// Starts the harness's `run` command once for each task, with the input on its standard input.
pub struct CommandExecutor<'a> {
    harness: &'a Harness,
    version_id: &'a str,
    supervisor: &'a Supervisor,
    capture: &'a TraceCapture,
    workspace: Workspace<'a>,
    workspace_is_used: bool,
}

impl<'a> CommandExecutor<'a> {
    pub fn new(
        harness: &'a Harness,
        version: &'a HarnessVersion,
        imports: &PythonImports,
        supervisor: &'a Supervisor,
        capture: &'a TraceCapture,
        confinement: &'a Confinement,
    ) -> Result<Self> {
        let workspace = Workspace::new(harness, &version.files, imports, confinement)?;
        Ok(Self {
            harness,
            version_id: &version.id,
            supervisor,
            capture,
            workspace,
            workspace_is_used: false,
        })
    }
}

impl Executor for CommandExecutor<'_> {
    fn execute(&mut self, task: &Task, run_id: &str) -> Result<AgentOutput> {
        if self.workspace_is_used {
            self.workspace.reset()?;
        }
        self.workspace_is_used = true;

        let mut command = self.workspace.command(&self.harness.config.run)?;
        let attributes =
            [("harness.version", self.version_id), ("harness.run.id", run_id), ("harness.task.id", &task.id)];
        super::exporter::redirect(&mut command, self.capture.endpoint(), &attributes);
        let started = SystemTime::now();
        let output = self.supervisor.run(command, task.input.as_bytes(), self.harness.timeout)?;
        Ok(AgentOutput {
            error: describe_failure(&output, &self.harness.secrets),
            answer: output.stdout,
            started,
            duration: output.duration,
        })
    }
}
