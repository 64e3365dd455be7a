//! `[[alert]]`: a running `serve`, and a webhook on loopback.

mod delivery;
mod events;
mod settings;
mod webhook;

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use self::webhook::Webhook;
use crate::support::traces::{SECOND_NS, Span, Trace};
use crate::support::{Project, Serving, assert_has, eventually};

const MINUTE: u64 = 60;
const DAY: u64 = 86_400;

/// An alert that posts JSON to this webhook. `watches` is the rest of its settings.
fn alert(name: &str, webhook: &Webhook, watches: &str) -> String {
    format!("[[alert]]\nname = {name:?}\nwebhook = {:?}\nformat = \"json\"\n{watches}\n", webhook.url)
}

fn project_with(settings: &str) -> Project {
    let project = Project::new();
    project.write("tracemend.toml", settings);
    project
}

/// It logs each look.
fn serve(project: &Project) -> Serving {
    project.serve_with_env(&[], &[("TRACEMEND_LOG", "tracemend=info,tracemend::alert=debug")])
}

/// Waits until a whole look has seen all that was sent before.
#[track_caller]
fn await_look(serving: &Serving) {
    let looks = || serving.log().matches("looked for the events").count();
    let before = looks();
    eventually("it has looked twice", || looks() >= before + 2);
}

/// Runs that start a second apart, the first this many seconds ago.
fn runs(count: u64, seconds_ago: u64, version: &str, steps: impl Fn(Trace) -> Trace) -> Vec<Span> {
    static NUMBER: AtomicU64 = AtomicU64::new(0);
    let now_ns = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_nanos() as u64;
    let run = |run| {
        let trace = Trace::new(NUMBER.fetch_add(1, Ordering::Relaxed), version);
        steps(trace.starting(now_ns - seconds_ago * SECOND_NS + run * SECOND_NS)).spans()
    };
    (0..count).flat_map(run).collect()
}

fn working(trace: Trace) -> Trace {
    trace.turn("get_invoice", "{}", "[\"invoice\"]").chat()
}

/// The error has symptoms: the tool never recovers, and the task fails.
fn failing(trace: Trace) -> Trace {
    trace.turn("get_invoice", "{}", "").failing("billing is down").chat().root("harness.task.passed", false)
}

/// Of the first alert, the newest first.
fn events(project: &Project) -> Vec<Value> {
    project.json(&["alerts"])["alerts"][0]["events"].as_array().unwrap().clone()
}

fn deliveries(project: &Project) -> Vec<String> {
    events(project).iter().map(|event| event["delivery"].as_str().unwrap().to_owned()).collect()
}
