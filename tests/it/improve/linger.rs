//! Tells whether processes that an agent or an editor left behind have ended. Their ids cannot: confined, they have
//! ids of their own. So each holds a pipe open, and the pipe ends when the last of them does.

use std::fs::File;
use std::io::Read;

use rustix::fs::{Mode, OFlags};

use super::Bench;
use crate::support::eventually;

/// Starts a child that would outlive its parent.
pub const LINGER: &str = "{ sleep 60 & } 3> \"$PROJECT/linger/pipe\"; echo >> \"$PROJECT/linger/started\"";

pub struct Lingering<'a> {
    bench: &'a Bench,
    pipe: File,
}

impl<'a> Lingering<'a> {
    pub fn watch(bench: &'a Bench) -> Self {
        bench.write("linger/started", "");
        bench.shell("mkfifo linger/pipe");
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Self {
            bench,
            pipe: rustix::fs::open(bench.path("linger/pipe"), flags, Mode::empty()).unwrap().into(),
        }
    }

    pub fn started(&self) -> usize {
        self.bench.read("linger/started").len()
    }

    pub fn have_ended(&self) -> bool {
        matches!((&self.pipe).read(&mut [0]), Ok(0))
    }

    #[track_caller]
    pub fn assert_all_end(&self) {
        assert!(self.started() > 0);
        eventually("the processes end", || self.have_ended());
    }
}
