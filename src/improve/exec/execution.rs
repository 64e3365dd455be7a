//! One try of the agent at one task: before it starts, and once it has been graded.

use std::collections::BTreeSet;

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
    /// The run of the last message that was sent. It has the outcome.
    pub run_id: String,
    /// The runs of a conversation's other messages, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_run_ids: Vec<String>,
    pub task_id: String,
    pub held_out: bool,
    pub must_pass: bool,
    pub harness_version: String,
    pub passed: bool,
    pub duration_ms: f64,
    /// Why it crashed, with the end of its standard error; `None` when it gave an answer, right or wrong.
    pub error: Option<String>,
    /// Why its answer failed, if the task's `where` or the gate's `check` failed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure_reason: Option<String>,
}

impl Execution {
    /// One for each message that was sent, in order.
    pub fn run_ids(&self) -> impl Iterator<Item = &str> {
        self.earlier_run_ids.iter().chain([&self.run_id]).map(String::as_str)
    }

    /// Keeps how it failed, and drops what the agent or the check wrote about that, which may quote the task.
    pub fn drop_logs(&mut self) {
        for text in [&mut self.error, &mut self.failure_reason].into_iter().flatten() {
            text.truncate(text.find('\n').unwrap_or(text.len()));
        }
    }
}

/// An [`Execution`], and what the evidence's record does not keep of it.
#[derive(Clone)]
pub struct ExecutionResult {
    pub execution: Execution,
    /// The end of the agent's last answer, without secrets. Briefs show it.
    pub output: String,
    /// What the gate's `check` said, if it failed the answer.
    pub check_said: Option<String>,
}

/// The ids of the tasks that failed in at least one of these executions.
pub fn failed_tasks<'a>(executions: impl IntoIterator<Item = &'a Execution>) -> BTreeSet<&'a str> {
    executions
        .into_iter()
        .filter(|execution| !execution.passed)
        .map(|execution| execution.task_id.as_str())
        .collect()
}
