//! A process that runs in the background until it is dropped.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::improve::exec::process::{ProcessFailure, failure_of};

/// A service may log without end, so only this much of the latest is kept.
const KEPT_LOG_BYTES: usize = 64 << 10;
/// How long it has to shut down, before it is killed.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct Daemon {
    child: Child,
    log: Arc<Mutex<VecDeque<u8>>>,
}

impl Daemon {
    /// It gets a process group of its own.
    pub fn start(mut command: Command) -> io::Result<Self> {
        let (mut reader, writer) = io::pipe()?;
        let child = command
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let log = Arc::new(Mutex::new(VecDeque::new()));
        let kept = log.clone();
        std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(read @ 1..) = reader.read(&mut chunk) {
                let mut kept = kept.lock();
                kept.extend(&chunk[..read]);
                let excess = kept.len().saturating_sub(KEPT_LOG_BYTES);
                kept.drain(..excess);
            }
        });
        Ok(Self { child, log })
    }

    /// How it ended, waiting for that up to `limit`. `None` while it runs.
    pub fn ending(&mut self, limit: Duration) -> Option<ProcessFailure> {
        let started = Instant::now();
        loop {
            match self.child.try_wait() {
                Ok(Some(status)) => return Some(failure_of(status).unwrap_or(ProcessFailure::Exit(0))),
                Ok(None) if started.elapsed() < limit => std::thread::sleep(POLL_INTERVAL),
                Ok(None) => return None,
                Err(error) => return Some(ProcessFailure::NotStarted(error)),
            }
        }
    }

    pub fn forget_log(&self) {
        self.log.lock().clear();
    }

    /// What it wrote on both streams since the log was last forgotten.
    pub fn log(&self) -> String {
        // A server sends its error response first, and logs the cause a moment later.
        std::thread::sleep(5 * POLL_INTERVAL);
        String::from_utf8_lossy(self.log.lock().make_contiguous()).into_owned()
    }

    fn signal_group(&self, signal: Signal) {
        // Fails only when the group is empty already.
        let _ = kill_process_group(Pid::from_child(&self.child), signal);
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.signal_group(Signal::TERM);
        self.ending(GRACE_PERIOD);
        self.signal_group(Signal::KILL);
        let _ = self.child.wait();
    }
}
