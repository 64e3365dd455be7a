//! One run of the agent on one task: before it starts, and once it has been graded.

use std::collections::BTreeSet;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::improve::harness::{HarnessVersion, Task};

#[derive(Clone, Copy)]
pub struct PlannedExecution<'a> {
    pub version: &'a HarnessVersion,
    pub task: &'a Task,
    pub held_out: bool,
}

/// What the evidence keeps of an execution. It is what the runner saw, whatever the traces say.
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

/// An [`Execution`], and what the evidence's record does not keep of it.
#[derive(Clone)]
pub struct ExecutionResult {
    pub execution: Execution,
    pub started: SystemTime,
    /// The end of the agent's answer, without secrets. Briefs show it.
    pub output: String,
    /// Why a grader failed the answer, if it said.
    pub failure_reason: Option<String>,
}

/// The ids of the tasks that failed in at least one of these executions.
pub fn failed_tasks<'a>(executions: impl IntoIterator<Item = &'a Execution>) -> BTreeSet<&'a str> {
    executions
        .into_iter()
        .filter(|execution| !execution.passed)
        .map(|execution| execution.task_id.as_str())
        .collect()
}
