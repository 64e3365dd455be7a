//! `findings`, `compare` and `report`.

mod compare;
mod findings;
mod hostile;
mod missing;
mod posting;
mod problems;
mod public_data;
mod report;
mod statements;

use serde_json::Value;

use crate::support::Project;
use crate::support::traces::{DAY_NS, MONDAY_NS, SECOND_NS, Span, Trace};

/// Made-up traffic; each run gets a number of its own.
#[derive(Default)]
struct Traffic {
    spans: Vec<Span>,
    runs: u64,
}

impl Traffic {
    /// Adds `count` runs, `day` days after Monday of 2026-W52. `build` gets each one's position among them.
    fn add(mut self, version: &str, day: i64, count: u64, build: impl Fn(Trace, u64) -> Trace) -> Self {
        for at in 0..count {
            self.runs += 1;
            let start_ns = MONDAY_NS.saturating_add_signed(day * DAY_NS as i64) + self.runs * SECOND_NS;
            self.spans.extend(build(Trace::new(self.runs, version).starting(start_ns), at).spans());
        }
        self
    }

    /// Adds `count` runs, of which the first `faulty` search in vain.
    fn faults(self, version: &str, day: i64, faulty: u64, count: u64) -> Self {
        self.add(version, day, count, |run, at| if at < faulty { searching(run, 2) } else { healthy(run) })
    }

    fn project(self) -> Project {
        Project::with(&self.spans)
    }
}

fn healthy(run: Trace) -> Trace {
    run.turn("read", r#"{"id": 1}"#, "The policy says 30 days.").chat()
}

/// Searches `times` times in vain, and then recovers.
fn searching(run: Trace, times: u64) -> Trace {
    healthy((0..times).fold(run, |run, at| run.turn("search", &format!(r#"{{"query": "try {at}"}}"#), "[]")))
}

const SEARCHING: &str = "repeated-empty-retrieval";

/// The one item of `list` whose `key` is `value`.
#[track_caller]
fn pick<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    let matching: Vec<&Value> = list.as_array().unwrap().iter().filter(|item| item[key] == value).collect();
    assert_eq!(matching.len(), 1, "{key} = {value} in {list:#}");
    matching[0]
}

#[track_caller]
fn assert_near(actual: &Value, expected: f64, tolerance: f64) {
    assert!(
        actual.as_f64().is_some_and(|actual| (actual - expected).abs() <= tolerance),
        "{actual} is not {expected}"
    );
}
