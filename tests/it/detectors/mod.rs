//! Detectors and their settings, `runs`, `show`, `explain`, `metrics` and the sample traces.

mod actions;
mod commands;
mod metrics;
mod prometheus;
mod public_data;
mod settings;
mod tasks;

use crate::support::traces::{Span, Trace};
use crate::support::{Project, repository};

/// A run that searches in vain this many times.
fn searching(number: u64, version: &str, times: usize) -> Vec<Span> {
    let search = |trace: Trace, time: usize| trace.turn("search", &format!("try {time}"), "[]");
    (0..times).fold(Trace::new(number, version), search).chat().spans()
}

fn samples() -> Project {
    let project = Project::new();
    project.ok(&["import", &repository("sample-traces")]);
    project
}

fn has(run: &serde_json::Value, kind: &str) -> bool {
    run["findings"].as_array().unwrap().contains(&kind.into())
}
