//! One message to the agent, and its reply.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::labels::RunLabels;
use crate::improve::harness::Task;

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

    pub fn is_last(&self) -> bool {
        self.position() + 1 == self.task.messages.len()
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
