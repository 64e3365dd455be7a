//! Makes the jobs send one message at a time, until the service's traces are known to say where they came from.
//! Otherwise a trace is matched to its message by time, which fails when two messages overlap.

use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::arrivals::Arrivals;

pub struct TurnTaking {
    /// When the first turn began.
    first_turn: Mutex<Option<Instant>>,
    /// A service that has sent nothing for so long is taken to have no traces to mix up.
    patience: Duration,
}

/// No other job sends a message while this lives.
pub type Turn<'a> = MutexGuard<'a, Option<Instant>>;

impl TurnTaking {
    pub fn new(patience: Duration) -> Self {
        Self { first_turn: Mutex::default(), patience }
    }

    /// `None` once the jobs can work side by side.
    pub fn wait_for_turn(&self, arrivals: &Arrivals) -> Option<Turn<'_>> {
        let mut turn = self.first_turn.lock();
        let is_early = turn.get_or_insert_with(Instant::now).elapsed() < self.patience;
        let may_send_traces = is_early || arrivals.last_arrival().is_some();
        (may_send_traces && !arrivals.traces_name_their_sender()).then_some(turn)
    }
}
