//! An agent that is a command: `run` starts once for each message, and reads it on its standard input.

use std::time::SystemTime;

use anyhow::Result;

use super::excerpt::describe_agents_failure;
use super::executor::{Executor, Surroundings};
use super::exporter;
use super::message::{Message, Reply};
use super::workspace::Workspace;

pub struct CommandExecutor<'a> {
    surroundings: Surroundings<'a>,
    workspace: Workspace<'a>,
    workspace_is_used: bool,
}

impl<'a> CommandExecutor<'a> {
    pub fn new(surroundings: Surroundings<'a>, workspace: Workspace<'a>) -> Self {
        Self { surroundings, workspace, workspace_is_used: false }
    }
}

impl Executor for CommandExecutor<'_> {
    fn send(&mut self, message: &Message) -> Result<Reply> {
        let Surroundings { harness, supervisor, capture, .. } = self.surroundings;
        // Within a conversation the copy stays as it is, since the agent may keep its history there.
        if self.workspace_is_used && message.position() == 0 {
            self.workspace.reset()?;
        }
        self.workspace_is_used = true;

        let mut command = self.workspace.command(&harness.config.run)?;
        exporter::redirect(&mut command, capture.endpoint(), &message.run.attributes());
        command.env("TRACEMEND_CONVERSATION", &message.run.conversation_id);
        capture.arrivals().expect_from_command(&message.run);
        let started = SystemTime::now();
        let output =
            supervisor.run(command, message.task.messages[message.position()].as_bytes(), harness.timeout)?;
        let error = describe_agents_failure(&output, &harness.secrets);
        if error.is_some() {
            capture.arrivals().give_up_on(&message.run.run_id);
        }
        Ok(Reply {
            run: message.run.clone(),
            error,
            answer: output.stdout,
            started,
            duration: output.duration,
        })
    }
}
