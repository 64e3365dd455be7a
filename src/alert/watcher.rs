//! The thread that looks for events, and one for each alert that has messages to send.

use std::collections::BTreeSet;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use chrono::Utc;
use parking_lot::{Condvar, Mutex};
use tracing::{debug, info, warn};

use super::webhook::send;
use crate::config::Alert;
use crate::render;
use crate::service::{AlertWatch, Attempt, Service};
use crate::store;

const SHORTEST_REST: Duration = Duration::from_secs(2);
/// Looking at a bucket costs requests.
const SHORTEST_REST_WITH_BUCKET: Duration = Duration::from_secs(20);
/// A rest lasts this many times as long as the look took, so that a large store leaves time for collecting.
const REST_PER_LOOK_TIME: u32 = 20;
/// It leaves half of the promised minute for two looks and the message.
const LONGEST_REST: Duration = Duration::from_secs(30);
/// What the first look finds is taken for history, so `serve` waits this long for it before it accepts spans.
const WAIT_FOR_FIRST_LOOK: Duration = Duration::from_secs(2);
/// The exit waits no longer for the messages that are on their way.
const WAIT_FOR_SENDERS: Duration = Duration::from_secs(3);
/// A delivery that is not noted would be repeated, so the note is tried this often, a second apart.
const TRIES_TO_NOTE: u32 = 20;

pub struct Watcher {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    /// It holds the settings in force.
    service: Service,
    has_new_settings: bool,
    is_stopping: bool,
    /// The names of the alerts that have a thread sending.
    sending: BTreeSet<String>,
}

impl Watcher {
    /// While the settings have no alert, its thread sleeps and reads nothing.
    pub fn start(service: Service) -> Arc<Self> {
        let state = State { service, has_new_settings: false, is_stopping: false, sending: BTreeSet::new() };
        let watcher = Arc::new(Self { state: Mutex::new(state), changed: Condvar::new() });
        let (looked, has_looked) = mpsc::sync_channel(1);
        let own = watcher.clone();
        std::thread::spawn(move || own.keep_looking(&looked));
        let _ = has_looked.recv_timeout(WAIT_FOR_FIRST_LOOK);
        watcher
    }

    pub fn change_settings(&self, service: Service) {
        let mut state = self.state.lock();
        state.service = service;
        state.has_new_settings = true;
        self.changed.notify_all();
    }

    /// Messages that are still waiting stay in the store, for the next start.
    pub fn stop(&self) {
        let mut state = self.state.lock();
        state.is_stopping = true;
        self.changed.wait_while_for(&mut state, |state| !state.sending.is_empty(), WAIT_FOR_SENDERS);
    }

    /// The service under the settings now in force; `None` once `serve` is stopping.
    fn service(&self) -> Option<Service> {
        let state = self.state.lock();
        (!state.is_stopping).then(|| state.service.clone())
    }

    fn keep_looking(self: Arc<Self>, looked: &mpsc::SyncSender<()>) {
        let mut watch = AlertWatch::default();
        let mut last_trouble = None;
        let mut settings_are_new = true;
        while let Some(service) = self.service() {
            let mut rest = None;
            if !service.config().alerts.0.is_empty() {
                let started = Instant::now();
                let result = service.look_for_events(&mut watch, Utc::now());
                let took = started.elapsed();
                debug!("looked for the events of alerts in {} ms", took.as_millis());
                let trouble =
                    result.and(self.start_senders(&service)).err().map(|error| format!("{error:#}"));
                if let Some(trouble) = trouble.as_ref().filter(|_| trouble != last_trouble) {
                    warn!("cannot look for the events of alerts, and will keep trying: {trouble}");
                }
                last_trouble = trouble;
                let shortest =
                    if store::is_url(service.location()) { SHORTEST_REST_WITH_BUCKET } else { SHORTEST_REST };
                rest = Some((took * REST_PER_LOOK_TIME).clamp(shortest, LONGEST_REST));
            }
            let _ = looked.try_send(());
            if settings_are_new {
                warn_of_dead_alerts(&service);
            }
            settings_are_new = self.rest(rest);
        }
    }

    /// Waits for new settings, or for this long. True if they came.
    fn rest(&self, longest: Option<Duration>) -> bool {
        let mut state = self.state.lock();
        let is_unchanged = |state: &mut State| !state.has_new_settings;
        match longest {
            Some(longest) => _ = self.changed.wait_while_for(&mut state, is_unchanged, longest),
            None => self.changed.wait_while(&mut state, is_unchanged),
        }
        std::mem::take(&mut state.has_new_settings)
    }

    fn start_senders(self: &Arc<Self>, service: &Service) -> Result<()> {
        for alert in service.alerts_with_due_messages()? {
            if !self.state.lock().sending.insert(alert.name.clone()) {
                continue;
            }
            let (watcher, name) = (self.clone(), alert.name.clone());
            std::thread::spawn(move || {
                if let Err(error) = watcher.send_due_messages(&name) {
                    warn!("cannot send the alert {name:?}, and will try again: {error:#}");
                }
                watcher.state.lock().sending.remove(&name);
                watcher.changed.notify_all();
            });
        }
        Ok(())
    }

    fn send_due_messages(&self, name: &str) -> Result<()> {
        while let Some(service) = self.service()
            && let Some(alert) = service.config().alerts.0.iter().find(|alert| alert.name == name)
            && send_next(&service, alert)?
        {}
        Ok(())
    }
}

/// If the store cannot be read, the look has said so already.
fn warn_of_dead_alerts(service: &Service) {
    for alert in &service.config().alerts.0 {
        for warning in service.warnings_on(alert).unwrap_or_default() {
            warn!("the alert {:?} may never fire: {warning}", alert.name);
        }
    }
}

/// False if no message was due.
fn send_next(service: &Service, alert: &Alert) -> Result<bool> {
    let Some(claimed) = service.claim_message(alert)? else { return Ok(false) };
    let attempt = match &claimed.message {
        Some(message) => {
            send(alert, &render::alert::message(message, alert.format, service.config().page_url.as_ref()))
        }
        None => Attempt::Withdrawn,
    };
    let mut tries = 1;
    while let Err(error) = service.note_attempt(alert, &claimed, &attempt) {
        if tries == TRIES_TO_NOTE {
            return Err(error);
        }
        tries += 1;
        std::thread::sleep(Duration::from_secs(1));
    }
    match attempt {
        Attempt::Sent => info!("sent a message of the alert {:?}", alert.name),
        Attempt::Failed { reason, .. } => {
            warn!("a message of the alert {:?} was not delivered: {reason}", alert.name)
        }
        Attempt::Withdrawn => {}
    }
    Ok(true)
}
