//! Runs an agent, an editor or a check, and leaves nothing of it running.

use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// More than this on either stream is a flood.
pub const MAX_OUTPUT_BYTES: usize = 16 << 20;
/// How long to go on reading once the command has ended. A daemon that it started outside its process group can hold
/// the pipes open for ever.
const PIPE_GRACE_PERIOD: Duration = Duration::from_millis(500);

/// Starts commands, each in a process group of its own. After Ctrl-C or SIGTERM it ends them all and starts no more.
pub struct Supervisor {
    runtime: Runtime,
    interrupted: watch::Receiver<bool>,
    /// The same, for code that blocks.
    is_interrupted: Arc<AtomicBool>,
}

pub struct ProcessOutput {
    pub failure: Option<ProcessFailure>,
    pub stdout: String,
    pub stderr: String,
    pub duration: Duration,
}

#[derive(Debug, thiserror::Error)]
pub enum ProcessFailure {
    #[error("could not start: {0}")]
    NotStarted(io::Error),
    #[error("exited with status {0}")]
    Exit(i32),
    #[error("was ended by signal {0}")]
    Signal(i32),
    #[error("timed out after {} s", .0.as_secs_f64())]
    Timeout(Duration),
    #[error("wrote more than {} MiB of output", MAX_OUTPUT_BYTES >> 20)]
    Flood,
}

impl Supervisor {
    pub fn start() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (interrupt, interrupted) = watch::channel(false);
        let is_interrupted = Arc::new(AtomicBool::new(false));
        // Under `nohup`, which leaves no stream on the terminal, the hangup is ignored and must stay so.
        let has_terminal =
            io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal();
        let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate(), SignalKind::quit()];
        if has_terminal {
            kinds.push(SignalKind::hangup());
        }
        for kind in kinds {
            let mut signals = runtime.block_on(async { signal(kind) }).context("cannot listen for Ctrl-C")?;
            let interrupt = interrupt.clone();
            let is_interrupted = is_interrupted.clone();
            runtime.spawn(async move {
                signals.recv().await;
                is_interrupted.store(true, Ordering::Relaxed);
                interrupt.send_replace(true);
            });
        }
        Ok(Self { runtime, interrupted, is_interrupted })
    }

    /// Fails only when interrupted: what goes wrong with the command itself is its [`ProcessFailure`].
    pub fn run(&self, command: Command, input: &[u8], timeout: Duration) -> Result<ProcessOutput> {
        self.wait_for(supervise(command, input, timeout))
    }

    /// Fails only when interrupted, and then drops the work.
    pub fn wait_for<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut interrupted = self.interrupted.clone();
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                _ = interrupted.wait_for(|interrupted| *interrupted) => bail!("interrupted; no decision was made"),
                done = work => Ok(done),
            }
        })
    }

    pub fn sleep(&self, time: Duration) -> Result<()> {
        self.wait_for(async { tokio::time::sleep(time).await })
    }

    pub fn is_interrupted(&self) -> &AtomicBool {
        &self.is_interrupted
    }
}

/// Ends a whole process group when dropped.
struct ProcessGroup(Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            // Fails only when the group is empty already.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}

/// Feeds the command and reads both of its streams, all at once so that no full pipe can block it. That goes on until
/// it exits, floods a stream or times out. Then its whole group is killed, and what is left in the pipes is read.
async fn supervise(command: Command, input: &[u8], timeout: Duration) -> ProcessOutput {
    let mut command = tokio::process::Command::from(command);
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let started = Instant::now();
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            let failure = Some(ProcessFailure::NotStarted(error));
            return ProcessOutput {
                failure,
                stdout: String::new(),
                stderr: String::new(),
                duration: started.elapsed(),
            };
        }
    };
    let group = ProcessGroup(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    let stdin = child.stdin.take();
    let out_pipe = child.stdout.take();
    let err_pipe = child.stderr.take();
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let feed = async {
        // A command need not read its input, so a broken pipe is no failure.
        if let Some(mut stdin) = stdin {
            let _ = stdin.write_all(input).await;
        }
        Ok(())
    };
    let (failure, duration) = {
        let piping =
            async { tokio::try_join!(feed, drain(out_pipe, &mut stdout), drain(err_pipe, &mut stderr)) };
        // It keeps its result, since it is awaited twice: while the command runs, and after.
        let mut piping = std::pin::pin!(futures::future::maybe_done(piping));
        let flooded = async {
            piping.as_mut().await;
            let is_flood = piping.as_mut().output_mut().is_some_and(|result| result.is_err());
            if !is_flood {
                // The command closed its streams. Wait for it to exit or time out.
                std::future::pending().await
            }
        };
        let failure = tokio::select! {
            status = child.wait() => match status {
                Ok(status) => failure_of(status),
                Err(error) => Some(ProcessFailure::NotStarted(error)),
            },
            () = flooded => Some(ProcessFailure::Flood),
            () = tokio::time::sleep(timeout) => Some(ProcessFailure::Timeout(timeout)),
        };
        let duration = started.elapsed();
        drop(group);
        let _ = child.kill().await;
        let _ = tokio::time::timeout(PIPE_GRACE_PERIOD, piping.as_mut()).await;
        let late_flood = piping.take_output().and_then(Result::err);
        (failure.or(late_flood), duration)
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    ProcessOutput { failure, stdout: text(&stdout), stderr: text(&stderr), duration }
}

async fn drain(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) -> Result<(), ProcessFailure> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    while pipe.read_buf(kept).await.is_ok_and(|read| read > 0) {
        if kept.len() > MAX_OUTPUT_BYTES {
            return Err(ProcessFailure::Flood);
        }
    }
    Ok(())
}

pub fn failure_of(status: ExitStatus) -> Option<ProcessFailure> {
    match status.code() {
        Some(0) => None,
        Some(code) => Some(ProcessFailure::Exit(code)),
        None => Some(ProcessFailure::Signal(status.signal().unwrap_or_default())),
    }
}
