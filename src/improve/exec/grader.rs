//! Whether an answer passes its task.

use std::process::Command;

use anyhow::{Result, bail};

use super::conduct::Conduct;
use super::excerpt::describe_agents_failure;
use super::process::{ProcessFailure, Supervisor};
use crate::improve::harness::{CheckCommand, Gate, Harness, Task};

/// One test of an answer. A task passes when every grader passes it.
pub trait Grader: Sync {
    /// An `Err` means that the grader itself is broken, and stops `improve`.
    fn grade(&self, task: &Task, answer: &str, conduct: &Conduct) -> Result<Grading>;
}

pub enum Grading {
    Passed,
    WrongAnswer,
    /// The task's `where` does not hold, or cannot be decided. The text says which.
    WrongConduct(String),
    /// The text completes the sentence "The check …".
    FailedCheck(String),
}

/// The graders that the gate calls for, in the order in which to ask them: the cheapest first.
pub fn graders_for<'a>(
    gate: Option<&'a Gate>,
    harness: &'a Harness,
    supervisor: &'a Supervisor,
) -> Vec<Box<dyn Grader + 'a>> {
    let mut graders: Vec<Box<dyn Grader>> = vec![Box::new(CriteriaGrader), Box::new(ConductGrader)];
    if let Some(gate) = gate
        && let Some(check) = &gate.rule.check
    {
        graders.push(Box::new(CheckGrader { check, gate, harness, supervisor }));
    }
    graders
}

/// The task's own `expect`, `contains` and `forbid`.
struct CriteriaGrader;

impl Grader for CriteriaGrader {
    fn grade(&self, task: &Task, answer: &str, _: &Conduct) -> Result<Grading> {
        Ok(if task.accepts(answer) { Grading::Passed } else { Grading::WrongAnswer })
    }
}

/// The task's `where`.
struct ConductGrader;

impl Grader for ConductGrader {
    fn grade(&self, task: &Task, _: &str, conduct: &Conduct) -> Result<Grading> {
        let Some(query) = &task.conduct else { return Ok(Grading::Passed) };
        Ok(match conduct.where_holds {
            Some(true) => Grading::Passed,
            Some(false) => Grading::WrongConduct(format!("`{query}` does not hold of what it did")),
            None => Grading::WrongConduct(format!("its traces do not show whether `{query}` holds")),
        })
    }
}

/// The gate's `check` command. It reads the task's line with `output` and `steps` added, and exits with 0 to pass it.
struct CheckGrader<'a> {
    check: &'a CheckCommand,
    gate: &'a Gate,
    harness: &'a Harness,
    supervisor: &'a Supervisor,
}

impl Grader for CheckGrader<'_> {
    fn grade(&self, task: &Task, answer: &str, conduct: &Conduct) -> Result<Grading> {
        let words = self.check.command();
        let Some((program, arguments)) = words.split_first() else { return Ok(Grading::Passed) };
        let folder = self.gate.folder();
        let program = if program.contains('/') { folder.join(program) } else { program.into() };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder).env("PYTHONDONTWRITEBYTECODE", "1");

        let mut input: serde_json::Value = serde_json::from_str(&task.line)?;
        input["output"] = answer.trim().into();
        // A field of the user's own goes first.
        if input.get("steps").is_none() {
            input["steps"] = serde_json::to_value(&conduct.steps)?;
        }
        let output = self.supervisor.run(command, input.to_string().as_bytes(), self.harness.timeout)?;
        let Some(reason) = describe_agents_failure(&output, &self.harness.secrets) else {
            return Ok(Grading::Passed);
        };
        // A shell exits with 126 when it cannot execute the program, and with 127 when it cannot find it.
        if matches!(output.failure, Some(ProcessFailure::NotStarted(_) | ProcessFailure::Exit(126 | 127))) {
            bail!("the gate's `check` command, run in {}, {reason}", folder.display());
        }
        Ok(Grading::FailedCheck(reason))
    }
}
