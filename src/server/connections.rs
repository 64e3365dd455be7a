//! Bounds the open connections. At the limit a new one takes the place of the one that has gone
//! longest without an answer, so senders that connect and stall cannot lock others out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

const MAX_CONNECTIONS: usize = 1024;

/// For the handshake and the first request's headers.
const FIRST_REQUEST_WAIT: Duration = Duration::from_secs(10);

/// Longer than the 90 s for which most clients keep an idle connection, so that they close it first.
const NEXT_REQUEST_WAIT: Duration = Duration::from_secs(120);

pub struct Connections {
    limit: usize,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    by_number: HashMap<u64, Arc<Activity>>,
    next_number: u64,
}

/// Holds a place until it is dropped.
pub struct Place {
    connections: Arc<Connections>,
    number: u64,
    pub activity: Arc<Activity>,
}

impl Connections {
    /// Half of the process's file descriptors are left to the store.
    pub fn new() -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self { limit: (descriptors / 2).min(MAX_CONNECTIONS as u64) as usize, open: Mutex::default() }
    }

    pub fn count(&self) -> usize {
        self.open().by_number.len()
    }

    pub fn admit(self: &Arc<Self>) -> Place {
        let mut open = self.open();
        if open.by_number.len() >= self.limit {
            let stalest = open.by_number.iter().min_by_key(|(_, activity)| activity.state().last_answer);
            if let Some(activity) = stalest.map(|(number, _)| *number).and_then(|n| open.by_number.remove(&n))
            {
                activity.displaced.notify_one();
            }
        }
        let state = State { requests: 0, has_answered: false, last_answer: Instant::now() };
        let activity = Arc::new(Activity { state: Mutex::new(state), displaced: Notify::new() });
        let number = open.next_number;
        open.next_number += 1;
        open.by_number.insert(number, activity.clone());
        Place { connections: self.clone(), number, activity }
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.connections.open().by_number.remove(&self.number);
    }
}

pub struct Activity {
    state: Mutex<State>,
    pub displaced: Notify,
}

#[derive(Clone, Copy)]
struct State {
    /// How many are under way.
    requests: usize,
    has_answered: bool,
    /// Or when the connection was opened.
    last_answer: Instant,
}

/// Marks a request as under way until it is dropped.
pub struct Busy(Arc<Activity>);

impl Activity {
    pub fn begin_request(self: &Arc<Self>) -> Busy {
        self.state().requests += 1;
        Busy(self.clone())
    }

    /// Resolves once the connection has gone too long without a request.
    pub async fn idle(&self) {
        loop {
            let state = *self.state();
            let wait = if state.has_answered { NEXT_REQUEST_WAIT } else { FIRST_REQUEST_WAIT };
            match (state.requests, state.last_answer + wait) {
                (0, deadline) if deadline <= Instant::now() => return,
                (0, deadline) => sleep_until(deadline).await,
                _ => sleep_until(Instant::now() + FIRST_REQUEST_WAIT).await,
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut state = self.0.state();
        *state = State { requests: state.requests - 1, has_answered: true, last_answer: Instant::now() };
    }
}
