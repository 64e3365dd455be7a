//! How a task gets to the agent, and its answer back.

use anyhow::Result;

use super::capture::TraceCapture;
use super::message::{Message, Reply};
use super::process::Supervisor;
use super::python::PythonImports;
use super::workspace::Workspace;
use crate::improve::confine::Confinement;
use crate::improve::harness::{Harness, HarnessVersion};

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
