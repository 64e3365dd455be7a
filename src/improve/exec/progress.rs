//! How far a batch of executions has come: a bar on a terminal, and elsewhere a line now and then.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use parking_lot::Mutex;
use tracing::info;

const LINE_EVERY: Duration = Duration::from_secs(10);

pub struct Progress {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Progress {
    pub fn start(label: impl Into<String>, executions: usize) -> Self {
        let style =
            ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}, {eta} left").expect("a valid template");
        let bar = ProgressBar::new(executions as u64).with_style(style).with_message(label.into());
        bar.tick();
        Self { bar: bar.with_finish(ProgressFinish::AndClear), last_line: Mutex::new(Instant::now()) }
    }

    pub fn advance(&self) {
        self.bar.inc(1);
        let mut last_line = self.last_line.lock();
        if self.bar.is_hidden() && last_line.elapsed() >= LINE_EVERY {
            *last_line = Instant::now();
            info!(
                "{}: {} of {}",
                self.bar.message(),
                self.bar.position(),
                self.bar.length().unwrap_or_default()
            );
        }
    }
}
