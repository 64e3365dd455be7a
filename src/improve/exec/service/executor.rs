//! Starts the service, sends it messages, and starts it again when it dies or hangs.

use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result};

use super::daemon::Daemon;
use super::http::{RequestFailure, ServiceClient, free_port, is_open};
use crate::config::AgentService;
use crate::improve::exec::arrivals::CLOCK_SLACK;
use crate::improve::exec::excerpt::{stdout_excerpt, timed_out, with_log};
use crate::improve::exec::executor::{Executor, Surroundings};
use crate::improve::exec::exporter;
use crate::improve::exec::labels::{RUN_ID, VERSION, new_run_id};
use crate::improve::exec::message::{Message, Reply};
use crate::improve::exec::process::ProcessFailure;
use crate::improve::exec::workspace::Workspace;

const DEFAULT_READY_SECONDS: f64 = 60.0;
const PROBE_INTERVAL: Duration = Duration::from_millis(25);
/// After this many failed starts in a row, each further message fails at once.
const MAX_FAILED_STARTS: usize = 2;
/// A process that drops a connection because it is dying is gone within this time.
const TIME_TO_DIE: Duration = Duration::from_millis(500);
/// A service that dies takes its unsent spans along. So after each task it gets this long to send them, unless it has
/// missed that several times in a row, and so has a slower schedule of its own.
const TIME_TO_EXPORT: Duration = Duration::from_millis(400);
const MAX_MISSED_EXPORTS: usize = 3;

pub struct ServiceExecutor<'a> {
    surroundings: Surroundings<'a>,
    settings: &'a AgentService,
    client: ServiceClient<'a>,
    /// It comes before the workspace, so that it is stopped before its folder is removed.
    running: Option<RunningService>,
    workspace: Workspace<'a>,
    /// Why the latest starts failed.
    failed_starts: Vec<String>,
    missed_exports: usize,
}

struct RunningService {
    id: String,
    port: u16,
    daemon: Daemon,
    last_run_id: Option<String>,
}

impl<'a> ServiceExecutor<'a> {
    pub fn new(
        surroundings: Surroundings<'a>,
        settings: &'a AgentService,
        workspace: Workspace<'a>,
    ) -> Result<Self> {
        let client = ServiceClient::new(settings)?;
        Ok(Self {
            surroundings,
            settings,
            client,
            running: None,
            workspace,
            failed_starts: Vec::new(),
            missed_exports: 0,
        })
    }
}

impl Executor for ServiceExecutor<'_> {
    fn send(&mut self, message: &Message) -> Result<Reply> {
        // Only a new conversation may meet a new process. A later message would find its history gone, and so fails.
        if message.position() == 0 && !self.is_listening()? {
            self.stop();
            // Another program can take the port between its choice and its use, so one failed start says little.
            while self.running.is_none() && self.failed_starts.len() < MAX_FAILED_STARTS {
                self.start(&message.run.version)?;
            }
        }
        let Some(service) = &mut self.running else {
            let error = self.failed_starts.last().cloned();
            let (started, duration) = (SystemTime::now(), Duration::ZERO);
            return Ok(Reply { run: message.run.clone(), answer: String::new(), error, started, duration });
        };

        let Surroundings { harness, supervisor, capture, .. } = self.surroundings;
        let run_id = &message.run.run_id;
        supervisor.sleep(2 * CLOCK_SLACK)?;
        service.daemon.forget_log();
        service.last_run_id = Some(run_id.clone());
        let parent = capture.arrivals().expect_from_service(&service.id, &message.run);
        let request = self.client.request(service.port, message, parent)?.timeout(harness.timeout);
        let (started, stopwatch) = (SystemTime::now(), Instant::now());
        let answer = supervisor.wait_for(self.client.ask(request, message))?;
        let duration = stopwatch.elapsed();
        capture.arrivals().note_answered(run_id);

        let (answer, error) = match answer {
            Ok(answer) => (answer, None),
            Err(failure) => (String::new(), Some(self.handle_failure(failure))),
        };
        if error.is_some() || message.is_last() {
            self.let_it_export(run_id)?;
        }
        Ok(Reply { run: message.run.clone(), answer, error, started, duration })
    }
}

impl ServiceExecutor<'_> {
    fn is_listening(&mut self) -> Result<bool> {
        let Some(service) = &mut self.running else { return Ok(false) };
        if service.daemon.ending(Duration::ZERO).is_some() {
            return Ok(false);
        }
        self.surroundings.supervisor.wait_for(is_open(service.port))
    }

    fn stop(&mut self) {
        if let Some(RunningService { last_run_id: Some(run_id), .. }) = &self.running.take() {
            self.surroundings.capture.arrivals().give_up_on(run_id);
        }
    }

    /// Afterwards it runs, or `failed_starts` says why not.
    fn start(&mut self, version: &str) -> Result<()> {
        let Surroundings { harness, capture, .. } = self.surroundings;
        self.workspace.reset()?;
        let (id, port) = (new_run_id(), free_port()?);
        let words =
            Vec::from_iter(self.settings.start.iter().map(|word| word.replace("{port}", &port.to_string())));
        let mut command = self.workspace.command(&words)?;
        exporter::redirect(&mut command, capture.endpoint(), &[(VERSION, version), (RUN_ID, &id)]);
        command.env("PORT", port.to_string());
        capture.arrivals().add_service(&id);

        let mut daemon = match Daemon::start(command) {
            Ok(daemon) => daemon,
            Err(error) => {
                self.failed_starts.push(ProcessFailure::NotStarted(error).to_string());
                return Ok(());
            }
        };
        match self.why_not_ready(&mut daemon, port)? {
            Some(why) => self.failed_starts.push(with_log(&why, &daemon.log(), &harness.secrets)),
            None => {
                self.failed_starts.clear();
                self.running = Some(RunningService { id, port, daemon, last_run_id: None });
            }
        }
        Ok(())
    }

    /// Waits until it is ready, and then gives `None`.
    fn why_not_ready(&self, daemon: &mut Daemon, port: u16) -> Result<Option<String>> {
        let seconds = self.settings.ready_seconds.unwrap_or(DEFAULT_READY_SECONDS);
        let limit =
            Duration::try_from_secs_f64(seconds).context("cannot use `ready_seconds` under [service]")?;
        let supervisor = self.surroundings.supervisor;
        let started = Instant::now();
        loop {
            if let Some(ending) = daemon.ending(Duration::ZERO) {
                return Ok(Some(format!("{ending} before it was ready")));
            }
            let Err(instead) = supervisor.wait_for(self.client.probe(port))? else { return Ok(None) };
            if started.elapsed() >= limit {
                return Ok(Some(format!(
                    "was not ready after {seconds} s (the limit is `ready_seconds`): {instead}"
                )));
            }
            supervisor.sleep(PROBE_INTERVAL)?;
        }
    }

    /// Gives the execution's error. A service that may still be working on the message is stopped, since that work would
    /// count for the next task.
    fn handle_failure(&mut self, failure: RequestFailure) -> String {
        let harness = self.surroundings.harness;
        let Some(RunningService { daemon, .. }) = &mut self.running else { return String::new() };
        let what = match failure {
            RequestFailure::Unusable { what, body } => {
                // The response usually has the cause, so it comes last and on one line, where `eval` looks for that.
                // Secrets are hidden first, since one with changed spacing would no longer match.
                let body = stdout_excerpt(&body, &harness.secrets);
                let body = body.split_whitespace().collect::<Vec<_>>().join(" ");
                return with_log(&with_log(&what, &daemon.log(), &harness.secrets), &body, &harness.secrets);
            }
            RequestFailure::TimedOut => timed_out(harness.timeout),
            RequestFailure::BrokeOff => match daemon.ending(TIME_TO_DIE) {
                Some(ending) => ending.to_string(),
                None => "closed the connection without an answer".into(),
            },
        };
        let error = with_log(&what, &daemon.log(), &harness.secrets);
        self.stop();
        error
    }

    fn let_it_export(&mut self, run_id: &str) -> Result<()> {
        let Surroundings { supervisor, capture, .. } = self.surroundings;
        if self.missed_exports < MAX_MISSED_EXPORTS {
            let has_exported = capture.wait_for_spans(&[run_id], TIME_TO_EXPORT, supervisor)?;
            self.missed_exports = if has_exported { 0 } else { self.missed_exports + 1 };
        }
        Ok(())
    }
}
