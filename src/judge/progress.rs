//! A bar on a terminal, and elsewhere a line now and then.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tracing::info;

use crate::service::wording::{count, counted};

const LINE_EVERY: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    runs: usize,
    last_line: Option<Instant>,
}

impl Progress {
    pub fn start(runs: usize) -> Self {
        let style = ProgressStyle::with_template("judging {bar:30} {pos}/{len}, {eta} left");
        let bar = ProgressBar::new(runs as u64).with_style(style.expect("the template is valid"));
        bar.tick();
        Self { bar: bar.with_finish(ProgressFinish::AndClear), runs, last_line: None }
    }

    pub fn advance(&mut self) {
        self.bar.inc(1);
        if self.bar.is_hidden() && self.last_line.is_none_or(|last| last.elapsed() >= LINE_EVERY) {
            info!("Asked about {} of {}.", count(self.bar.position()), counted(self.runs, "run"));
            self.last_line = Some(Instant::now());
        }
    }
}
