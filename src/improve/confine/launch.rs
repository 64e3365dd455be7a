//! The arguments of `tracemend confine`: how to confine one program, and from what.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

/// When the program cannot be started, `tracemend confine` writes this and the cause, and nothing else.
pub const CANNOT_START: &str = "could not start: ";
/// It then exits as a shell does.
pub const CANNOT_START_STATUS: i32 = 127;

/// Paths are absolute, and no folder above one is a link. Each covers all below it, and the longest one that covers a file decides.
/// A file that none covers is left as it is.
#[derive(Clone, clap::Args)]
pub struct Launch {
    #[arg(long, value_enum)]
    pub method: Method,
    #[arg(long)]
    pub hidden: Vec<PathBuf>,
    #[arg(long)]
    pub read_only: Vec<PathBuf>,
    #[arg(long)]
    pub writable: Vec<PathBuf>,
    /// A hidden folder. With namespaces, the current folder's files appear in it.
    #[arg(long)]
    pub original: Option<PathBuf>,
    /// An empty folder, which namespaces need for mounts that the program does not see.
    #[arg(long)]
    pub spare: Option<PathBuf>,
    /// The program and its arguments. Without any, the limits are only tried out.
    #[arg(last = true)]
    pub words: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Method {
    Namespaces,
    Landlock,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::Landlock => "landlock",
        }
    }
}

impl Launch {
    pub fn command(&self) -> Command {
        // This path leads to the running binary even after an upgrade has replaced its file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("tracemend").args(["confine", "--method", self.method.name()]);
        let options = [
            ("--hidden", self.hidden.as_slice()),
            ("--read-only", self.read_only.as_slice()),
            ("--writable", self.writable.as_slice()),
            ("--original", self.original.as_slice()),
            ("--spare", self.spare.as_slice()),
        ];
        for (option, paths) in options {
            for path in paths {
                command.arg(option).arg(path);
            }
        }
        command.arg("--").args(&self.words);
        command
    }
}
