//! The runner's own collector: where agents send their traces, and where it adds a span for each message.

use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use anyhow::{Context, Result};
use opentelemetry_proto::tonic::trace::v1::ScopeSpans;

use super::arrivals::Arrivals;
use super::labels::{attribute, text_attribute};
use super::message::Reply;
use super::process::Supervisor;
use crate::improve::harness::Harness;
use crate::ingest::Ingest;
use crate::otlp::{Export, KeyValue, Resource, ResourceSpans, Span, any_value::Value};
use crate::store::Store;

const MAX_LOG_BYTES: u64 = 4 << 30;
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct TraceCapture {
    ingest: Arc<Ingest>,
    arrivals: Arc<Arrivals>,
    collector: LocalCollector,
    service_name: String,
}

/// An OTLP receiver on the loopback interface. The caller of `improve` starts it, since only `server` opens ports.
pub struct LocalCollector {
    pub endpoint: String,
    pub stop: Box<dyn FnOnce() + Send + Sync>,
}

pub type StartCollector = fn(Arc<Ingest>) -> Result<LocalCollector>;

impl TraceCapture {
    pub fn start(store: &Store, harness: &Harness, start_collector: StartCollector) -> Result<Self> {
        let mut config = harness.config.clone();
        config.privacy.mask.extend(harness.secrets.values().iter().map(|secret| regex::escape(secret)));
        let arrivals = Arc::new(Arrivals::default());
        let filer = arrivals.clone();
        let ingest =
            Ingest::live(store, &config, MAX_LOG_BYTES)?.amending(Box::new(move |export| filer.file(export)));
        let ingest = Arc::new(ingest);
        Ok(Self {
            collector: start_collector(ingest.clone())?,
            ingest,
            arrivals,
            service_name: harness.name(),
        })
    }

    pub fn stop(self) -> Result<()> {
        (self.collector.stop)();
        self.ingest.close()
    }

    pub fn endpoint(&self) -> &str {
        &self.collector.endpoint
    }

    pub fn arrivals(&self) -> &Arrivals {
        &self.arrivals
    }

    /// Waits until the spans of these runs have come, or until none has come for as long as `patience`. False in that case.
    pub fn wait_for_spans(
        &self,
        run_ids: &[&str],
        patience: Duration,
        supervisor: &Supervisor,
    ) -> Result<bool> {
        let mut awaited = run_ids.to_vec();
        let mut last_progress = Instant::now();
        loop {
            let before = awaited.len();
            awaited.retain(|run_id| self.arrivals.is_awaited(run_id));
            if awaited.is_empty() {
                return Ok(true);
            }
            if awaited.len() < before {
                last_progress = Instant::now();
            }
            if last_progress.elapsed() >= patience {
                return Ok(false);
            }
            supervisor.sleep(POLL_INTERVAL)?;
        }
    }

    /// Waits until no span has come for as long as `quiet`, but no longer than `limit`.
    pub fn wait_for_quiet(&self, quiet: Duration, limit: Duration, supervisor: &Supervisor) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < limit
            && self.arrivals.last_arrival().is_some_and(|last| last.elapsed() < quiet)
        {
            supervisor.sleep(POLL_INTERVAL)?;
        }
        Ok(())
    }

    /// Stores the span that each request named as its parent, where the service made that the root of its trace.
    pub fn store_requests<'r>(&self, replies: impl Iterator<Item = &'r Reply>) -> Result<()> {
        let request_span = |reply: &Reply| {
            let parent = self.arrivals.adopted_parent(&reply.run.run_id)?;
            Some(Span {
                trace_id: parent.trace_id.into(),
                span_id: parent.span_id.into(),
                ..span("send message", reply)
            })
        };
        self.store(replies.filter_map(request_span).collect(), None)
    }

    /// Stores the outcomes, so that every command which reads the store knows them. Of a conversation's runs, the last
    /// has it.
    pub fn store_outcomes(&self, agent: Option<&str>, outcomes: &[(&[Reply], bool)]) -> Result<()> {
        let mut spans = Vec::new();
        for (replies, passed) in outcomes {
            for (number, reply) in (1..).zip(*replies) {
                let mut span = span("run task", reply);
                span.attributes.push(attribute("harness.runner", Value::BoolValue(true)));
                if number == replies.len() {
                    span.attributes.push(attribute("harness.task.passed", Value::BoolValue(*passed)));
                }
                spans.push(span);
            }
        }
        self.store(spans, agent)
    }

    fn store(&self, spans: Vec<Span>, agent: Option<&str>) -> Result<()> {
        if spans.is_empty() {
            return Ok(());
        }
        let mut attributes: Vec<KeyValue> =
            Vec::from_iter(agent.map(|name| text_attribute("gen_ai.agent.name", name)));
        attributes.push(text_attribute("service.name", &self.service_name));
        let spans = ResourceSpans {
            resource: Some(Resource { attributes, ..Default::default() }),
            scope_spans: vec![ScopeSpans { spans, ..Default::default() }],
            ..Default::default()
        };
        self.ingest
            .accept_unamended(Export { spans: vec![spans], logs: Vec::new() })
            .context("cannot store the outcomes")?;
        Ok(())
    }
}

/// A trace of its own, which lasts as long as the agent took.
fn span(name: &str, reply: &Reply) -> Span {
    let start_ns = reply.started.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    Span {
        trace_id: rand::random::<[u8; 16]>().into(),
        span_id: rand::random::<[u8; 8]>().into(),
        name: name.into(),
        start_time_unix_nano: start_ns,
        end_time_unix_nano: start_ns + reply.duration.as_micros() as u64 * 1000,
        attributes: reply
            .run
            .attributes()
            .into_iter()
            .map(|(key, value)| text_attribute(key, value))
            .collect(),
        ..Default::default()
    }
}
