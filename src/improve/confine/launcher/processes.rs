//! Runs a confined program so that nothing of it stays behind. That takes three processes:
//!
//! ```text
//! launcher        the runner's child; it ends as the program did
//! └─ keeper       inherits the program's orphans, and kills them all when the program or the launcher ends
//!    └─ program
//! ```
//!
//! The runner signals the launcher's process group, which the program is in. The keeper is not, so that it outlives a
//! SIGKILL and can clear up. Both block every signal, and leave SIGTERM to the program.

use std::convert::Infallible;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, exit};

use anyhow::{Context, Result};
use nix::sys::signal::{SigHandler, SigSet, Signal, raise};
use nix::unistd::ForkResult;
use rustix::process::{self, DumpableBehavior, Pid, WaitOptions};
use rustix::thread::{self, CapabilitySet};

use super::rules::{Rules, rules_of};
use super::{landlock_rules, namespaces};
use crate::improve::confine::launch::{Launch, Method};

/// What root keeps: its rights to files, users and ports. With most others it could lift or bypass the limits.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// Returns only with the reason why the program could not start, in whichever of the three processes found it.
pub fn launch(launch: &Launch) -> Result<Infallible> {
    let runner = process::getppid();
    let rules = rules_of(launch);
    SigSet::all().thread_block()?;
    if launch.method == Method::Namespaces {
        namespaces::enter()?;
    }
    let (reader, writer) = io::pipe()?;
    let Some(keeper) = fork()? else {
        drop(reader);
        return keep(launch, &rules, writer);
    };
    drop(writer);
    let keepers_status = wait_for_keeper(keeper, runner)?;
    end_as(read_status(reader).unwrap_or(keepers_status))
}

/// Exits at once if the runner dies first, which makes the keeper clear up.
fn wait_for_keeper(keeper: Pid, runner: Option<Pid>) -> Result<ExitStatus> {
    // The signal also comes when only the runner's thread has ended, so it is just a reason to look.
    process::set_parent_process_death_signal(Some(process::Signal::CHILD))?;
    while process::getppid() == runner {
        if let Some((_, status)) = process::waitpid(Some(keeper), WaitOptions::NOHANG)? {
            return Ok(ExitStatus::from_raw(status.as_raw()));
        }
        SigSet::from(Signal::SIGCHLD).wait()?;
    }
    exit(1)
}

/// The keeper. It writes the program's status to `launcher`, since the first process of a namespace cannot end itself
/// with a signal.
fn keep(launch: &Launch, rules: &Rules, mut launcher: PipeWriter) -> Result<Infallible> {
    process::set_parent_process_death_signal(Some(process::Signal::HUP))?;
    process::set_child_subreaper(Some(process::getpid()))?;
    if launch.method == Method::Namespaces {
        namespaces::arrange_mounts(launch, rules)?;
    }
    let Some(program) = fork()? else { return become_program(launch, rules) };
    process::setpgid(None, None)?;
    let status = wait_for_program(program);
    kill_descendants()?;
    if let Some(status) = status? {
        launcher.write_all(&status.into_raw().to_ne_bytes())?;
    }
    exit(1)
}

/// `None` when the launcher ends first.
fn wait_for_program(program: Pid) -> Result<Option<ExitStatus>> {
    while (Signal::SIGCHLD | Signal::SIGHUP).wait()? == Signal::SIGCHLD {
        while let Some((child, status)) = process::wait(WaitOptions::NOHANG)? {
            if child == program {
                return Ok(Some(ExitStatus::from_raw(status.as_raw())));
            }
        }
    }
    Ok(None)
}

/// The children of a killed child become this process's own, so each round reaches one generation further.
fn kill_descendants() -> Result<()> {
    let own_id = process::getpid().as_raw_pid();
    // It fails when there is no child.
    while process::wait(WaitOptions::NOHANG).is_ok() {
        let all = procfs::process::all_processes()?.filter_map(|found| found.ok()?.stat().ok());
        let children: Vec<Pid> =
            all.filter(|it| it.ppid == own_id).filter_map(|it| Pid::from_raw(it.pid)).collect();
        // Where /proc hides a child, waiting for it to appear would never end.
        if children.is_empty() {
            break;
        }
        for child in &children {
            process::kill_process(*child, process::Signal::KILL)?;
        }
        for child in children {
            process::waitpid(Some(child), WaitOptions::empty())?;
        }
    }
    Ok(())
}

fn become_program(launch: &Launch, rules: &Rules) -> Result<Infallible> {
    if launch.method == Method::Landlock {
        landlock_rules::restrict(rules)?;
    }
    drop_privileges().context("cannot drop privileges")?;
    let Some((program, arguments)) = launch.words.split_first() else { exit(0) };
    SigSet::empty().thread_set_mask()?;
    Err(Command::new(program).args(arguments).exec().into())
}

fn drop_privileges() -> Result<()> {
    // Otherwise root would get every capability back with the next program that it starts.
    thread::set_no_new_privs(true)?;
    let mut sets = thread::capabilities(None)?;
    sets.effective &= KEPT_CAPABILITIES;
    sets.permitted &= KEPT_CAPABILITIES;
    sets.inheritable &= KEPT_CAPABILITIES;
    Ok(thread::set_capabilities(None, sets)?)
}

fn read_status(mut keeper: PipeReader) -> Option<ExitStatus> {
    let mut bytes = [0; 4];
    keeper.read_exact(&mut bytes).ok()?;
    Some(ExitStatus::from_raw(i32::from_ne_bytes(bytes)))
}

fn end_as(status: ExitStatus) -> Result<Infallible> {
    let Some(number) = status.signal() else { exit(status.code().unwrap_or(1)) };
    if let Ok(signal) = Signal::try_from(number) {
        // It was the program that crashed, so this process leaves no core dump.
        process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        // Rust ignores SIGPIPE and handles SIGSEGV. This fails for SIGKILL, which needs no reset.
        // SAFETY: the default action runs no code in this process.
        let _ = unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) };
        SigSet::from(signal).thread_unblock()?;
        raise(signal)?;
    }
    // A real-time signal is reported as a shell does it.
    exit(128 + number)
}

/// Gives the child's id in the parent, and `None` in the child.
fn fork() -> Result<Option<Pid>> {
    // SAFETY: `tracemend confine` starts no thread, so the child inherits no lock that another thread holds.
    match unsafe { nix::unistd::fork() }.context("cannot start a process")? {
        ForkResult::Parent { child } => Ok(Pid::from_raw(child.as_raw())),
        ForkResult::Child => Ok(None),
    }
}
