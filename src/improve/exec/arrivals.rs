//! Which message each arriving span belongs to, and whether a message's spans have all come.
//!
//! A command is started for one message, so its resource names the run. A service takes many messages, one at a time,
//! and its resource names only the service. Its spans get their run here, before they are stored:
//!
//! ```text
//! message 1  ├────────────┤
//! message 2                 ├─────────┤
//! trace A      ├────────┤                  has the trace id that message 1 was sent with: message 1
//! trace B                     ├─────┤      the service ignored that id, but began it during message 2: message 2
//! trace C  ├┤                              a health check, before any message: no run
//! ```
//!
//! All spans of a trace go to the same message, however late they come.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use super::labels::{RUN_ID, RunLabels, text_attribute};
use crate::dialect::is_session_event;
use crate::otlp::{Export, KeyValue, Resource, any_value::Value};

/// Some SDKs cut a span's start to the millisecond. So a message takes traces from this long before it was sent, and the
/// next one waits for twice as long.
pub const CLOCK_SLACK: Duration = Duration::from_millis(3);
/// A trace that begins this soon after an answer, and before the next message, is work that the message left behind.
const AFTERMATH: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Arrivals(Mutex<State>);

#[derive(Default)]
struct State {
    /// By run id.
    messages: HashMap<String, Expected>,
    /// By the id on their resource.
    services: HashMap<String, Service>,
    run_ids_by_trace: HashMap<Vec<u8>, String>,
    last_arrival: Option<Instant>,
    traces_name_their_sender: bool,
}

struct Expected {
    run: Arc<RunLabels>,
    /// `None` for a message to a command.
    request: Option<Request>,
    /// For each of its traces, whether the root has come.
    traces: HashMap<Vec<u8>, bool>,
    has_inner_span: bool,
    /// A coding agent may send nothing else.
    has_session_event: bool,
    is_given_up: bool,
}

struct Request {
    service_id: String,
    parent: TraceParent,
    sent: SystemTime,
    answered: Option<SystemTime>,
}

#[derive(Default)]
struct Service {
    /// Its messages, in order.
    run_ids: Vec<String>,
    /// Some of its spans had its id.
    has_named_itself: bool,
    last_arrival: Option<SystemTime>,
}

/// The span that a request names as its parent.
#[derive(Clone, Copy)]
pub struct TraceParent {
    pub trace_id: [u8; 16],
    pub span_id: [u8; 8],
}

impl TraceParent {
    /// The value of the W3C header `traceparent`, which asks that the trace be sampled.
    pub fn header(&self) -> String {
        format!("00-{}-{}-01", hex::encode(self.trace_id), hex::encode(self.span_id))
    }
}

impl Arrivals {
    pub fn expect_from_command(&self, run: &Arc<RunLabels>) {
        self.0.lock().expect(run, None);
    }

    /// Call it before the service starts. Its resource must have this id as its `harness.run.id`.
    pub fn add_service(&self, service_id: &str) {
        self.0.lock().services.insert(service_id.into(), Service::default());
    }

    /// Call it as the request is sent.
    pub fn expect_from_service(&self, service_id: &str, run: &Arc<RunLabels>) -> TraceParent {
        let parent = TraceParent { trace_id: rand::random(), span_id: rand::random() };
        let request =
            Request { service_id: service_id.into(), parent, sent: SystemTime::now(), answered: None };
        let mut state = self.0.lock();
        state.expect(run, Some(request));
        state.run_ids_by_trace.insert(parent.trace_id.into(), run.run_id.clone());
        state.services.entry(service_id.into()).or_default().run_ids.push(run.run_id.clone());
        parent
    }

    pub fn note_answered(&self, run_id: &str) {
        if let Some(request) = self.0.lock().messages.get_mut(run_id).and_then(|it| it.request.as_mut()) {
            request.answered = Some(SystemTime::now());
        }
    }

    /// Its agent has died, so nobody should wait for its spans.
    pub fn give_up_on(&self, run_id: &str) {
        if let Some(message) = self.0.lock().messages.get_mut(run_id) {
            message.is_given_up = true;
        }
    }

    /// Whether more spans of this message are to be expected.
    pub fn is_awaited(&self, run_id: &str) -> bool {
        let state = self.0.lock();
        let Some(message) = state.messages.get(run_id) else { return false };
        let Some(request) = &message.request else { return !message.is_given_up && !message.has_roots() };
        let service = &state.services[&request.service_id];
        // A service exports in order. Once its last message's spans are here, those of the others are too.
        let last = service.run_ids.last().map_or(message, |run_id| &state.messages[run_id]);
        let answered = last.request.as_ref().and_then(|request| request.answered);
        // A root that holds other spans ends after them. Without one, each call is a root, and only time can tell.
        let has_ended = last.has_inner_span || service.last_arrival > answered;
        let is_whole = last.has_roots() && has_ended;
        !is_whole && !last.is_given_up
    }

    /// The parent that the message was sent with, if the service made its spans children of that.
    pub fn adopted_parent(&self, run_id: &str) -> Option<TraceParent> {
        let state = self.0.lock();
        let message = state.messages.get(run_id)?;
        let parent = message.request.as_ref()?.parent;
        message.traces.contains_key(parent.trace_id.as_slice()).then_some(parent)
    }

    /// Whether a service has sent a trace that needs no clock to be placed: it has the service's id, or a request's.
    pub fn traces_name_their_sender(&self) -> bool {
        self.0.lock().traces_name_their_sender
    }

    pub fn has_roots(&self, run_id: &str) -> bool {
        self.0.lock().messages.get(run_id).is_some_and(Expected::has_roots)
    }

    /// Whether its service died, or was stopped, before all spans of this message had come.
    pub fn was_cut_off(&self, run_id: &str) -> bool {
        let state = self.0.lock();
        let Some(request) = state.request(run_id) else { return false };
        let last = state.services[&request.service_id].run_ids.last();
        !state.messages[run_id].has_roots() && last.is_some_and(|last| state.messages[last].is_given_up)
    }

    /// Of a span or log record that belongs to a message.
    pub fn last_arrival(&self) -> Option<Instant> {
        self.0.lock().last_arrival
    }

    /// Takes note of an export, and labels what a service sent.
    pub fn file(&self, export: &mut Export) {
        let mut state = self.0.lock();
        for group in &mut export.spans {
            let sender = state.take_sender(&mut group.resource);
            for span in group.scope_spans.iter_mut().flat_map(|scope| &mut scope.spans) {
                let Some(message) = state.message_of(&sender, &span.trace_id, span.start_time_unix_nano)
                else {
                    continue;
                };
                message.label(&mut span.attributes);
                message.note_span(&span.trace_id, &span.parent_span_id);
            }
        }
        for group in &mut export.logs {
            let sender = state.take_sender(&mut group.resource);
            for log in group.scope_logs.iter_mut().flat_map(|scope| &mut scope.log_records) {
                let time_ns =
                    if log.time_unix_nano == 0 { log.observed_time_unix_nano } else { log.time_unix_nano };
                if let Some(message) = state.message_of(&sender, &log.trace_id, time_ns) {
                    message.label(&mut log.attributes);
                    message.has_session_event |= is_session_event(log);
                }
            }
        }
    }
}

/// What a resource says of where it came from.
enum Sender {
    /// With this run id, which may be of no message.
    Command(String),
    Service(String),
    Unknown,
}

impl State {
    fn expect(&mut self, run: &Arc<RunLabels>, request: Option<Request>) {
        let message = Expected {
            run: run.clone(),
            request,
            traces: HashMap::new(),
            has_inner_span: false,
            has_session_event: false,
            is_given_up: false,
        };
        self.messages.insert(run.run_id.clone(), message);
    }

    /// A service's id is taken off the resource, where it would join all its traces into one run.
    fn take_sender(&mut self, resource: &mut Option<Resource>) -> Sender {
        let Some(attributes) = resource.as_mut().map(|resource| &mut resource.attributes) else {
            return Sender::Unknown;
        };
        let value =
            attributes.iter().find(|it| it.key == RUN_ID).and_then(|it| it.value.as_ref()?.value.clone());
        let Some(Value::StringValue(id)) = value else { return Sender::Unknown };
        let Some(service) = self.services.get_mut(&id) else { return Sender::Command(id) };
        service.has_named_itself = true;
        attributes.retain(|it| it.key != RUN_ID);
        Sender::Service(id)
    }

    fn message_of(&mut self, sender: &Sender, trace_id: &[u8], time_ns: u64) -> Option<&mut Expected> {
        let time = UNIX_EPOCH + Duration::from_nanos(time_ns);
        let run_id = match (sender, self.run_ids_by_trace.get(trace_id)) {
            (_, Some(run_id)) | (Sender::Command(run_id), None) => run_id.clone(),
            (Sender::Service(id), None) => self.run_id_at(&self.services[id], time)?.clone(),
            (Sender::Unknown, None) => self.run_id_of_nameless_service_at(time)?.clone(),
        };
        let message = self.messages.get_mut(&run_id)?;
        self.last_arrival = Some(Instant::now());
        if let Some(request) = &message.request {
            self.traces_name_their_sender |=
                matches!(sender, Sender::Service(_)) || request.parent.trace_id == trace_id;
            self.services.get_mut(&request.service_id)?.last_arrival = Some(SystemTime::now());
            // A log record outside any span has no trace id.
            if trace_id.iter().any(|byte| *byte != 0) {
                self.run_ids_by_trace.insert(trace_id.into(), run_id);
            }
        }
        Some(message)
    }

    fn request(&self, run_id: &str) -> Option<&Request> {
        self.messages.get(run_id)?.request.as_ref()
    }

    /// The message that the service was working on.
    fn run_id_at<'a>(&self, service: &'a Service, time: SystemTime) -> Option<&'a String> {
        let was_sent = |run_id: &String| self.request(run_id).is_some_and(|it| it.sent <= time + CLOCK_SLACK);
        let run_id = service.run_ids[..service.run_ids.partition_point(was_sent)].last()?;
        self.request(run_id)?.answered.is_none_or(|answered| time <= answered + AFTERMATH).then_some(run_id)
    }

    /// A service that builds its resource by hand drops the id. Its span can still be placed, if only one such service
    /// had a message then, as with one job.
    fn run_id_of_nameless_service_at(&self, time: SystemTime) -> Option<&String> {
        let nameless = self.services.values().filter(|service| !service.has_named_itself);
        let mut open = nameless.filter_map(|service| self.run_id_at(service, time)).filter(|run_id| {
            self.request(run_id)
                .is_some_and(|request| request.answered.is_none_or(|answered| time <= answered))
        });
        let only = open.next()?;
        open.next().is_none().then_some(only)
    }
}

impl Expected {
    fn has_roots(&self) -> bool {
        // A command's events have all been sent once it has exited.
        let has_come = !self.traces.is_empty() || (self.has_session_event && self.request.is_none());
        has_come && self.traces.values().all(|has_root| *has_root)
    }

    fn note_span(&mut self, trace_id: &[u8], parent_span_id: &[u8]) {
        let is_root = parent_span_id.iter().all(|byte| *byte == 0)
            || self.request.as_ref().is_some_and(|request| request.parent.span_id == parent_span_id);
        *self.traces.entry(trace_id.into()).or_default() |= is_root;
        self.has_inner_span |= !is_root;
    }

    /// The runner's `harness.*` labels replace the service's own. A conversation id of its own stays.
    fn label(&self, attributes: &mut Vec<KeyValue>) {
        if self.request.is_none() {
            return;
        }
        for (key, value) in self.run.attributes() {
            if key.starts_with("harness.") {
                attributes.retain(|it| it.key != key);
            }
            if attributes.iter().all(|it| it.key != key) {
                attributes.push(text_attribute(key, value));
            }
        }
    }
}
