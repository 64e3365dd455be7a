//! Bounds the open connections. At the limit a new one takes the place of the one that has gone
//! longest without an answer, so senders that connect and stall cannot lock others out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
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
    open: Mutex<ConnectionTable>,
}

#[derive(Default)]
struct ConnectionTable {
    by_number: HashMap<u64, Arc<Activity>>,
    next_number: u64,
}

/// Counts against the limit until it is dropped.
pub struct OpenConnection {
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
        self.open.lock().by_number.len()
    }

    pub fn admit(self: &Arc<Self>) -> OpenConnection {
        let mut open = self.open.lock();
        if open.by_number.len() >= self.limit {
            let stalest = open.by_number.iter().min_by_key(|(_, activity)| activity.state.lock().quiet_since);
            if let Some((&number, activity)) = stalest {
                activity.displaced.notify_one();
                open.by_number.remove(&number);
            }
        }
        let state = ActivityState { requests_under_way: 0, has_answered: false, quiet_since: Instant::now() };
        let activity = Arc::new(Activity { state: Mutex::new(state), displaced: Notify::new() });
        let number = open.next_number;
        open.next_number += 1;
        open.by_number.insert(number, activity.clone());
        OpenConnection { connections: self.clone(), number, activity }
    }
}

impl Drop for OpenConnection {
    fn drop(&mut self) {
        self.connections.open.lock().by_number.remove(&self.number);
    }
}

pub struct Activity {
    state: Mutex<ActivityState>,
    pub displaced: Notify,
}

#[derive(Clone, Copy)]
struct ActivityState {
    requests_under_way: usize,
    has_answered: bool,
    /// When the last answer was given, or else when the connection was opened.
    quiet_since: Instant,
}

/// Marks a request as under way until it is dropped.
pub struct RequestUnderWay(Arc<Activity>);

impl Activity {
    pub fn begin_request(self: &Arc<Self>) -> RequestUnderWay {
        self.state.lock().requests_under_way += 1;
        RequestUnderWay(self.clone())
    }

    /// Resolves once the connection has gone too long without a request.
    pub async fn idle(&self) {
        loop {
            let state = *self.state.lock();
            let wait = if state.has_answered { NEXT_REQUEST_WAIT } else { FIRST_REQUEST_WAIT };
            let deadline = state.quiet_since + wait;
            if state.requests_under_way > 0 {
                sleep_until(Instant::now() + FIRST_REQUEST_WAIT).await;
            } else if deadline > Instant::now() {
                sleep_until(deadline).await;
            } else {
                return;
            }
        }
    }
}

impl Drop for RequestUnderWay {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.requests_under_way -= 1;
        state.has_answered = true;
        state.quiet_since = Instant::now();
    }
}
