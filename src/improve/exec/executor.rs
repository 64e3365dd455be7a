//! How a task gets to the agent, and its answer back.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::capture::TraceCapture;
use super::labels::RunLabels;
use super::process::Supervisor;
use super::python::PythonImports;
use super::workspace::Workspace;
use crate::improve::confine::Confinement;
use crate::improve::harness::{Harness, HarnessVersion, Task};

/// Puts messages to one version of the agent, one after another. Each of the runner's jobs has its own.
pub trait Executor: Send {
    /// An agent that crashes or hangs gives a [`Reply`] with an `error`; an `Err` stops `improve`.
    fn send(&mut self, message: &Message) -> Result<Reply>;
}

/// What every executor needs.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub harness: &'a Harness,
    pub supervisor: &'a Supervisor,
    pub capture: &'a TraceCapture,
    pub confinement: &'a Confinement,
}

impl<'a> Surroundings<'a> {
    pub fn workspace(&self, version: &HarnessVersion, imports: &PythonImports) -> Result<Workspace<'a>> {
        Workspace::new(self.harness, &version.files, imports, self.confinement)
    }
}

/// The next message of a task.
pub struct Message<'a> {
    pub task: &'a Task,
    /// The agent's answers to the messages before it.
    pub earlier: &'a [Reply],
    pub run: Arc<RunLabels>,
}

impl Message<'_> {
    pub fn position(&self) -> usize {
        self.earlier.len()
    }
}

pub struct Reply {
    pub run: Arc<RunLabels>,
    /// Whole, and with any secrets still in it.
    pub answer: String,
    /// How it crashed or hung, without secrets.
    pub error: Option<String>,
    pub started: SystemTime,
    pub duration: Duration,
}
