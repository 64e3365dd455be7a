//! Proposes an edit to a harness, reruns it, and judges it behind the gate. The user's own files never change.
//!
//! `session` goes through the steps, and `search` through the edits. All that they learn goes into a
//! [`evidence::Record`], from which `decision` works out the verdict, and `verify` works it out again.

pub mod conditions;
pub mod decision;
mod edit;
pub mod evidence;
mod git;
pub mod harness;
mod history;
mod measure;
mod plan;
mod process;
mod progress;
pub mod propose;
mod python;
mod runner;
mod search;
mod session;
pub mod starter;
mod target;
mod telemetry;
mod workspace;

pub use self::session::{Request, improve};
pub use self::telemetry::Collector;
