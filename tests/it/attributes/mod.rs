//! Attributes, users and evaluations, as spans carry them.

mod cost;
mod no_content;
mod of_runs;
mod scores;
mod small_talk;
mod users;

use crate::dialects::sketch::Sketch;

/// A model call, and then the agent's span around it, so that `with` sets the agent's attributes.
fn run() -> Sketch {
    Sketch::new().chat(2, 1, 0..9).agent(1, 0, 0..50, "clerk")
}
