//! Runs a batch of executions side by side, waits for their traces, grades each, and stores the outcomes.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tracing::{info, warn};

use super::command::CommandExecutor;
use super::conduct::Conduct;
use super::excerpt::stdout_excerpt;
use super::execution::{Execution, ExecutionResult, PlannedExecution};
use super::executor::{Executor, Surroundings};
use super::grader::{Grader, Grading, graders_for};
use super::labels::{RunLabels, new_conversation_id, new_run_id};
use super::message::{Message, Reply};
use super::progress::Progress;
use super::python::PythonImports;
use super::service::ServiceExecutor;
use super::turn_taking::TurnTaking;
use crate::improve::harness::{Gate, HarnessVersion, Task};
use crate::improve::traces::TraceReader;
use crate::service::wording::counted;
use crate::text::Name;

/// Twice the time for which OpenTelemetry's SDKs hold spans back by default.
const LATE_SPANS_PATIENCE: Duration = Duration::from_secs(10);
/// A shorter wait is not worth a line.
const UNANNOUNCED_WAIT: Duration = Duration::from_secs(1);
/// A service may split what it sends over several requests, and sends its log records apart.
const QUIET_AFTER_SERVICE: Duration = Duration::from_millis(300);

pub struct Runner<'a> {
    surroundings: Surroundings<'a>,
    traces: &'a TraceReader,
    imports: PythonImports,
    graders: Vec<Box<dyn Grader + 'a>>,
    has_check: bool,
    /// For each job, its executors by version. They last from batch to batch, so that a service starts only once.
    jobs: Vec<Mutex<HashMap<String, Box<dyn Executor + 'a>>>>,
    /// False for an agent that is said to send no traces, or has sent none however long it was given.
    expects_traces: AtomicBool,
    turn_taking: TurnTaking,
    tools_called: Mutex<BTreeSet<Name>>,
}

impl<'a> Runner<'a> {
    /// `traces` reads the store that the capture writes.
    pub fn new(
        surroundings: Surroundings<'a>,
        gate: Option<&'a Gate>,
        traces: &'a TraceReader,
        jobs: usize,
    ) -> Self {
        Self {
            surroundings,
            traces,
            imports: PythonImports::find(surroundings.harness),
            graders: graders_for(gate, surroundings.harness, surroundings.supervisor),
            has_check: gate.is_some_and(|gate| gate.rule.check.is_some()),
            jobs: (0..jobs).map(|_| Mutex::default()).collect(),
            expects_traces: AtomicBool::new(gate.is_none_or(|gate| !gate.rule.untraced)),
            turn_taking: TurnTaking::new(LATE_SPANS_PATIENCE),
            tools_called: Mutex::default(),
        }
    }

    /// Starts the executions in order, and gives their results in that order.
    pub fn run(&self, batch: &[PlannedExecution], progress: &Progress) -> Result<Vec<ExecutionResult>> {
        let replies = self.side_by_side(batch.len(), |job, index| {
            let replies = self.execute(job, &batch[index]);
            progress.advance();
            replies
        })?;
        self.wait_for_traces(&replies)?;

        let executions: Vec<(&Task, &[Reply])> =
            batch.iter().zip(&replies).map(|(planned, replies)| (planned.task, replies.as_slice())).collect();
        let conducts = self.read_conduct(&executions)?;
        self.tools_called.lock().extend(conducts.iter().flat_map(|conduct| conduct.tools.iter().cloned()));
        let results = self.side_by_side(batch.len(), |_, index| {
            self.grade(&batch[index], &replies[index], conducts.get(index).unwrap_or(&Conduct::default()))
        })?;

        let outcomes: Vec<(&[Reply], bool)> = replies
            .iter()
            .zip(&results)
            .map(|(replies, result)| (replies.as_slice(), result.execution.passed))
            .collect();
        self.surroundings.capture.store_outcomes(self.agent_name(batch)?.as_deref(), &outcomes)?;
        Ok(results)
    }

    /// The tools called so far. Only batches with a `where` or a `check` are looked at.
    pub fn tools_called(&self) -> BTreeSet<Name> {
        self.tools_called.lock().clone()
    }

    /// Stops the services of all other versions, and removes their copies.
    pub fn keep_only(&self, version_ids: &[&str]) {
        for executors in &self.jobs {
            executors.lock().retain(|version, _| version_ids.contains(&version.as_str()));
        }
    }

    /// Calls `work` with a job's number and each index below `count`, and gives the results by index.
    fn side_by_side<T: Send>(
        &self,
        count: usize,
        work: impl Fn(usize, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let next = AtomicUsize::new(0);
        let run_job = |job: usize| -> Result<Vec<(usize, T)>> {
            let mut done = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= count {
                    return Ok(done);
                }
                // After an error, nothing is left for the other jobs to start.
                done.push((index, work(job, index).inspect_err(|_| next.store(count, Ordering::Relaxed))?));
            }
        };
        let mut numbered = Vec::new();
        std::thread::scope(|scope| -> Result<()> {
            let run_job = &run_job;
            let jobs =
                Vec::from_iter((0..self.jobs.len().min(count)).map(|job| scope.spawn(move || run_job(job))));
            for job in jobs {
                numbered.extend(job.join().expect("a job does not panic")?);
            }
            Ok(())
        })?;
        numbered.sort_by_key(|(index, _)| *index);
        Ok(numbered.into_iter().map(|(_, result)| result).collect())
    }

    /// Sends the task's messages as one new conversation, until one gets no answer.
    fn execute(&self, job: usize, planned: &PlannedExecution) -> Result<Vec<Reply>> {
        let PlannedExecution { version, task, .. } = planned;
        let mut executors = self.jobs[job].lock();
        let executor = match executors.entry(version.id.clone()) {
            Entry::Vacant(slot) => slot.insert(self.new_executor(version)?),
            Entry::Occupied(slot) => slot.into_mut(),
        };
        let arrivals = self.surroundings.capture.arrivals();
        let _turn = self.is_service().then(|| self.turn_taking.wait_for_turn(arrivals));
        let conversation_id = new_conversation_id();
        let mut replies: Vec<Reply> = Vec::new();
        while replies.len() < task.messages.len() && replies.last().is_none_or(|reply| reply.error.is_none())
        {
            let run = Arc::new(RunLabels {
                run_id: new_run_id(),
                task_id: task.id.clone(),
                version: version.id.clone(),
                conversation_id: conversation_id.clone(),
                is_in_conversation: task.messages.len() > 1 || self.is_service(),
            });
            let reply = executor.send(&Message { task, earlier: &replies, run })?;
            replies.push(reply);
        }
        Ok(replies)
    }

    fn is_service(&self) -> bool {
        self.surroundings.harness.config.service.is_some()
    }

    fn new_executor(&self, version: &HarnessVersion) -> Result<Box<dyn Executor + 'a>> {
        let workspace = self.surroundings.workspace(version, &self.imports)?;
        Ok(match &self.surroundings.harness.config.service {
            Some(service) => Box::new(ServiceExecutor::new(self.surroundings, service, workspace)?),
            None => Box::new(CommandExecutor::new(self.surroundings, workspace)),
        })
    }

    fn wait_for_traces(&self, replies: &[Vec<Reply>]) -> Result<()> {
        let Surroundings { capture, supervisor, .. } = self.surroundings;
        let has_sent_any = || capture.arrivals().last_arrival().is_some();
        let run_ids = Vec::from_iter(replies.iter().flatten().map(|reply| reply.run.run_id.as_str()));
        if (self.expects_traces.load(Ordering::Relaxed) || has_sent_any())
            && !capture.wait_for_spans(&run_ids, UNANNOUNCED_WAIT, supervisor)?
        {
            info!("Waiting up to {} s for late traces.", LATE_SPANS_PATIENCE.as_secs());
            if !capture.wait_for_spans(&run_ids, LATE_SPANS_PATIENCE, supervisor)? {
                let lacking = run_ids.iter().filter(|run_id| !capture.arrivals().has_roots(run_id)).count();
                warn!("no whole trace came for {lacking} of {}", counted(run_ids.len(), "message"));
            }
            self.expects_traces.store(has_sent_any(), Ordering::Relaxed);
        }
        if self.is_service() {
            capture.wait_for_quiet(QUIET_AFTER_SERVICE, LATE_SPANS_PATIENCE, supervisor)?;
        }
        capture.store_requests(replies.iter().flatten())
    }

    /// Empty when no grader would look at it.
    fn read_conduct(&self, executions: &[(&Task, &[Reply])]) -> Result<Vec<Conduct>> {
        if self.has_check || executions.iter().any(|(task, _)| task.conduct.is_some()) {
            return self.traces.conduct(executions, self.has_check);
        }
        Ok(Vec::new())
    }

    /// An agent that crashed or hung fails ungraded. Otherwise the first grader that fails the answer decides.
    fn grade(
        &self,
        planned: &PlannedExecution,
        replies: &[Reply],
        conduct: &Conduct,
    ) -> Result<ExecutionResult> {
        let secrets = &self.surroundings.harness.secrets;
        let (last, earlier) = replies.split_last().expect("a task has a message");
        let mut grading = if last.error.is_some() { Grading::WrongAnswer } else { Grading::Passed };
        for grader in &self.graders {
            if matches!(grading, Grading::Passed) {
                grading = grader.grade(planned.task, &last.answer, conduct)?;
            }
        }
        let passed = matches!(grading, Grading::Passed);
        let (failure_reason, check_said) = match grading {
            Grading::Passed | Grading::WrongAnswer => (None, None),
            Grading::WrongConduct(mut reason) => {
                if conduct.where_holds.is_none()
                    && self.surroundings.capture.arrivals().was_cut_off(&last.run.run_id)
                {
                    reason += ", since the service died or hung before it had sent them";
                }
                (Some(secrets.hide(&reason)), None)
            }
            Grading::FailedCheck(said) => {
                // An editor is told why a visible task failed, and what the check wrote may quote the gate.
                let told = if planned.held_out { &said } else { said.lines().next().unwrap_or_default() };
                (Some(format!("the gate's `check` {told}")), Some(said))
            }
        };
        let execution = Execution {
            run_id: last.run.run_id.clone(),
            earlier_run_ids: earlier.iter().map(|reply| reply.run.run_id.clone()).collect(),
            task_id: planned.task.id.clone(),
            held_out: planned.held_out,
            must_pass: planned.task.must_pass,
            harness_version: planned.version.id.clone(),
            passed,
            duration_ms: replies.iter().map(|reply| reply.duration.as_micros()).sum::<u128>() as f64 / 1e3,
            error: last.error.clone(),
            failure_reason,
        };
        Ok(ExecutionResult { execution, output: stdout_excerpt(&last.answer, secrets), check_said })
    }

    fn agent_name(&self, batch: &[PlannedExecution]) -> Result<Option<String>> {
        if let Some(name) = &self.surroundings.harness.config.agent {
            return Ok(Some(name.clone()));
        }
        let task_ids = batch.iter().map(|planned| planned.task.id.as_str()).collect();
        Ok(self.traces.agent_of_tasks(&task_ids, batch.len())?.map(String::from))
    }
}
